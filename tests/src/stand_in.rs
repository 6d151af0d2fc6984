//! Building the C files in `tests/stand-ins`.

use std::path::Path;
use std::process::Command;

/// The C compiler for the tests' target, as the `cc` crate finds and sets it up.
pub fn c_compiler() -> Command {
    let mut build = cc::Build::new();
    build.target(env!("TARGET")).host(env!("HOST")).opt_level(0).debug(false);
    build.cargo_metadata(false).warnings(false).get_compiler().to_command()
}

/// Builds `tests/stand-ins/<source>` into a shared library at `output`.
pub fn build_library(source: &str, output: &Path, flags: &[&str]) {
    build_program(source, output, &[&["-shared", "-fPIC"], flags].concat());
}

/// Builds `tests/stand-ins/<source>` into a program at `output`.
pub fn build_program(source: &str, output: &Path, flags: &[&str]) {
    std::fs::create_dir_all(output.parent().expect("a file in a folder")).expect("its folder");
    let status = c_compiler()
        .arg(crate::folder().join("stand-ins").join(source))
        .arg("-o")
        .arg(output)
        .args(flags)
        .status()
        .expect("a C compiler");
    assert!(status.success(), "{source} did not compile");
}

/// Has each `ptxas` that `command` starts run this shell code first, with its first argument as `$1`.
/// Unlike a wrapper, that leaves the link cached. The library for it is built in `folder`.
pub fn hook_ptxas<'a>(command: &'a mut Command, folder: &Path, code: &str) -> &'a mut Command {
    let library = folder.join("ptxas_hook.so");
    if !library.exists() {
        build_library("ptxas_hook.c", &library, &[]);
    }
    command.env("LD_PRELOAD", library).env("PTXAS_HOOK", code)
}
