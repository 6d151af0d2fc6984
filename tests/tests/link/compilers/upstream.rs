//! PTX, text IR and bitcode from compilers that are built on upstream LLVM.

use cuda_link::nvvm::{Compiler, Emit};
use cuda_link::{Cache, Version};

use super::*;

#[test]
fn every_release_links_their_ptx_and_links_or_explains_their_ir() {
    let of_clang = ["waves.ptx", "waves.ll", "waves.bc"].map(clang::waves);
    let [Some(ptx), Some(text), Some(bitcode)] = of_clang else { return };
    for release in tests::releases() {
        // One process has thread-local keys for only so many copies of libNVVM.
        let linker = linker(&release).worker(&tests::worker());
        let link = |input: &Input| linker.clone().input(input.clone()).link();
        for (input, kernel) in [(&ptx, "waves"), (&case("from_rustc.ptx"), "k")] {
            let linked = link(input).unwrap();
            assert_eq!(kernel_names(&linked), [kernel], "{}", release.name);
            assert_eq!(module_names(&linked), [input.name(), "libdevice"]);
        }
        let sources = [
            (&text, "waves", "clang version 19"),
            (&bitcode, "waves", "LLVM 19 wrote it"),
            (&case("from_rustc.ll"), "k", "rustc version 1.97"),
        ];
        for (input, kernel, writer) in sources {
            if release.version < Version::new(13, 5) {
                let words = [input.name(), writer, "reads LLVM 7 for compute_90", "emit PTX"];
                refused(link(input), ErrorKind::Rejected, &words);
                continue;
            }
            let linked = link(input).unwrap();
            assert_eq!(kernel_names(&linked), [kernel]);
            let [first, second] = linked.plan().adaptations() else { panic!("{linked:?}") };
            assert!(first.starts_with(input.name()) && first.contains("version"), "{first}");
            assert!(first.contains("data layout") && second.contains("newest NVVM"));
        }
    }
}

#[test]
fn a_newer_gpu_takes_their_ir_from_the_first_release_that_has_it() {
    let [Some(text), Some(bitcode)] = ["waves.ll", "waves.bc"].map(clang::waves) else { return };
    let (old, new) = (need!(release("12.8")), need!(release("13.0")));
    let link = |release: &tests::Release, input: Input| {
        Linker::new(Arch::SM_120).toolchain(&release.toolchain()).input(input).link()
    };
    let [from_text, from_bitcode] = [text, bitcode].map(|input| link(&old, input).unwrap());
    assert_eq!(tests::kernel_shapes(from_text.bytes()), tests::kernel_shapes(from_bitcode.bytes()));
    assert!(symbols(&from_bitcode).contains(&"bias".into()));
    assert_eq!(from_text.plan().adaptations().len(), 1);

    let words =
        ["from_rustc.ll:7:", "rustc version", "reads LLVM 19 for compute_120", "newer CUDA"];
    refused(link(&old, case("from_rustc.ll")), ErrorKind::Rejected, &words);
    assert_eq!(kernel_names(&link(&new, case("from_rustc.ll")).unwrap()), ["k"]);
}

#[test]
fn lto_takes_both_dialects_together_without_being_told() {
    let (release, bitcode) = (need!(release("13.5")), need!(clang::waves("waves.bc")));
    let compiler = Compiler::new(Arch::SM_90).toolchain(&release.toolchain()).emit(Emit::LtoIr);
    let compiler = compiler.input(case("from_rustc.ll"));
    assert_eq!(compiler.verify().unwrap(), "");
    let compiled = compiler.compile().unwrap();
    assert!(compiled.options().contains(&"-nvvm-latest".into()));
    let inputs = [compiled.into_input("k.ltoir"), bitcode, sample("unpinned-kernel.ll")];
    let linker = linker(&release).inputs(inputs);
    let linked = linker.link().unwrap();
    assert_eq!((kernel_names(&linked), linked.plan().is_lto()), (vec!["grow", "k", "waves"], true));
    assert!(symbols(&linked).contains(&"bias".into()));
    assert_eq!(kernel_names(&linker.program().unwrap().kernel("k").unwrap()), ["k"]);
}

#[test]
fn adapting_keeps_the_lines_and_a_hit_tells_of_it_under_todays_name() {
    let release = need!(release("13.5"));
    let wrong = edited(&case("from_rustc.ll"), "store float", "stor float");
    let error = refused(linker(&release).input(wrong).link(), ErrorKind::Rejected, &[]);
    assert_eq!((error.line(), error.column()), (Some(11), Some(3)));

    let linker = linker(&release).cache(&Cache::in_memory());
    for (name, is_cached) in [("first.ll", false), ("second.ll", true)] {
        let input = Input::new(name, case("from_rustc.ll").bytes());
        let linked = linker.clone().input(input).link().unwrap();
        assert_eq!(linked.is_cached(), is_cached);
        assert!(linked.plan().adaptations()[0].starts_with(name), "{linked:?}");
    }
}

#[test]
fn late_target_lines_are_moved() {
    let linker = Linker::new(Arch::SM_120).toolchain(&need!(release("12.9")).toolchain());
    let linked = linker.input(case("late_target.ll")).link().unwrap();
    assert_eq!(linked.plan().adaptations(), ["late_target.ll: moved its target lines to the top"]);
}

#[test]
fn what_only_the_verifier_refuses_links_without_it() {
    let (release, aligned) = (need!(release("13.0")), case("align.ll"));
    let atomic = "{ %x = load atomic i32, i32* %p acquire, align 4 store i32 %x, i32* null";
    let cases = [
        (aligned.clone(), Arch::SM_90, "`align`"),
        (edited(&aligned, "align 2", "uwtable"), Arch::SM_90, "`uwtable`"),
        (edited(&aligned, "align 2 {", atomic), Arch::SM_120, "atomic loads"),
    ];
    for (input, arch, what) in cases {
        let linker = Linker::new(arch).toolchain(&release.toolchain()).input(input);
        refused(linker.link(), ErrorKind::Rejected, &["verifier refuses", what, "--no-verify"]);
        assert_eq!(kernel_names(&linker.verify_first(false).link().unwrap()), ["k"]);
    }
    let idle = linker(&release).input(whole_answer()).verify_first(false).link();
    refused(idle, ErrorKind::InvalidArgument, &["verify_first", "no input is NVVM IR"]);
}

#[test]
fn the_command_has_the_flags_and_tells_what_it_adapted() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let mut command = tests::command();
    command.env("CUDA_DYN_ROOT", &release.root).args([
        "link",
        "--arch=90",
        "--no-verify",
        "--library",
    ]);
    command.args(
        ["compilers/tally.bc", "compilers/align.ll", "compilers/sines.ll", "kernel.ptx"]
            .map(tests::input),
    );
    let (report, _) = json(command.arg("-o").arg(scratch.path("out")));
    assert_eq!(report["kernels"].as_array().map(Vec::len), Some(3), "{report}");
    assert!(report["adaptations"][0].as_str().unwrap().contains("sines.ll: added !nvvmir.version"));
}

/// LLVM 7 would read past the record, and now and then end the process.
#[test]
fn bitcode_with_newer_attributes_never_reaches_the_older_reader() {
    let (release, bitcode) = (need!(release("13.0")), need!(clang::waves("waves.bc")));
    let error = linker(&release).input(bitcode).link().unwrap_err();
    assert!(error.log().contains("not tried") && !error.log().contains("Reader:"), "{error}");
}
