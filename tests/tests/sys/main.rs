//! The sys crates and the tables that they are made of.

#![cfg(target_os = "linux")]

mod cudart;
mod layouts;
mod nvfatbin;
mod nvjitlink;
mod nvml;
mod nvrtc;
mod nvvm;
mod slots;

use std::collections::BTreeSet;
use std::path::Path;

use cuda_dyn::Library;
use tempfile::TempDir;

fn open(path: &Path) -> Library {
    // SAFETY: the tests open NVIDIA's libraries and their own stand-ins only.
    unsafe { Library::open(path) }.unwrap()
}

/// A stand-in built with `flags` and loaded as `file_name`, and the folder that holds it.
fn stand_in(source: &str, file_name: &str, flags: &[&str]) -> (Library, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(file_name);
    tests::build_library(source, &path, flags);
    (open(&path), folder)
}

/// The functions in the table of a generated file.
fn declared(generated: &str) -> BTreeSet<&str> {
    let (_, table) = generated.split_once("table! {").unwrap();
    table
        .lines()
        .filter_map(|line| Some(line.strip_prefix("    fn ")?.split_once('(')?.0))
        .collect()
}

/// The exports with this prefix that the table of a generated file lacks.
fn unbound(library: &Library, prefix: &str, generated: &str) -> Vec<String> {
    let (mut exports, declared) =
        (Vec::from_iter(library.exports(prefix).map(String::from)), declared(generated));
    assert!(exports.len() > 5, "{library:?} exports only {exports:?}");
    exports.retain(|name| !declared.contains(name.as_str()));
    exports.sort();
    exports
}
