//! CUDA C++ to PTX and LTO-IR, with the oldest NVRTC, so that every release can link the result.

use std::ffi::{CString, c_char, c_int, c_void};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::ptr;

use cuda_dyn::{Search, catalog};
use cuda_link::Input;

type Program = *mut c_void;

cuda_dyn::table! {
    struct Nvrtc;
    fn nvrtcCreateProgram(program: *mut Program, source: *const c_char, name: *const c_char, headers: c_int, texts: *const c_void, names: *const c_void) -> c_int;
    fn nvrtcCompileProgram(program: Program, count: c_int, options: *const *const c_char) -> c_int;
    fn nvrtcDestroyProgram(program: *mut Program) -> c_int;
    fn nvrtcGetProgramLogSize(program: Program, size: *mut usize) -> c_int;
    fn nvrtcGetProgramLog(program: Program, log: *mut u8) -> c_int;
    fn nvrtcGetPTXSize(program: Program, size: *mut usize) -> c_int;
    fn nvrtcGetPTX(program: Program, ptx: *mut u8) -> c_int;
    fn nvrtcGetLTOIRSize(program: Program, size: *mut usize) -> c_int;
    fn nvrtcGetLTOIR(program: Program, ir: *mut u8) -> c_int;
}

/// Where compiled inputs are kept. A GPU bundle brings this folder, and so needs no NVRTC.
pub fn compiled_folder() -> PathBuf {
    std::env::var_os("CUDA_LINK_TEST_COMPILED")
        .map_or(crate::downloads().join("compiled"), Into::into)
}

/// Relocatable PTX from `source`, or LTO-IR if the options have `-dlto`. The architecture is
/// `compute_75` unless they name another. Skips if CUDA 12.0 is needed and absent.
pub fn compile_cuda(name: &str, source: &str, options: &[&str]) -> Option<Input> {
    let mut hasher = DefaultHasher::new();
    (name, source, options).hash(&mut hasher);
    let path = compiled_folder().join(format!("{:016x}", hasher.finish()));
    if !path.exists() {
        let bytes = run_nvrtc(name, source, options)?;
        std::fs::create_dir_all(compiled_folder()).expect("a folder for compiled inputs");
        let file = tempfile::NamedTempFile::new_in(compiled_folder()).expect("a new file");
        std::fs::write(&file, bytes).expect("room for a compiled input");
        file.persist(&path).expect("a rename");
    }
    Some(Input::new(name, std::fs::read(path).expect("a compiled input")))
}

/// As [`compile_cuda`], for a file in `tests/inputs`.
pub fn compile_cuda_file(name: &str, options: &[&str]) -> Option<Input> {
    compile_cuda(
        name,
        &std::fs::read_to_string(crate::input(name)).expect("a source file"),
        options,
    )
}

fn run_nvrtc(name: &str, source: &str, options: &[&str]) -> Option<Vec<u8>> {
    // SAFETY: the folder holds NVIDIA's wheels.
    let search = unsafe { Search::new().root(crate::release("12.0")?.root) };
    let library = search.find(&catalog::NVRTC).and_then(|found| found.load()).expect("NVRTC");
    library.keep_loaded();
    let c = |text: &str| CString::new(text).expect("no NUL");
    let arch = (!options.iter().any(|it| it.starts_with("-arch"))).then_some("-arch=compute_75");
    let flags: Vec<_> = options.iter().copied().chain(arch).chain(["-rdc=true"]).map(c).collect();
    let pointers: Vec<_> = flags.iter().map(|flag| flag.as_ptr()).collect();
    let (source, name, mut program) = (c(source), c(name), ptr::null_mut());

    // SAFETY: the library is NVRTC, the strings outlive the program, and each buffer has the
    // size that NVRTC asked for.
    unsafe {
        let api = Nvrtc::new(library);
        let create = api.nvrtcCreateProgram()?;
        create.call(&mut program, source.as_ptr(), name.as_ptr(), 0, ptr::null(), ptr::null());
        let result =
            api.nvrtcCompileProgram()?.call(program, pointers.len() as c_int, pointers.as_ptr());
        let (get_size, get) = match result {
            0 if options.contains(&"-dlto") => (api.nvrtcGetLTOIRSize()?, api.nvrtcGetLTOIR()?),
            0 => (api.nvrtcGetPTXSize()?, api.nvrtcGetPTX()?),
            _ => (api.nvrtcGetProgramLogSize()?, api.nvrtcGetProgramLog()?),
        };
        let mut size = 0;
        get_size.call(program, &mut size);
        let mut bytes = vec![0; size];
        get.call(program, bytes.as_mut_ptr());
        api.nvrtcDestroyProgram()?.call(&mut program);
        assert_eq!(result, 0, "{}", String::from_utf8_lossy(&bytes));
        if !options.contains(&"-dlto") {
            bytes.pop();
        }
        Some(bytes)
    }
}
