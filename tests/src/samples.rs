//! Small inputs that many tests use, and a way to compare cubins.

use std::collections::BTreeMap;

use cuda_link::Input;
use object::{Object, ObjectSection};

use crate::{compile_cuda, compile_cuda_file};

/// A file in `tests/inputs`, named by that path alone.
pub fn sample(name: &str) -> Input {
    Input::new(name, std::fs::read(crate::input(name)).expect("a file in tests/inputs"))
}

/// The kernel `answer`, which stores 42, and the function `twice`, which it calls.
pub fn answer_ptx() -> [Input; 2] {
    ["kernel.ptx", "twice.ptx"].map(sample)
}

/// The same as LTO-IR.
pub fn answer_lto_ir() -> Option<[Input; 2]> {
    let kernel = r#"extern "C" __device__ int twice(int);
        extern "C" __global__ void answer(int* out) { *out = twice(21); }"#;
    let twice = r#"extern "C" __device__ int twice(int x) { return x + x; }"#;
    Some([
        compile_cuda("kernel.cu", kernel, &["-dlto"])?,
        compile_cuda("twice.cu", twice, &["-dlto"])?,
    ])
}

/// `link/<name>.cu` and `link/<name>_library.cu`, compiled with these NVRTC options.
pub fn module_pair(name: &str, options: &[&str]) -> Option<[Input; 2]> {
    let compile = |suffix| compile_cuda_file(&format!("link/{name}{suffix}.cu"), options);
    Some([compile("")?, compile("_library")?])
}

/// A cubin's sections, less the note that records which tool made it and how.
pub fn code_and_data(cubin: &[u8]) -> BTreeMap<String, (u64, Vec<u8>)> {
    let file = object::File::parse(cubin).expect("an ELF file");
    let describe = |section: object::Section| {
        let bytes = section.data().unwrap_or_default().to_vec();
        (section.name().expect("a section's name").to_owned(), (section.size(), bytes))
    };
    file.sections().map(describe).filter(|(name, _)| name != ".note.nv.tkinfo").collect()
}
