//! What a link may do to the program that it runs in, and to other builds of itself.

use std::fs;

use cuda_link::Input;
use tests::{answer_ptx, build_library, in_own_process, ptx_module, release};

use crate::support::{Scratch, need};

#[allow(dead_code, reason = "only the hash is under test")]
#[path = "../../../cuda-link/build.rs"]
mod build_script;

#[test]
fn an_edited_checkout_is_another_build_wherever_it_lies() {
    let hash = |files: &[(&str, &str)]| {
        let scratch = Scratch::new();
        files.iter().for_each(|(name, text)| drop(scratch.write(name, text)));
        build_script::hash(&scratch.path(""), 0).unwrap()
    };
    let (lib, deep) = (("lib.rs", "mod link;"), ("link/mod.rs", "fn a() {}"));
    assert_eq!(hash(&[lib, deep]), hash(&[deep, lib, (".lib.rs.swp", "an editor's")]));
    assert_ne!(hash(&[lib, deep]), hash(&[lib, (deep.0, "fn b() {}")]));
}

#[test]
fn a_child_that_the_host_has_reaped_gets_no_signal() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    build_library("kill_spy.c", &scratch.path("spy.so"), &[]);
    let mut link = tests::clean_command("env".as_ref());
    link.env("CUDA_DYN_ROOT", &release.root).env("LD_PRELOAD", scratch.path("spy.so"));
    link.arg("--ignore-signal=CHLD").arg(tests::executable());
    link.args(["link", "--no-cache", "--split", "--arch=90", "-o"]).arg(scratch.path("out"));
    let output = link.args(answer_ptx().map(|input| scratch.save(&input))).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    // The idle worker is the child that it ends.
    assert!(output.status.success() && log.contains("signalled a child"), "{log}");
    assert!(!log.contains("is gone"), "{log}");
}

#[test]
fn one_thread_demangles_every_name() {
    if !in_own_process(|_| ()) {
        return;
    }
    let ours = || {
        let threads = fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().path());
        Vec::from_iter(threads.filter(|thread| {
            fs::read(thread.join("comm")).is_ok_and(|name| name == b"cuda-link\n")
        }))
    };
    let module: Input = ptx_module("module", ".visible .func _Z5twicei() { ret; }");
    let symbol = module.inspect(&Default::default()).unwrap().symbols()[0].clone();
    assert_eq!(symbol.demangled(), "twice(int)");
    let first = ours();
    (0..100).for_each(|_| drop(symbol.demangled()));
    assert_eq!((first.len(), ours()), (1, first));
}
