//! The stack of a kernel that reaches `alloca`.

use std::process::Command;

use cuda_link::link::Linker;
use cuda_link::{Arch, Input};
use tests::{release, releases};

use crate::support::{Scratch, edited, linker, need};

#[track_caller]
fn check(linker: Linker, case: &str) {
    let linked = linker.worker(&tests::worker()).link().unwrap();
    assert_eq!(linked.kernels().len(), 7);
    for kernel in linked.kernels() {
        let name = kernel.name();
        assert_eq!(kernel.is_stack_known(), name.starts_with("known"), "{name}, {case}");
    }
    assert!(linked.warnings().iter().any(|warning| warning.contains("alloca")), "{case}");
}

#[test]
fn alloca_leaves_the_stack_unknown() {
    let (scratch, of_nvcc) = (Scratch::new(), need!(release("13.0")));
    // NVRTC has no `alloca`.
    let [ptx, debug_ptx, lto_ir] = ["-ptx", "-ptx -G", "-dlto -ltoir"].map(|flags| {
        let mut nvcc = Command::new(of_nvcc.file("", "bin/nvcc"));
        nvcc.args(flags.split(' ')).arg("-arch=sm_75").arg(tests::input("link/alloca.cu"));
        assert!(nvcc.arg("-o").arg(scratch.path("out")).status().unwrap().success());
        Input::read(scratch.path("out")).unwrap()
    });
    let for_every_release = edited(&ptx, ".version 9.0", ".version 8.0");
    for release in releases() {
        let linker = linker(&release).input(for_every_release.clone());
        check(linker.clone(), release.name);
        check(linker.relocatable_code(true), &format!("relocatable, {}", release.name));
    }
    for arch in [Arch::SM_75, Arch::SM_120] {
        let linker = Linker::new(arch).toolchain(&of_nvcc.toolchain());
        check(linker.clone().input(ptx.clone()).relocatable_code(true), "relocatable");
        check(linker.clone().input(lto_ir.clone()), "LTO");
        check(linker.clone().input(ptx.clone()).debug(true), "debug, of optimised PTX");
        let linker = linker.input(debug_ptx.clone()).debug(true);
        check(linker.clone(), "debug");
        check(linker.relocatable_code(true), "relocatable debug");
    }
}
