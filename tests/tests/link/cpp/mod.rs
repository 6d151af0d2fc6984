//! CUDA C++, through the compiler and through the linker.

mod cache;
mod changes;
mod command;
mod comments;
mod errors;
mod headers;
mod instances;
mod libraries;
mod linking;
mod meaning;
mod nvcc;
mod options;
mod search;

use cuda_link::nvrtc::{Compiled, Compiler};
use cuda_link::{Arch, Input};
use tests::Release;

fn compiler(release: &Release) -> Compiler {
    Compiler::new(Arch::SM_90).toolchain(&release.toolchain()).worker(&tests::worker())
}

fn linker(release: &Release) -> cuda_link::link::Linker {
    crate::support::linker(release).worker(&tests::worker())
}

fn read(name: &str) -> Input {
    Input::read(tests::input(name)).unwrap()
}

/// After `head`, a kernel that stores the macro `VALUE`.
fn storing(head: &str) -> String {
    format!("{head}\nextern \"C\" __global__ void store(int* out) {{ *out = 7000 + VALUE; }}\n")
}

fn source(head: &str) -> Input {
    Input::cuda_cpp("store.cu", storing(head))
}

fn text(compiled: &Compiled) -> &str {
    str::from_utf8(compiled.bytes()).unwrap()
}

/// The value that the PTX of [`storing`] stores.
fn value(compiled: &Compiled) -> u32 {
    let number = text(compiled).split_once(", 7").unwrap().1.split_once(';').unwrap().0;
    number.parse().unwrap()
}
