//! libNVVM's handle, made safe to use.

use std::ffi::{CString, c_char, c_int};
use std::ptr;

use bytes::Bytes;
use cuda_dyn::Function;
use nvvm_sys::{Nvvm, nvvmProgram, nvvmResult};

use crate::error::require;
use crate::exec::{Loaded, ToolFile};
use crate::{Error, ErrorKind, Result, Version};

pub(super) fn load(library: &ToolFile) -> Result<&'static Nvvm> {
    static LOADED: Loaded<Nvvm> = Loaded::new();
    // SAFETY: discovery chose this file as libNVVM.
    LOADED.get(library, |library| unsafe { Nvvm::new(library) })
}

/// The versions of the IR and of its debug metadata.
pub(super) fn ir_versions(api: &Nvvm) -> Result<[Version; 2]> {
    let mut numbers: [c_int; 4] = [0; 4];
    let [major, minor, debug_major, debug_minor] = &mut numbers;
    // SAFETY: each pointer is to a live integer.
    let result =
        unsafe { require!(api, nvvmIRVersion)?.call(major, minor, debug_major, debug_minor) };
    check(result, "could not tell its IR version")?;
    let [major, minor, debug_major, debug_minor] = numbers.map(c_int::unsigned_abs);
    Ok([Version::new(major, minor), Version::new(debug_major, debug_minor)])
}

/// The metadata node that declares these two versions.
pub(crate) fn version_node([ir, debug]: [Version; 2]) -> String {
    format!(
        "!{{i32 {}, i32 {}, i32 {}, i32 {}}}",
        ir.major(),
        ir.minor(),
        debug.major(),
        debug.minor()
    )
}

fn check(result: nvvmResult, what: &str) -> Result<()> {
    let kind = match result {
        nvvmResult::NVVM_SUCCESS => return Ok(()),
        nvvmResult::NVVM_ERROR_INVALID_OPTION => ErrorKind::NotSupported,
        _ => ErrorKind::Rejected,
    };
    let message = format!("libNVVM {what} (error {})", result.0);
    Err(Error::new(kind, message).with_code(result.0.cast_signed()))
}

/// One module, as libNVVM gets it.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Buffer {
    pub(super) name: String,
    bytes: Bytes,
    /// Whether we added a NUL, at which LLVM's lexer stops. Bitcode needs none.
    has_nul: bool,
    pub(super) is_lazy: bool,
    /// Whether it is text that is to get the versions of the library that reads it.
    lacks_version: bool,
}

impl Buffer {
    pub(crate) fn new(name: &str, bytes: &[u8], is_lazy: bool) -> Self {
        let bytes = Bytes::from([bytes, &[0]].concat());
        Self { name: name.into(), bytes, has_nul: true, is_lazy, lacks_version: false }
    }

    /// The bytes are not copied, because a library may have tens of megabytes.
    pub(crate) fn of_bitcode(name: &str, bytes: Bytes, is_lazy: bool) -> Self {
        Self { name: name.into(), bytes, has_nul: false, is_lazy, lacks_version: false }
    }

    pub(super) fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub(crate) fn lacking_version(self, lacks_version: bool) -> Self {
        Self { lacks_version, ..self }
    }

    /// A module of our own. `head` names its target.
    pub(crate) fn of_ours(head: &str, body: &str) -> Self {
        Self::new("cuda-link", format!("{head}\n{body}").as_bytes(), false).lacking_version(true)
    }

    fn bytes_for(&self, api: &Nvvm) -> Result<Bytes> {
        /// This number is higher than any that a compiler counts its metadata up to.
        const NODE: u32 = 2_000_000_000;
        let Some((_, text)) = self.bytes.split_last().filter(|_| self.lacks_version) else {
            return Ok(self.bytes.clone());
        };
        let node = version_node(ir_versions(api)?);
        let end = format!("\n!nvvmir.version = !{{!{NODE}}}\n!{NODE} = {node}\n\0");
        Ok(Bytes::from([text, end.as_bytes()].concat()))
    }
}

type Step<'a> =
    Function<'a, unsafe extern "C" fn(nvvmProgram, c_int, *mut *const c_char) -> nvvmResult>;
type GetSize<'a> = Function<'a, unsafe extern "C" fn(nvvmProgram, *mut usize) -> nvvmResult>;
type Get<'a> = Function<'a, unsafe extern "C" fn(nvvmProgram, *mut c_char) -> nvvmResult>;

/// A live handle, with everything that it may borrow.
pub(super) struct Program<'a> {
    api: &'a Nvvm,
    handle: nvvmProgram,
    flags: Vec<CString>,
    modules: Vec<(CString, Bytes)>,
}

impl<'a> Program<'a> {
    pub(super) fn new<'m>(
        api: &'a Nvvm,
        flags: &[String],
        modules: impl IntoIterator<Item = &'m Buffer>,
    ) -> Result<Self> {
        // Without this function the handle could not be freed.
        require!(api, nvvmDestroyProgram)?;
        let flags = flags.iter().map(|flag| CString::new(&**flag)).collect::<Result<_, _>>();
        let flags = flags.map_err(|_| Error::invalid("an option holds a NUL"))?;
        let mut handle = ptr::null_mut();
        // SAFETY: the pointer is to a live variable.
        let result = unsafe { require!(api, nvvmCreateProgram)?.call(&mut handle) };
        check(result, "could not create a program")?;
        let mut program = Self { api, handle, flags, modules: Vec::new() };
        modules.into_iter().try_for_each(|module| program.add(module))?;
        Ok(program)
    }

    pub(super) fn add(&mut self, module: &Buffer) -> Result<()> {
        let add = match module.is_lazy {
            true => require!(self.api, nvvmLazyAddModuleToProgram)?,
            false => require!(self.api, nvvmAddModuleToProgram)?,
        };
        let name = CString::new(module.name.replace('\0', "?")).unwrap_or_default();
        let bytes = module.bytes_for(self.api)?;
        let size = bytes.len().saturating_sub(module.has_nul.into());
        // SAFETY: the handle is live, and `self` keeps the bytes and the name as long as it.
        let result = unsafe { add.call(self.handle, bytes.as_ptr().cast(), size, name.as_ptr()) };
        self.modules.push((name, bytes));
        check(result, "refused this module")
            .map_err(|error| error.with_input(&module.name).with_log(&self.log()))
    }

    /// Returns the log.
    pub(super) fn verify(&mut self) -> Result<String> {
        self.step(require!(self.api, nvvmVerifyProgram)?, "rejected the IR")
    }

    /// Returns the result and the log.
    pub(super) fn compile(&mut self) -> Result<(Vec<u8>, String)> {
        let api = self.api;
        let log = self.step(require!(api, nvvmCompileProgram)?, "could not compile the IR")?;
        let get_size = require!(api, nvvmGetCompiledResultSize)?;
        let image = self.read(get_size, require!(api, nvvmGetCompiledResult)?);
        let message = "libNVVM reported success, but has no result";
        Ok((image.ok_or_else(|| Error::bad_output(message).with_log(&log))?, log))
    }

    fn step(&mut self, step: Step, failure: &str) -> Result<String> {
        let mut pointers: Vec<_> = self.flags.iter().map(|flag| flag.as_ptr()).collect();
        let count =
            c_int::try_from(pointers.len()).map_err(|_| Error::invalid("too many options"))?;
        // SAFETY: the handle is live, and `pointers` holds `count` C strings that outlive it.
        let result = unsafe { step.call(self.handle, count, pointers.as_mut_ptr()) };
        let log = self.log();
        check(result, failure).map_err(|error| error.with_log(&log))?;
        Ok(log)
    }

    fn log(&self) -> String {
        let functions = self.api.nvvmGetProgramLogSize().zip(self.api.nvvmGetProgramLog());
        let log = functions.and_then(|(size, get)| self.read(size, get)).unwrap_or_default();
        String::from_utf8_lossy(&log).replace('\0', "")
    }

    /// `get` must be the function whose output `get_size` measures.
    fn read(&self, get_size: GetSize, get: Get) -> Option<Vec<u8>> {
        let mut size = 0;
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
        if let Some(destroy) = self.api.nvvmDestroyProgram() {
            // SAFETY: the handle is live and is not used again.
            unsafe { destroy.call(&mut self.handle) };
        }
    }
}
