//! Building the C files in `tests/stand-ins`.

use std::path::Path;
use std::process::Command;

/// Builds `tests/stand-ins/<source>` into a shared library at `output`.
pub fn build_library(source: &str, output: &Path, flags: &[&str]) {
    build_program(source, output, &[&["-shared", "-fPIC"], flags].concat());
}

/// Builds `tests/stand-ins/<source>` into a program at `output`.
pub fn build_program(source: &str, output: &Path, flags: &[&str]) {
    std::fs::create_dir_all(output.parent().expect("a file in a folder")).expect("its folder");
    let status = Command::new(std::env::var_os("CC").unwrap_or("cc".into()))
        .arg(crate::folder().join("stand-ins").join(source))
        .arg("-o")
        .arg(output)
        .args(flags)
        .status()
        .expect("a C compiler");
    assert!(status.success(), "{source} did not compile");
}
