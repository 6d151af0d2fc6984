//! LTO-IR from NVRTC, for the many installs that have it and no libNVVM.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use cuda_dyn::{Search, catalog};

use crate::engine::{Job, ToolFile, wire_struct};
use crate::error::require;
use crate::{Arch, Error, ErrorKind, Result};

const SOURCE: &CStr = cr#"extern "C" __global__ void answer(int* out) { *out = 42; }"#;

type Program = *mut c_void;
type Text = *const c_char;

cuda_dyn::table! {
    struct Nvrtc;
    fn nvrtcCreateProgram(program: *mut Program, source: Text, name: Text, headers: c_int, texts: *const Text, names: *const Text) -> c_int;
    fn nvrtcCompileProgram(program: Program, count: c_int, options: *const Text) -> c_int;
    fn nvrtcGetLTOIRSize(program: Program, size: *mut usize) -> c_int;
    fn nvrtcGetLTOIR(program: Program, lto_ir: *mut u8) -> c_int;
}

pub(super) struct NvrtcJob {
    pub(super) arch: Arch,
}

wire_struct!(NvrtcJob { arch });

impl Job for NvrtcJob {
    type Output = Vec<u8>;
    const NAME: &'static str = "doctor: nvrtc";

    /// The program ends with the process, which no one else uses.
    fn run(&self, library: &ToolFile) -> Result<Vec<u8>> {
        // SAFETY: discovery chose this file as NVRTC, in the parent.
        let search = unsafe { Search::new().file(&catalog::NVRTC, &library.path) };
        let library = search.find(&catalog::NVRTC)?.load()?;
        library.keep_loaded();
        // SAFETY: it is NVRTC, and these are its signatures from CUDA 12.0 on.
        let api = unsafe { Nvrtc::new(library) };
        let target = CString::new(format!("-arch={}", self.arch.to_virtual())).unwrap_or_default();
        let options = [target.as_ptr(), c"-dlto".as_ptr()];
        let (mut program, mut size) = (ptr::null_mut(), 0);
        let (create, compile) =
            (require!(api, nvrtcCreateProgram)?, require!(api, nvrtcCompileProgram)?);
        let (get_size, get) = (require!(api, nvrtcGetLTOIRSize)?, require!(api, nvrtcGetLTOIR)?);
        // SAFETY: each string ends with a NUL, the program is used only once it is made, and the
        // buffer has the size that NVRTC asks for.
        unsafe {
            check(create.call(
                &mut program,
                SOURCE.as_ptr(),
                ptr::null(),
                0,
                ptr::null(),
                ptr::null(),
            ))?;
            check(compile.call(program, options.len() as c_int, options.as_ptr()))?;
            check(get_size.call(program, &mut size))?;
            let mut lto_ir = vec![0; size];
            check(get.call(program, lto_ir.as_mut_ptr())).map(|()| lto_ir)
        }
    }
}

fn check(code: c_int) -> Result<()> {
    const INVALID_OPTION: c_int = 5;
    let kind = match code {
        0 => return Ok(()),
        INVALID_OPTION => ErrorKind::NotSupported,
        _ => ErrorKind::Rejected,
    };
    Err(Error::new(kind, format!("NVRTC could not compile a small kernel: error {code}"))
        .with_code(code))
}
