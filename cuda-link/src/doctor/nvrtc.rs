//! LTO-IR from NVRTC, for the many installs that have it and no libNVVM.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::transmute;
use std::ptr;

use cuda_dyn::{Search, catalog};

use crate::run::Job;
use crate::toolchain::ToolFile;
use crate::wire::wire_struct;
use crate::{Arch, Error, ErrorKind, Result};

const SOURCE: &CStr = cr#"extern "C" __global__ void answer(int* out) { *out = 42; }"#;

type Program = *mut c_void;
type Text = *const c_char;
type Create =
    unsafe extern "C" fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, *const Text) -> c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type Get = unsafe extern "C" fn(Program, *mut u8) -> c_int;

pub(super) struct NvrtcJob {
    pub(super) library: ToolFile,
    pub(super) arch: Arch,
}

wire_struct!(NvrtcJob { library, arch });

impl Job for NvrtcJob {
    type Output = Vec<u8>;
    const NAME: &'static str = "doctor: nvrtc";

    fn library(&self) -> &ToolFile {
        &self.library
    }

    /// The program ends with the process, which no one else uses.
    fn run(&self) -> Result<Vec<u8>> {
        // SAFETY: discovery chose this file as NVRTC, in the parent.
        let search = unsafe { Search::new().file(&catalog::NVRTC, &self.library.path) };
        let library = search.find(&catalog::NVRTC)?.load()?;
        library.keep_loaded();
        let function = |name: &CStr| {
            let address = library.address(name).map(|address| address.as_ptr());
            address.ok_or_else(|| Error::missing_function(&name.to_string_lossy()))
        };
        let target = CString::new(format!("-arch={}", self.arch.to_virtual())).unwrap_or_default();
        let options = [target.as_ptr(), c"-dlto".as_ptr()];
        let (mut program, mut size) = (ptr::null_mut(), 0);
        // SAFETY: these are the signatures from CUDA 12.0 on. Each string ends with a NUL, the
        // program is used only once it is made, and the buffer has the size that NVRTC asks for.
        unsafe {
            let create = transmute::<*mut c_void, Create>(function(c"nvrtcCreateProgram")?);
            let compile = transmute::<*mut c_void, Compile>(function(c"nvrtcCompileProgram")?);
            let get_size = transmute::<*mut c_void, GetSize>(function(c"nvrtcGetLTOIRSize")?);
            let get = transmute::<*mut c_void, Get>(function(c"nvrtcGetLTOIR")?);
            check(create(&mut program, SOURCE.as_ptr(), ptr::null(), 0, ptr::null(), ptr::null()))?;
            check(compile(program, options.len() as c_int, options.as_ptr()))?;
            check(get_size(program, &mut size))?;
            let mut lto_ir = vec![0; size];
            check(get(program, lto_ir.as_mut_ptr())).map(|()| lto_ir)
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
