//! CUDA C++ to PTX and LTO-IR, with the oldest NVRTC, so that every release can link the result.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use cuda_link::nvrtc::{Compiler, Emit};
use cuda_link::{Arch, Input};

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
    let arch = options.iter().find_map(|option| option.strip_prefix("-arch="));
    let compiler =
        Compiler::new(arch.map_or(Arch::SM_75, |it| it.parse().expect("an architecture")))
            .toolchain(&crate::release("12.0")?.toolchain())
            .input(Input::cuda_cpp(name, source))
            .emit(if options.contains(&"-dlto") { Emit::LtoIr } else { Emit::Ptx })
            .relocatable_code(true);
    let raw = options.iter().filter(|option| **option != "-dlto" && !option.starts_with("-arch="));
    let compiler = raw.fold(compiler, |compiler, option| compiler.raw_option(*option));
    Some(compiler.compile().expect("a compile").into_bytes())
}
