//! The example, as far as it goes without a GPU.

use std::process::Output;

use cuda_link::nvvm::{Compiler, Emit};
use cuda_link::{Arch, Input};
use tests::Release;

fn jit(release: &Release, expression: &str) -> Output {
    let mut command = tests::clean_command(env!("CARGO_BIN_EXE_jit").as_ref());
    command.env("CUDA_DYN_ROOT", &release.root).env("CUDA_VISIBLE_DEVICES", "");
    command.arg(expression).output().unwrap()
}

#[test]
fn without_a_gpu_it_links_and_says_that_it_skipped_the_launch() {
    for release in tests::releases() {
        let output = jit(&release, "-(x - 1.5) / 2 + sqrt(exp(x))");
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{}: {output:?}", release.name);
        assert!(text.contains("linked map for sm_90") && text.contains("skipped"), "{text}");
    }
}

#[test]
fn a_wrong_expression_is_an_error() {
    let Some(release) = tests::release("13.0") else { return };
    for (expression, expected) in [("(x", "`)`"), ("x x", "an operator"), ("tan(x)", "a number")] {
        let output = jit(&release, expression);
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains(expected), "{output:?}");
    }
}

#[test]
fn the_prebuilt_kernel_is_its_source() {
    let Some(release) = tests::release("12.0") else { return };
    let source = Input::new("kernel.ll", *include_bytes!("../kernel.ll"));
    let compiler = Compiler::new(Arch::SM_75).toolchain(&release.toolchain()).emit(Emit::LtoIr);
    let compiled = compiler.input(source).compile().unwrap();
    assert!(compiled.bytes() == include_bytes!("../kernel.ltoir"), "see kernel.ll to rebuild it");
}
