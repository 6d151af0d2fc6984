//! Compiling NVVM IR and probing libNVVM, on the real libraries.

mod cache;
mod command;
mod errors;
mod hazards;
mod kernels;
mod linking;
mod options;
mod probing;

use std::path::Path;

use cuda_dyn::{Search, catalog};
use cuda_link::link::{Linked, Linker};
use cuda_link::nvvm::{Compiled, Compiler};
use cuda_link::{Arch, Input, Toolchain};
use tests::{Release, some_releases};

/// Calls libdevice, and is not in `@llvm.used`.
const KERNEL: &str = "unpinned-kernel.ll";
const KERNEL_BITCODE: &str = "nvvm/unpinned-kernel.bc";

fn read(name: &str) -> Input {
    Input::new(name, std::fs::read(tests::input(name)).unwrap())
}

fn text(name: &str) -> String {
    std::fs::read_to_string(tests::input(name)).unwrap()
}

/// The kernel with some of its text replaced.
fn edited(old: &str, new: &str) -> Input {
    let text = text(KERNEL);
    assert!(text.contains(old), "{old}");
    Input::new("edited.ll", text.replace(old, new))
}

fn compiler(release: &Release) -> Compiler {
    Compiler::new(Arch::SM_90).toolchain(&release.toolchain())
}

fn linker(release: &Release) -> Linker {
    Linker::new(Arch::SM_90).toolchain(&release.toolchain())
}

fn ptx(compiled: &Compiled) -> &str {
    str::from_utf8(compiled.bytes()).unwrap()
}

fn kernels(linked: &Linked) -> Vec<&str> {
    let mut names: Vec<_> = linked.kernels().iter().map(|kernel| kernel.name()).collect();
    names.sort_unstable();
    names
}

/// An architecture for each NVVM that the release has.
fn architectures(release: &Release) -> Vec<Arch> {
    let has_two = release.version >= cuda_link::Version::new(12, 8);
    [Arch::SM_90].into_iter().chain(has_two.then_some(Arch::SM_100)).collect()
}

fn toolchain_of(nvvm: &Path, libdevice: Option<&Path>) -> Toolchain {
    // SAFETY: the library is NVIDIA's or our own stand-in.
    Toolchain::new(&unsafe {
        let search = Search::new().file(&catalog::NVVM, nvvm);
        libdevice.into_iter().fold(search, |search, file| search.file(&catalog::LIBDEVICE, file))
    })
}
