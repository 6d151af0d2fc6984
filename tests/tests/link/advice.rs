//! Errors whose log tells little. Each test follows the fix.

use std::process::Command;

use cuda_link::link::Linker;
use cuda_link::{Arch, ErrorKind, Input, nvrtc, nvvm};
use tests::{Release, compile_cuda, compile_cuda_file, release, sample};

use crate::support::*;

fn for_arch(release: &Release, arch: &str) -> Linker {
    Linker::new(arch.parse().unwrap()).toolchain(&release.toolchain())
}

#[test]
fn lto_ir_for_one_gpu_alone_names_that_gpu() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let source = scratch.write("k.cu", r#"extern "C" __global__ void k() {}"#);
    let mut nvcc = Command::new(release.file("", "bin/nvcc"));
    nvcc.args(["-fatbin", "-rdc=true", "-gencode=arch=compute_120a,code=lto_120a"]).arg(source);
    assert!(nvcc.arg("-o").arg(scratch.path("k.fatbin")).status().unwrap().success());
    let link = |arch| for_arch(&release, arch).input(Input::read(scratch.path("k.fatbin"))?).link();
    refused(link("sm_120"), ErrorKind::WrongArch, &["LTO-IR for sm_120a", "or link for sm_120a"]);
    assert_eq!(kernel_names(&link("sm_120a").unwrap()), ["k"]);
}

#[test]
fn the_release_that_takes_no_sm_100_cubin_for_sm_103_is_named() {
    let (release, later) = (need!(release("13.0")), need!(release("13.1")));
    let link =
        |release: &Release, cubin: &Input| for_arch(release, "103").input(cubin.clone()).link();
    let [earlier, own] =
        [Arch::SM_100, Arch::SM_103].map(|arch| relocatable(&release, arch, &whole_answer()));
    refused(
        link(&release, &earlier),
        ErrorKind::WrongArch,
        &["compile it for sm_103", "13.1 or later"],
    );
    assert_eq!(kernel_names(&link(&release, &own).unwrap()), ["answer"]);
    assert_eq!(kernel_names(&link(&later, &earlier).unwrap()), ["answer"]);
}

#[test]
fn launch_bounds_that_a_callee_exceeds_give_the_register_count() {
    let compile = |options| {
        ["caller", "callee"]
            .map(|role| compile_cuda_file(&format!("compilers/bounds_{role}.cu"), options))
    };
    let ([Some(caller), Some(callee)], ir) = (compile(&[]), compile(&["-dlto"])) else { return };
    for release in tests::some_releases() {
        // Up to CUDA 12.8 the cause is only on stderr.
        let linker = |release| linker(release).worker(&tests::worker());
        let both = linker(&release).inputs([caller.clone(), callee.clone()]);
        let words = ["bounds_caller.cu", "`k` may use 32", "f(double*)", "set max_registers to 32"];
        refused(both.link(), ErrorKind::Rejected, &words);
        assert!(both.max_registers(32).link().unwrap().kernels()[0].registers() <= 32);

        let compiled = [caller.clone(), relocatable(&release, Arch::SM_90, &callee)];
        let result = linker(&release).inputs(compiled).link();
        refused(result, ErrorKind::Rejected, &["bounds_callee.cu again with max_registers 32"]);
        let with_lto = linker(&release).inputs(ir.iter().flatten().cloned()).link();
        assert_eq!(kernel_names(&with_lto.unwrap()), ["k"]);
    }
}

#[test]
fn a_prototype_without_extern_is_no_second_definition() {
    let linker = linker(&need!(release("13.0")));
    let [caller, callee] =
        ["caller", "callee"].map(|role| sample(&format!("compilers/no_extern_{role}.ptx")));
    for inputs in [[caller.clone(), callee.clone()], [callee.clone(), caller.clone()]] {
        let result = linker.clone().inputs(inputs).link();
        let error = refused(result, ErrorKind::DuplicateSymbol, &["`f` lacks `.extern`"]);
        assert_eq!(error.input(), Some(caller.name()));
    }
    let mended = edited(&caller, ".visible .func", ".extern .func");
    assert_eq!(kernel_names(&linker.inputs([mended, callee]).link().unwrap()), ["k"]);
}

#[test]
fn a_wrong_signature_names_the_caller_and_the_callee_in_every_form() {
    let release = need!(release("13.0"));
    let callee =
        |argument| format!(r#"extern "C" __device__ int twice({argument} x) {{ return x + x; }}"#);
    let cubin = |ptx: &Input| relocatable(&release, Arch::SM_90, ptx);
    let caller = Input::new("caller.ptx", sample("kernel.ptx").bytes());
    for (argument, fits) in [("long long", false), ("int", true)] {
        let ptx = need!(compile_cuda("callee.ptx", &callee(argument), &[]));
        let ir = need!(compile_cuda("callee.ltoir", &callee(argument), &["-dlto"]));
        for inputs in
            [[caller.clone(), ptx.clone()], [cubin(&caller), cubin(&ptx)], [caller.clone(), ir]]
        {
            let linker = linker(&release).inputs(inputs.clone());
            // Of LTO-IR only stderr tells.
            let is_opaque = inputs[1].name().ends_with("ltoir");
            let result = if is_opaque { linker.worker(&tests::worker()) } else { linker }.link();
            if fits {
                assert_eq!(kernel_names(&result.unwrap()), ["answer"]);
                continue;
            }
            let error = refused(result, ErrorKind::Rejected, &["twice"]);
            assert_eq!(error.input(), Some(inputs[0].name()), "{error}");
            assert!(error.message().contains(inputs[1].name()), "{error}");
        }
    }
}

#[test]
fn every_tool_gives_the_new_name_of_sm_101() {
    let (toolchain, old) = (need!(release("13.0")).toolchain(), need!(release("12.9")));
    let with = |arch| {
        let source = Input::cuda_cpp("k.cu", "__global__ void k() {}");
        let ir = nvvm::Compiler::new(arch).input(sample("nvvm/twice.ll"));
        [
            Linker::new(arch).toolchain(&toolchain).input(whole_answer()).link().map(drop),
            nvrtc::Compiler::new(arch).toolchain(&toolchain).input(source).compile().map(drop),
            ir.toolchain(&toolchain).compile().map(drop),
        ]
    };
    for result in with(Arch::SM_101) {
        refused(result, ErrorKind::NotSupported, &["_110, which is what CUDA 13 calls"]);
    }
    assert_eq!(with(Arch::SM_110), [Ok(()), Ok(()), Ok(())]);
    let link = |arch| for_arch(&old, arch).input(whole_answer()).link();
    refused(link("110"), ErrorKind::NotSupported, &["or sm_101"]);
    assert_eq!(kernel_names(&link("101").unwrap()), ["answer"]);
}

#[test]
fn a_grid_sync_on_old_wheels_names_the_wheels_that_have_its_library() {
    let source = r#"
        extern "C" __global__ void k(long long* x) { *x = cudaCGGetIntrinsicHandle(cudaCGScopeGrid); }"#;
    let ptx = need!(compile_cuda("sync.ptx", source, &[]));
    let link = |name| Some(linker(&release(name)?).input(ptx.clone()).link());
    let words =
        ["syncs a grid", "nvidia-cuda-runtime-cu12==12.9.*", "nvidia-nvjitlink-cu12==12.9.*"];
    refused(need!(link("12.8")), ErrorKind::MissingLibrary, &words);
    assert!(kernel_names(&need!(link("12.9")).unwrap()).contains(&"k"));
}

#[test]
fn a_target_may_be_spelt_compute() {
    let release = need!(release("13.0"));
    let ptx = ".version 8.0\n.target compute_90a\n.address_size 64\n.visible .entry k() { ret; }";
    let link = |arch| for_arch(&release, arch).input(Input::new("k.ptx", ptx)).link();
    refused(link("sm_90"), ErrorKind::WrongArch, &["PTX for sm_90a", "or link for sm_90a"]);
    assert_eq!(kernel_names(&link("sm_90a").unwrap()), ["k"]);
}
