//! Errors say where the fault is, and explain the usual ones.

use cuda_link::nvvm::Emit;
use cuda_link::{Error, ErrorKind};

use super::*;

/// The error for `input` among good modules, which is the same from a compile and from a check.
fn failure(release: &Release, input: Input) -> Error {
    let compiler = compiler(release).inputs([input.clone(), read("nvvm/twice.ll")]);
    let error = compiler.clone().emit(Emit::LtoIr).compile().unwrap_err();
    assert_eq!(error.input(), Some(input.name()), "{error}");
    assert_eq!(compiler.verify().unwrap_err().message(), error.message());
    error
}

fn assert_explains(error: &Error, cause: &str, fix: &str) {
    assert!(error.message().contains(cause), "{error}");
    assert!(error.fix().is_some_and(|advice| advice.contains(fix)), "{error}");
}

#[test]
fn a_syntax_error_has_its_line_and_column() {
    for release in tests::releases() {
        let error = failure(&release, edited("load", "lod"));
        assert_eq!((error.line(), error.column()), (Some(8), Some(8)), "{error}");
        assert!(error.to_string().starts_with("edited.ll:8:8: expected instruction"), "{error}");
        assert_eq!(error.kind(), ErrorKind::Rejected);
        assert_eq!(error.release().map(|version| version.without_patch()), Some(release.version));
    }
}

#[test]
fn the_usual_causes_are_explained_on_every_release() {
    let layout = text(KERNEL).lines().nth(1).unwrap().to_owned();
    for release in tests::releases() {
        let fails = |old: &str, new: &str| failure(&release, edited(old, new));
        if release.name != "13.5" {
            let opaque = failure(&release, read("nvvm/marked.ll"));
            assert_explains(&opaque, "opaque pointers", "compute_100");
            assert_eq!(opaque.line(), Some(5));
            assert_explains(&failure(&release, read("nvvm/marked.bc")), "opaque pointers", "typed");
        }

        assert_explains(&fails("i32 2, i32 0", "i32 1, i32 5"), "IR version", "i32 2, i32 0");
        let old_debug = edited("i32 2, i32 0", "i32 2, i32 0, i32 2, i32 0");
        let error = compiler(&release).input(old_debug).debug(true).compile().unwrap_err();
        assert_explains(&error, "debug metadata version", "i32 0, i32 3");
        let no_debug = Input::new("none", text("nvvm/debug.ll").replace(", i32 3, i32 1}", "}"));
        let error = compiler(&release).input(no_debug).debug(true).compile().unwrap_err();
        assert_explains(&error, "debug metadata version", "i32 0, i32 3");

        let unlike = "target datalayout = \"e-n16:32:64\"";
        // Some releases verify it, and refuse only to compile it.
        let inputs = [edited(&layout, unlike), read("nvvm/twice.ll")];
        let error = compiler(&release).inputs(inputs).compile().unwrap_err();
        assert_explains(&error, "data layout", &layout);
        assert_eq!(error.input(), Some("edited.ll"));
        assert_explains(&fails("target triple", "; "), "triple", "nvptx64-nvidia-cuda");
        // These take any triple.
        if !matches!(release.name, "12.5" | "12.6" | "12.8") {
            assert_explains(&fails("nvptx64-nvidia-cuda", "x86_64-pc-linux"), "triple", "nvptx64");
        }
    }
}

#[test]
fn a_layout_that_only_the_compile_refuses_is_explained() {
    let Some(release) = tests::release("13.5") else { return };
    let layout = text(KERNEL).lines().nth(1).unwrap().to_owned();
    let short = edited(&layout, "target datalayout = \"e-i64:64-i128:128-n16:32:64-a:8:8\"");
    let compiler = Compiler::new(Arch::SM_100).toolchain(&release.toolchain()).input(short);
    assert_explains(&compiler.compile().unwrap_err(), "data layout", &layout);
}

#[test]
fn an_architecture_that_is_dropped_or_yet_to_come_is_explained() {
    for (name, arch, fix) in [("13.0", Arch::SM_70, "older"), ("12.6", Arch::SM_100, "newer")] {
        let Some(release) = tests::release(name) else { continue };
        let compiler = Compiler::new(arch).toolchain(&release.toolchain());
        let error = compiler.input(read(KERNEL)).compile().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotSupported);
        assert_explains(&error, &arch.to_virtual().to_string(), fix);
        assert_explains(&error, "does not support", "compute_75, compute_80");
    }
}

#[test]
fn libdevice_is_needed_only_by_ir_that_names_it() {
    let Some(release) = tests::release("12.0") else { return };
    let folder = tempfile::tempdir().unwrap();
    let (alone, cut) = (folder.path().join("libnvvm.so"), folder.path().join("cut.bc"));
    std::fs::copy(release.nvvm(), &alone).unwrap();
    let compiler =
        |libdevice| Compiler::new(Arch::SM_90).toolchain(&toolchain_of(&alone, libdevice));

    let compiled = compiler(None).input(read("nvvm/twice.ll")).compile().unwrap();
    assert_eq!(compiled.release().without_patch(), release.version);
    let error = compiler(None).input(read(KERNEL)).compile().unwrap_err();
    assert_eq!((error.kind(), error.input()), (ErrorKind::MissingLibrary, Some(KERNEL)));
    assert!(error.message().contains("__nv_exp needs libdevice"), "{error}");

    std::fs::write(&cut, &std::fs::read(release.libdevice()).unwrap()[..5000]).unwrap();
    let error = compiler(Some(&cut)).input(read(KERNEL)).compile().unwrap_err();
    assert_explains(&error, "libdevice is cut", "install");
}

#[test]
fn wrong_kinds_and_duplicates_name_their_inputs() {
    let Some(release) = tests::release("13.0") else { return };
    for input in
        [read("twice.ptx"), Input::new("empty", []), Input::new("cut", &b"BC\xc0\xde\x35"[..])]
    {
        assert_eq!(failure(&release, input).kind(), ErrorKind::InvalidInput);
    }
    let newer = failure(&release, read("nvvm/debug.bc"));
    assert_explains(&newer, "LLVM 14 wrote it, and this libNVVM reads LLVM 7", "PTX");
    let twice = [read("nvvm/twice.ll"), Input::new("again", text("nvvm/twice.ll"))];
    let error = compiler(&release).inputs(twice).compile().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DuplicateSymbol);
    assert_eq!(error.message(), "twice is defined in both nvvm/twice.ll and again");
}

#[test]
fn a_success_keeps_its_log() {
    let Some(release) = tests::release("12.9") else { return };
    let atomic = "%local = alloca i32\n%old = atomicrmw add i32* %local, i32 1 seq_cst\nret void";
    let compiler = compiler(&release).input(edited("ret void", atomic));
    let compiler = compiler.cache(&cuda_link::Cache::in_memory());
    for _miss_then_hit in 0..2 {
        assert!(compiler.compile().unwrap().log().contains("atomic on local memory"));
    }
    assert_eq!(compiler.verify().unwrap(), "");
}
