//! Small inputs that many tests use, and a way to compare cubins.

use std::collections::BTreeMap;

use cuda_link::Input;
use object::{Object, ObjectSection, ObjectSymbol, SymbolIndex};

use crate::{compile_cuda, compile_cuda_file};

/// A file in `tests/inputs`, named by that path alone.
pub fn sample(name: &str) -> Input {
    Input::new(name, std::fs::read(crate::input(name)).expect("a file in tests/inputs"))
}

/// A PTX module that every release reads.
pub fn ptx_module(name: &str, body: &str) -> Input {
    Input::new(name, format!(".version 8.0\n.target sm_75\n.address_size 64\n{body}\n"))
}

/// The kernel `answer`, which stores 42, and the function `twice`, which it calls.
pub fn answer_ptx() -> [Input; 2] {
    ["kernel.ptx", "twice.ptx"].map(sample)
}

/// The kernel `answer` and the function `twice`, as LTO-IR.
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

/// `by-kernel/<name>.cu`, whose kernels are each large enough for a piece.
pub fn heavy_kernels(name: &str, options: &[&str]) -> Option<Input> {
    let read = |file: &str| std::fs::read_to_string(crate::input(&format!("by-kernel/{file}")));
    let source = ["common.cuh", &format!("{name}.cu")].map(|file| read(file).expect("a source"));
    compile_cuda(&format!("{name}.cu"), &source.concat(), options)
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

/// What tells, without a GPU, whether two builds of a kernel are as good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// For each thread.
    pub registers: u32,
    /// With the functions that whole-program code puts after the kernel.
    pub code_bytes: u64,
}

/// Each kernel of a cubin, read without the code under test.
pub fn kernel_shapes(cubin: &[u8]) -> BTreeMap<String, Shape> {
    const REGISTERS: [u8; 4] = [4, 0x2f, 8, 0];
    const IS_KERNEL: u8 = 0x10;
    let file = object::File::parse(cubin).expect("an ELF file");
    let info =
        file.section_by_name(".nv.info").and_then(|section| section.data().ok()).expect(".nv.info");
    let shape = |words: &[[u8; 4]]| {
        let &[REGISTERS, symbol, registers] = words else { return None };
        let symbol = file.symbol_by_index(SymbolIndex(u32::from_le_bytes(symbol) as usize)).ok()?;
        let is_kernel = matches!(symbol.flags(), object::SymbolFlags::Elf { st_other, .. } if st_other.0 & IS_KERNEL != 0);
        let code_bytes = file.section_by_index(symbol.section_index()?).ok()?.size();
        let shape = Shape { registers: u32::from_le_bytes(registers), code_bytes };
        is_kernel.then_some((symbol.name().ok()?.to_owned(), shape))
    };
    info.as_chunks().0.windows(3).filter_map(shape).collect()
}
