//! NVRTC's handle, made safe to use.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr;
use std::sync::{PoisonError, RwLock};

use bytes::Bytes;
use cuda_dyn::{Function, catalog};
use nvrtc_sys::{Nvrtc, nvrtcProgram, nvrtcResult};

use crate::error::require;
use crate::exec::{Loaded, ToolFile};
use crate::options::option_name;
use crate::tools::nvrtc::Emit;
use crate::{Error, ErrorKind, Result};

/// Whoever changes what NVRTC keeps for the whole process holds this alone.
static COMPILING: RwLock<()> = RwLock::new(());

pub(super) fn load(library: &ToolFile) -> Result<&'static Nvrtc> {
    static LOADED: Loaded<Nvrtc> = Loaded::new();
    // SAFETY: discovery chose this file as NVRTC.
    LOADED.get_with_siblings((&catalog::NVRTC, library), |library| unsafe { Nvrtc::new(library) })
}

/// Gives precompiled headers this much address space, unless they have more. A new size makes the
/// existing ones useless, so it is set only once.
pub(super) fn widen_heap(api: &Nvrtc, bytes: usize) {
    let Some((get, set)) = api.nvrtcGetPCHHeapSize().zip(api.nvrtcSetPCHHeapSize()) else { return };
    let is_narrow = || {
        let mut size = usize::MAX;
        // SAFETY: the variable outlives the call.
        unsafe { get.call(&mut size) };
        size < bytes
    };
    let alone = is_narrow().then(|| COMPILING.write().unwrap_or_else(PoisonError::into_inner));
    if alone.is_some() && is_narrow() {
        // SAFETY: it takes a number.
        unsafe { set.call(bytes) };
    }
}

pub(super) fn check(result: nvrtcResult, what: &str) -> Result<()> {
    let kind = match result {
        nvrtcResult::NVRTC_SUCCESS => return Ok(()),
        nvrtcResult::NVRTC_ERROR_INVALID_OPTION => ErrorKind::NotSupported,
        _ => ErrorKind::Rejected,
    };
    let message = format!("NVRTC {what} (error {})", result.0);
    Err(Error::new(kind, message).with_code(result.0.cast_signed()))
}

pub(super) fn c_string(text: impl AsRef<[u8]>) -> Result<CString> {
    let has_nul = |_| Error::invalid("a name or an option holds a NUL");
    CString::new(text.as_ref()).map_err(has_nul)
}

/// One translation unit, as NVRTC gets it.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Unit {
    pub(crate) path: String,
    pub(crate) text: Bytes,
    pub(crate) flags: Vec<String>,
    pub(crate) expressions: Vec<String>,
}

type GetSize<'a> = Function<'a, unsafe extern "C" fn(nvrtcProgram, *mut usize) -> nvrtcResult>;
type Get<'a> = Function<'a, unsafe extern "C" fn(nvrtcProgram, *mut c_char) -> nvrtcResult>;

/// A live handle, with everything that it may borrow.
pub(super) struct Program<'a> {
    api: &'a Nvrtc,
    handle: nvrtcProgram,
    strings: Vec<CString>,
}

impl<'a> Program<'a> {
    pub(super) fn new(api: &'a Nvrtc, unit: &Unit, headers: &[(String, Bytes)]) -> Result<Self> {
        // Without this function the handle could not be freed.
        require!(api, nvrtcDestroyProgram)?;
        let mut program = Self { api, handle: ptr::null_mut(), strings: Vec::new() };
        let (text, path) = (program.hold(&unit.text)?, program.hold(unit.path.as_bytes())?);
        let (count, names) = program.hold_all(headers.iter().map(|(name, _)| name.as_bytes()))?;
        let (_, texts) = program.hold_all(headers.iter().map(|(_, text)| &**text))?;
        let (create, handle) = (require!(api, nvrtcCreateProgram)?, &raw mut program.handle);
        // SAFETY: both lists have `count` C strings, and all strings live as long as the handle.
        let result =
            unsafe { create.call(handle, text, path, count, texts.as_ptr(), names.as_ptr()) };
        check(result, "could not create a program")?;
        for expression in &unit.expressions {
            let text = program.hold(expression.as_bytes())?;
            // SAFETY: the handle is live, and the string lives as long as it.
            let result =
                unsafe { require!(api, nvrtcAddNameExpression)?.call(program.handle, text) };
            check(result, &format!("refused the expression {expression}"))?;
        }
        Ok(program)
    }

    /// Makes a C string that lives as long as the handle.
    fn hold(&mut self, text: &[u8]) -> Result<*const c_char> {
        self.strings.push(c_string(text)?);
        Ok(self.strings.last().map_or(ptr::null(), |string| string.as_ptr()))
    }

    fn hold_all<'t>(
        &mut self,
        texts: impl Iterator<Item = &'t [u8]>,
    ) -> Result<(c_int, Vec<*const c_char>)> {
        let pointers = texts.map(|text| self.hold(text)).collect::<Result<Vec<_>>>()?;
        let too_many = |_| Error::invalid("too many options or headers");
        Ok((pointers.len().try_into().map_err(too_many)?, pointers))
    }

    /// Returns the log. It may be called only once.
    pub(super) fn compile<'f>(
        &mut self,
        flags: impl Iterator<Item = &'f String>,
    ) -> Result<String> {
        // From CUDA 12.3 `-restrict` stays on for every later compile of the process. So a compile
        // that has it runs alone, and another one then turns it off.
        const RESTRICT_OFF: [&str; 2] = ["-Xnvvm=-Xllc", "-Xnvvm=-nvptx-kernel-params-restrict=0"];
        let flags = Vec::from_iter(flags.map(String::as_str));
        if flags.iter().all(|flag| option_name(flag) != "restrict") {
            let _beside_others = COMPILING.read().unwrap_or_else(PoisonError::into_inner);
            return self.compile_now(flags.into_iter());
        }
        let _alone = COMPILING.write().unwrap_or_else(PoisonError::into_inner);
        let log = self.compile_now(flags.iter().copied());
        let is_basic =
            |flag: &&str| ["arch", "modify-stack-limit", "no-cache"].contains(&option_name(flag));
        let empty = Unit { text: "__global__ void k() {}".into(), ..Unit::default() };
        let turned_off = Self::new(self.api, &empty, &[])?
            .compile_now(flags.into_iter().filter(is_basic).chain(RESTRICT_OFF));
        log.and_then(|log| turned_off.map(|_| log))
    }

    fn compile_now<'f>(&mut self, flags: impl Iterator<Item = &'f str>) -> Result<String> {
        let (count, pointers) = self.hold_all(flags.map(str::as_bytes))?;
        let compile = require!(self.api, nvrtcCompileProgram)?;
        // SAFETY: the handle is live, and `pointers` holds `count` C strings that live as long as it.
        let result = unsafe { compile.call(self.handle, count, pointers.as_ptr()) };
        let log = self.read(self.api.nvrtcGetProgramLogSize().zip(self.api.nvrtcGetProgramLog()));
        let log = String::from_utf8_lossy(&log.unwrap_or_default()).replace(['\0', '\r'], "");
        check(result, "rejected the source").map_err(|error| error.with_log(&log))?;
        Ok(log)
    }

    pub(super) fn image(&self, emit: Emit) -> Result<Vec<u8>> {
        let api = self.api;
        let tile_ir = self.read(api.nvrtcGetTileIRSize().zip(api.nvrtcGetTileIR()));
        let tile_ir = tile_ir.unwrap_or_default();
        // NVRTC writes this kernel into Tile IR that has no other.
        if !tile_ir.is_empty() && memchr::memmem::find(&tile_ir, b"__$dummy_kernel").is_none() {
            let message = "it has a __tile_global__ kernel, which only Tile IR can hold";
            return Err(Error::unsupported(message).with_fix(
                "compile it to Tile IR with nvcc, and link that alone; the NVRTC option -simt-only \
                 gives the other kernels",
            ));
        }
        let functions = match emit {
            Emit::Ptx => (require!(api, nvrtcGetPTXSize)?, require!(api, nvrtcGetPTX)?),
            Emit::LtoIr => (require!(api, nvrtcGetLTOIRSize)?, require!(api, nvrtcGetLTOIR)?),
            Emit::Cubin => (require!(api, nvrtcGetCUBINSize)?, require!(api, nvrtcGetCUBIN)?),
            Emit::OptixIr => (require!(api, nvrtcGetOptiXIRSize)?, require!(api, nvrtcGetOptiXIR)?),
        };
        let none = || Error::bad_output("NVRTC reported success, but has no result");
        // Empty PTX is one NUL.
        self.read(Some(functions)).filter(|image| image.len() > 1).ok_or_else(none)
    }

    pub(super) fn real_name(&self, expression: &str) -> Result<String> {
        const NO_NAME: nvrtcResult = nvrtcResult::NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
        let (text, mut name) = (c_string(expression)?, ptr::null());
        let get = require!(self.api, nvrtcGetLoweredName)?;
        // SAFETY: the handle is live, and the string and the variable outlive the call.
        let result = unsafe { get.call(self.handle, text.as_ptr(), &mut name) };
        let failure = format!("has no name for {expression}");
        check(if name.is_null() { NO_NAME } else { result }, &failure)?;
        // SAFETY: NVRTC gave this C string, which lives as long as the handle.
        Ok(unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned())
    }

    pub(super) fn has_precompiled(&self) -> bool {
        // SAFETY: the handle is live.
        let status = self.api.nvrtcGetPCHCreateStatus().map(|get| unsafe { get.call(self.handle) });
        status == Some(nvrtcResult::NVRTC_SUCCESS)
    }

    /// The first function must measure the output of the second.
    fn read(&self, functions: Option<(GetSize, Get)>) -> Option<Vec<u8>> {
        let ((get_size, get), mut size) = (functions?, 0);
        // SAFETY: the handle is live.
        check(unsafe { get_size.call(self.handle, &mut size) }, "").ok()?;
        // One more, in case a NUL is written that the size does not count.
        let mut bytes = vec![0_u8; size.checked_add(1)?];
        // SAFETY: the handle is live, and the buffer has the size that it asked for.
        check(unsafe { get.call(self.handle, bytes.as_mut_ptr().cast()) }, "").ok()?;
        bytes.truncate(size);
        Some(bytes)
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        if let Some(destroy) = self.api.nvrtcDestroyProgram().filter(|_| !self.handle.is_null()) {
            // SAFETY: the handle is live and is not used again.
            unsafe { destroy.call(&mut self.handle) };
        }
    }
}
