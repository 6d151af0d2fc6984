//! A kernel never vanishes between IR and cubin.

use cuda_link::nvvm::Emit;
use cuda_link::{ErrorKind, Version};

use super::*;

#[test]
fn every_release_compiles_text_and_bitcode_with_libdevice() {
    for release in tests::releases() {
        for source in [KERNEL, KERNEL_BITCODE] {
            let compiled = compiler(&release).input(read(source)).compile().unwrap();
            let ptx = ptx(&compiled);
            assert!(ptx.contains(".entry grow(") && !ptx.contains(".extern"), "{ptx}");
            assert!(ptx.contains(&format!("V{}", compiled.release())) && !ptx.contains('\0'));
            assert_eq!(compiled.release().without_patch(), release.version);
            assert_eq!(compiled.kernels(), ["grow"]);
            assert_eq!(compiled.options(), ["-arch=compute_90"]);
        }
    }
}

#[test]
fn a_kernel_survives_lto_ir_and_a_later_link_on_every_release() {
    for release in tests::releases() {
        let toolchain = release.toolchain();
        for arch in architectures(&release) {
            for (source, debug) in [(KERNEL, false), (KERNEL_BITCODE, false), (KERNEL, true)] {
                let compiler = Compiler::new(arch).toolchain(&toolchain).emit(Emit::LtoIr);
                let ir = compiler.debug(debug).input(read(source)).compile().unwrap();
                let linked = Linker::new(arch).toolchain(&toolchain).input(ir.into_input("ir"));
                assert_eq!(kernels(&linked.link().unwrap()), ["grow"], "{} {arch}", release.name);
            }
        }
    }
}

#[test]
fn a_kernel_that_we_do_not_know_of_does_vanish() {
    // Only libNVVM reads an escaped name as the list of annotations.
    let hidden = edited("!nvvm.annotations", "!nvvm\\2Eannotations");
    for release in some_releases() {
        let compiler = compiler(&release).input(hidden.clone());
        assert!(ptx(&compiler.compile().unwrap()).contains(".entry grow("));
        let ir = compiler.emit(Emit::LtoIr).compile().unwrap().into_input("ir");
        assert!(linker(&release).input(ir).link().unwrap().kernels().is_empty());
    }
}

#[test]
fn pinned_inline_and_quoted_kernels_all_stay() {
    let bare_list = text("nvvm/symbols.ll").replace(", section \"llvm.metadata\"", "");
    let sources = [read("nvvm/symbols.ll"), read("nvvm/symbols.bc"), Input::new("bare", bare_list)];
    for release in some_releases() {
        for (source, lto) in sources.iter().flat_map(|source| [(source, false), (source, true)]) {
            let linked = linker(&release).lto(lto).input(source.clone()).link().unwrap();
            assert_eq!(kernels(&linked), ["inline_kernel", "pinned", "quoted_kernel"]);
        }
    }
}

#[test]
fn kernels_marked_as_newer_llvms_do_stay() {
    let Some(release) = tests::release("13.5") else { return };
    let linker = Linker::new(Arch::SM_100).toolchain(&release.toolchain()).lto(true);
    for source in ["nvvm/marked.ll", "nvvm/marked.bc"] {
        let linked = linker.clone().input(read(source)).link().unwrap();
        assert_eq!(kernels(&linked), ["by_attribute", "by_convention"]);
    }
}

#[test]
fn a_kernel_that_cannot_be_kept_is_an_error() {
    for release in some_releases() {
        for emit in [Emit::Ptx, Emit::LtoIr] {
            let internal = edited("define", "define internal");
            let error = compiler(&release).emit(emit).input(internal).compile().unwrap_err();
            assert!(error.message().contains("grow is internal"), "{error}");
        }
        if release.version == Version::new(12, 0) {
            let marked = text("nvvm/marked.ll").replace("ptr %", "i32* %");
            let error = compiler(&release).input(Input::new("marked", marked)).compile();
            assert_eq!(error.unwrap_err().kind(), ErrorKind::BadOutput);
        }
    }
}

#[test]
fn modules_join_and_a_lazy_one_gives_only_what_is_used() {
    let Some(release) = tests::release("13.0") else { return };
    let both = compiler(&release).inputs([read(KERNEL), read("nvvm/twice.ll")]).compile().unwrap();
    assert!(ptx(&both).contains(".entry grow(") && ptx(&both).contains("twice("));

    let own_libdevice = Input::read(release.libdevice()).unwrap();
    let compiler = compiler(&release).libdevice(false).input(read(KERNEL));
    assert!(ptx(&compiler.compile().unwrap()).contains(".extern .func"));
    let lazy = compiler.lazy_input(own_libdevice).compile().unwrap();
    assert!(!ptx(&lazy).contains(".extern") && !ptx(&lazy).contains("__nv_sin"));
}
