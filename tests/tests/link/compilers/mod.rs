//! What rustc, clang and cuTile write, and libraries of bitcode.

mod clang_objects;
mod libraries;
mod tile;
mod upstream;

use cuda_link::link::{Linked, Linker};
use cuda_link::{Arch, ErrorKind, Input};
use tests::{clang, release, sample};

use crate::support::*;

fn case(name: &str) -> Input {
    Input::new(name, sample(&format!("compilers/{name}")).bytes())
}

fn module_names(linked: &Linked) -> Vec<&str> {
    linked.plan().modules().iter().map(|module| module.name()).collect()
}

/// The names of the cubin's symbols.
fn symbols(linked: &Linked) -> Vec<String> {
    let found = Input::new("cubin", linked.bytes()).inspect(&Default::default()).unwrap();
    found.symbols().iter().map(|symbol| symbol.name().into()).collect()
}
