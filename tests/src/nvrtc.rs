//! CUDA C++ to PTX and LTO-IR, with the oldest NVRTC, so that every release can link the result.

use cuda_link::nvrtc::{Compiler, Emit};
use cuda_link::{Arch, Input};

use crate::compiled;

/// Relocatable PTX from `source`, or LTO-IR if the options have `-dlto`. The architecture is
/// `compute_75` unless they name another. Skips if CUDA 12.0 is needed and absent.
pub fn compile_cuda(name: &str, source: &str, options: &[&str]) -> Option<Input> {
    let bytes = compiled::once((name, source, options), || run_nvrtc(name, source, options))?;
    Some(Input::new(name, bytes))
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
    let arch = options.iter().find_map(|option| option.strip_prefix("-arch="));
    let compiler =
        Compiler::new(arch.map_or(Arch::SM_75, |name| name.parse().expect("an architecture")))
            .toolchain(&crate::release::fetched("12.0")?.toolchain())
            .input(Input::cuda_cpp(name, source))
            .emit(if options.contains(&"-dlto") { Emit::LtoIr } else { Emit::Ptx })
            .relocatable_code(true);
    let raw = options.iter().filter(|option| **option != "-dlto" && !option.starts_with("-arch="));
    let compiler = raw.fold(compiler, |compiler, option| compiler.raw_option(*option));
    Some(compiler.compile().expect("a compile").into_bytes())
}
