//! nvFatbin: what a fatbin holds, one call to pack it, and checking what that wrote.

use std::ffi::{CStr, CString};
use std::{fmt, ptr};

use bytes::Bytes;
use nvfatbin_sys::{NvFatbin, nvFatbinHandle, nvFatbinResult};

use super::ptxas;
use crate::error::require;
use crate::exec::{Answer, Job, Loaded, ToolFile, answer};
use crate::format::InputKind;
use crate::options::{Compression, Options, Row, Stage};
use crate::{Arch, Error, ErrorKind, Input, Limits, Result, Version, format};

pub(crate) const JOBS: &[Answer] = &[answer::<PackJob>];

/// Before this release there is only LZ4, and no option to choose it.
const HAS_MODES: Version = Version::new(12, 6);

/// A cubin, PTX or LTO-IR, for an architecture in its `sm_` form.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Image {
    pub(crate) arch: Arch,
    pub(crate) kind: InputKind,
}

impl Image {
    /// A cubin for `sm_90`, and PTX for `compute_90`.
    pub(crate) fn of(arch: Arch) -> Self {
        let kind = if arch.is_virtual() { InputKind::Ptx } else { InputKind::Cubin };
        Self { arch: arch.to_real(), kind }
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            InputKind::Cubin => self.arch.fmt(f),
            InputKind::Ptx => self.arch.to_virtual().fmt(f),
            _ => write!(f, "the LTO-IR of {}", self.arch),
        }
    }
}

/// The flags that a fatbin notes beside an image of this kind, for whoever compiles it later.
pub(crate) fn note_for(kind: InputKind, options: &Options) -> String {
    let mut flags =
        options.only(|row| matches!(row.name, "debug" | "line_info")).flags(|row| row.ptxas);
    if kind == InputKind::Ptx {
        let shapes_code = |row: &Row| row.stage == Stage::Compile && row.name != "fast_compile";
        flags.extend(ptxas::code_flags(&options.only(shapes_code)));
    } else {
        flags.extend(
            options
                .opt_level
                .filter(|level| matches!(level, 0 | 3))
                .map(|level| format!("-O{level}")),
        );
        flags.push(options.float().line());
    }
    flags.join(" ")
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Entry {
    pub(crate) image: Image,
    /// For whoever compiles it later.
    pub(crate) options: String,
    pub(crate) code: Bytes,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct PackJob {
    pub(crate) entries: Vec<Entry>,
    pub(crate) compression: Compression,
}

impl Job for PackJob {
    type Output = Bytes;
    const NAME: &'static str = "nvfatbin";

    fn run(&self, library: &ToolFile) -> Result<Bytes> {
        static LOADED: Loaded<NvFatbin> = Loaded::new();
        // SAFETY: discovery chose this file as nvFatbin.
        let api = LOADED.get(library, |library| unsafe { NvFatbin::new(library) })?;
        let mut packer = Packer { api, handle: ptr::null_mut(), borrowed: Vec::new() };
        packer.create(self.compression)?;
        self.entries.iter().try_for_each(|entry| packer.add(entry))?;
        let fatbin = packer.finish()?;
        self.check(&fatbin).map(|()| fatbin.into())
    }
}

impl PackJob {
    /// Reads the fatbin back: it must have each image, under its architecture, packed as asked.
    fn check(&self, fatbin: &[u8]) -> Result<()> {
        let limits = Limits::default().max_input_size(u64::MAX).max_decompressed_size(u64::MAX);
        let parsed = format::parse(&Input::new("the fatbin", fatbin), &limits).ok();
        let found =
            parsed.iter().flat_map(|parsed| parsed.units.iter()).flat_map(|unit| &unit.images);
        let found = found.map(|image| (image.kind, image.arch.map(Arch::to_real), image.is_zstd()));
        let is_zstd = self.compression == Compression::Zstd;
        if found.eq(self
            .entries
            .iter()
            .map(|entry| (entry.image.kind, Some(entry.image.arch), is_zstd)))
        {
            return Ok(());
        }
        let message = "nvFatbin reported success, but did not write the images that it was given";
        Err(Error::bad_output(message).with_fix("use another release of nvFatbin"))
    }
}

/// A handle, and all that nvFatbin may borrow as long as that lives.
struct Packer {
    api: &'static NvFatbin,
    handle: nvFatbinHandle,
    borrowed: Vec<Vec<u8>>,
}

impl Packer {
    fn release(&self) -> Result<Version> {
        let (version, mut major, mut minor) = (require!(self.api, nvFatbinVersion)?, 0, 0);
        // SAFETY: it writes one number through each pointer.
        self.check(unsafe { version.call(&mut major, &mut minor) }, "tell its release")?;
        Ok(Version::new(major, minor))
    }

    fn create(&mut self, compression: Compression) -> Result<()> {
        let options: &[&CStr] = match (compression, self.release()? >= HAS_MODES) {
            (Compression::None, _) => &[c"-compress=false"],
            (Compression::Lz4, false) => &[c"-compress-all"],
            (Compression::Lz4, true) => &[c"-compress-all", c"-compress-mode=speed"],
            (Compression::Zstd, true) => &[c"-compress-all", c"-compress-mode=size"],
            (Compression::Zstd, false) => {
                return Err(Error::unsupported("this nvFatbin has no Zstandard")
                    .with_fix(format!("use nvFatbin {HAS_MODES} or later")));
            }
        };
        let mut options = Vec::from_iter(options.iter().map(|option| option.as_ptr()));
        let create = require!(self.api, nvFatbinCreate)?;
        // SAFETY: the options are static C strings, and there are as many as we say.
        let result = unsafe { create.call(&mut self.handle, options.as_mut_ptr(), options.len()) };
        self.check(result, "start")
    }

    /// A copy with a NUL after it, which stays until the handle is gone.
    fn lend(&mut self, bytes: &[u8]) -> *const u8 {
        self.borrowed.push([bytes, &[0]].concat());
        self.borrowed.last().map_or(ptr::null(), Vec::as_ptr)
    }

    fn add(&mut self, Entry { image, options, code }: &Entry) -> Result<()> {
        let arch = self.lend(image.arch.to_string().trim_start_matches("sm_").as_bytes()).cast();
        let (options, name) = (self.lend(options.as_bytes()).cast(), c"cuda-link".as_ptr());
        let (api, handle, size, code) = (self.api, self.handle, code.len(), self.lend(code));
        // SAFETY: the handle is live. Each pointer is to bytes that outlive it and that end in a
        // NUL, which for the code comes after `size` bytes.
        let result = unsafe {
            match image.kind {
                InputKind::Ptx => require!(api, nvFatbinAddPTX)?.call(
                    handle,
                    code.cast(),
                    size + 1,
                    arch,
                    name,
                    options,
                ),
                InputKind::LtoIr => require!(api, nvFatbinAddLTOIR)?.call(
                    handle,
                    code.cast(),
                    size,
                    arch,
                    name,
                    options,
                ),
                _ => require!(api, nvFatbinAddCubin)?.call(handle, code.cast(), size, arch, name),
            }
        };
        self.check(result, &format!("add {image}"))
    }

    fn finish(&self) -> Result<Vec<u8>> {
        let (measure, get) = (require!(self.api, nvFatbinSize)?, require!(self.api, nvFatbinGet)?);
        let mut size = 0;
        // SAFETY: the handle is live, and it writes one number.
        self.check(unsafe { measure.call(self.handle, &mut size) }, "measure the fatbin")?;
        let mut fatbin = vec![0_u8; size];
        // SAFETY: the handle is live, and the buffer has the size that it asked for.
        let result = unsafe { get.call(self.handle, fatbin.as_mut_ptr().cast()) };
        self.check(result, "write the fatbin").map(|()| fatbin)
    }

    fn check(&self, result: nvFatbinResult, action: &str) -> Result<()> {
        if result == nvFatbinResult::NVFATBIN_SUCCESS {
            return Ok(());
        }
        // SAFETY: it takes any code.
        let text = unsafe { require!(self.api, nvFatbinGetErrorString)?.call(result) };
        // SAFETY: that is null or a static C string.
        let why = (!text.is_null()).then(|| CString::from(unsafe { CStr::from_ptr(text) }));
        let message =
            format!("nvFatbin could not {action}: {}", why.unwrap_or_default().to_string_lossy());
        Err(Error::new(ErrorKind::Rejected, message).with_code(result.0.cast_signed()))
    }
}

impl Drop for Packer {
    fn drop(&mut self) {
        if let Some(destroy) = self.api.nvFatbinDestroy().filter(|_| !self.handle.is_null()) {
            // SAFETY: the handle is live, and is not used again.
            unsafe { destroy.call(&mut self.handle) };
        }
    }
}
