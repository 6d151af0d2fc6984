//! Float options belong to the module that they were given for. NVRTC's own cubins are the judge.

use std::process::Command;

use cuda_link::link::{Emit, Linker};
use cuda_link::{Arch, ErrorKind, FloatOptions, Input, nvrtc, nvvm};
use tests::{Release, kernel_images, release};

use crate::support::{Scratch, need, refused};

const UNFUSED: FloatOptions = FloatOptions::new().fma(false);

/// A kernel that each float option changes. Only `ptxas` can fuse its two lines of assembly.
fn source(name: &str) -> Input {
    let text = format!(
        r#"extern "C" __global__ void {name}(float* v) {{
            v[0] = v[1] * v[2] + v[3];
            v[4] = v[5] / v[6];
            v[7] = sqrtf(v[8]);
            asm("{{ .reg .f32 p; mul.f32 p, %0, %0; add.f32 %0, p, %1; }}" : "+f"(v[9]) : "f"(v[10]));
        }}"#
    );
    Input::cuda_cpp(format!("{name}.cu"), text)
}

/// The object of `nvcc -dc` for the kernel `name`.
fn object(release: &Release, name: &str, flags: &str) -> Input {
    let (scratch, mut nvcc) = (Scratch::new(), Command::new(release.file("", "bin/nvcc")));
    nvcc.arg(scratch.save(&source(name))).args(flags.split(' ')).args(["-dc", "-o"]);
    let done = nvcc.arg(scratch.path("object")).output().unwrap();
    assert!(done.status.success(), "{done:?}");
    Input::new(format!("{name}.o"), std::fs::read(scratch.path("object")).unwrap())
}

fn linker(release: &Release) -> Linker {
    crate::support::linker(release).worker(&tests::worker())
}

fn compiler(release: &Release, name: &str) -> nvrtc::Compiler {
    nvrtc::Compiler::new(Arch::SM_90)
        .toolchain(&release.toolchain())
        .worker(&tests::worker())
        .input(source(name))
}

fn lto_ir(compiler: nvrtc::Compiler, name: &str) -> Input {
    compiler.emit(nvrtc::Emit::LtoIr).compile().unwrap().into_input(name)
}

/// The machine code of the kernel `name`, linked.
fn code(linker: &Linker, name: &str) -> Vec<u8> {
    kernel_images(linker.link().unwrap().bytes()).remove(name).unwrap().code
}

/// The machine code that NVRTC gives the kernel with one flag: as a whole program, and as the
/// relocatable code that LTO makes beside PTX.
struct Plain([Vec<u8>; 2]);

fn plain(release: &Release, flag: &str) -> Plain {
    let compiler = compiler(release, "k").raw_option(flag).emit(nvrtc::Emit::Cubin);
    let whole = kernel_images(compiler.compile().unwrap().bytes()).remove("k").unwrap().code;
    let relocatable = compiler.relocatable_code(true).compile().unwrap().into_input("k");
    Plain([whole, code(&linker(release).input(relocatable), "k")])
}

impl PartialEq<Plain> for Vec<u8> {
    fn eq(&self, plain: &Plain) -> bool {
        plain.0.contains(self)
    }
}

#[test]
fn an_object_keeps_its_options_alone_and_beside_others() {
    let release = need!(release("13.0"));
    let [usual, unfused, fast] =
        ["-fmad=true", "-fmad=false", "-use_fast_math"].map(|flag| plain(&release, flag));
    assert!(usual.0.iter().all(|code| *code != unfused && *code != fast));
    let a = object(&release, "a", "-arch=sm_90 -dlto -fmad=false");
    let b = object(&release, "b", "-arch=sm_90 -dlto");
    let only_ir = object(&release, "c", "-gencode=arch=compute_90,code=lto_90 -use_fast_math");
    let link =
        |inputs: &[&Input]| linker(&release).inputs(inputs.iter().map(|&input| input.clone()));

    for lto in [true, false] {
        assert!(code(&link(&[&a]).lto(lto), "a") == unfused, "lto: {lto}");
        for both in [link(&[&a, &b]).lto(lto), link(&[&b, &a]).lto(lto)] {
            assert!(code(&both, "a") == unfused && code(&both, "b") == usual, "lto: {lto}");
        }
    }
    let warnings = link(&[&a, &b]).lto(true).link().unwrap().warnings().join("\n");
    assert!(warnings.contains("b.o is linked without LTO"), "{warnings}");
    let mixed = link(&[&a, &only_ir]);
    assert!(code(&mixed, "a") == unfused && code(&mixed, "c") == fast);

    // As relocatable code, which nvJitLink would compile with one option for all.
    let relocatable = link(&[&a, &b]).relocatable_code(true);
    assert!(code(&relocatable, "a") == unfused && code(&relocatable, "b") == usual);

    let invalid = ErrorKind::InvalidArgument;
    refused(link(&[&a, &b]).child_processes(false).link(), invalid, &["a.o", "fma", "ptxas"]);
    refused(link(&[&a, &b]).emit(Emit::Ptx).link(), invalid, &["a.o has -fma=0", "b.o"]);
    refused(link(&[&a]).float(FloatOptions::fast()).lto(true).link(), invalid, &["a.o", "undo"]);

    // `fast_math` is for the C++ sources.
    let beside = link(&[&b, &source("k")]).fast_math(true);
    for beside in [beside.clone(), beside.lto(true)] {
        assert!(code(&beside, "b") == usual && code(&beside, "k") == fast);
    }
}

#[test]
fn lto_ir_takes_its_options_to_a_later_link() {
    for release in ["12.0", "13.5"].into_iter().filter_map(release) {
        let compiler = || compiler(&release, "k");
        for (compiler, flag) in [
            (compiler().float(UNFUSED), "-fmad=false"),
            (compiler().raw_option("--ftz=true"), "-ftz=true"),
            (compiler().fast_math(true), "-use_fast_math"),
        ] {
            let later = linker(&release).input(lto_ir(compiler, "k"));
            assert!(code(&later, "k") == plain(&release, flag), "{flag} on {}", release.name);
        }
    }
}

#[test]
fn each_output_with_lto_ir_takes_them_along() {
    let release = need!(release("13.5"));
    let (base, unfused) = (linker(&release).float(UNFUSED), plain(&release, "-fmad=false"));
    let (one, two) = (base.clone().input(source("k")), base.inputs(["k", "l"].map(source)));
    for first in [
        one.clone().emit(Emit::LtoIr),
        two.emit(Emit::LtoIr),
        one.emit(Emit::Fatbin).keep_lto_ir(Arch::SM_90),
    ] {
        let later = linker(&release).input(first.link().unwrap().into_input("first"));
        assert!(code(&later, "k") == unfused, "{first:?}");
    }

    let from_ir = nvvm::Compiler::new(Arch::SM_90)
        .toolchain(&release.toolchain())
        .worker(&tests::worker())
        .float(UNFUSED);
    let from_ir = from_ir.input(tests::sample("options/kernels.ll")).emit(nvvm::Emit::LtoIr);
    let later = linker(&release).input(from_ir.compile().unwrap().into_input("ir"));
    let ptx = String::from_utf8(later.emit(Emit::Ptx).link().unwrap().into_bytes()).unwrap();
    assert!(ptx.contains("mul.rn.f32") && !ptx.contains("fma."), "{ptx}");
}

#[test]
fn fast_math_leaves_the_other_inputs_exact() {
    let release = need!(release("13.0"));
    let [usual, fast] = ["-fmad=true", "-use_fast_math"].map(|flag| plain(&release, flag));
    let base = linker(&release).input(source("k")).fast_math(true);
    let exact = lto_ir(compiler(&release, "exact"), "exact");
    let beside = base.clone().input(exact.clone());
    assert!(code(&beside, "exact") == usual && code(&beside, "k") == fast);

    let ir = tests::sample("options/kernels.ll");
    let alone = linker(&release).input(ir.clone()).lto(false);
    assert!(code(&base.input(ir), "first") == code(&alone, "first"));

    let approximate = lto_ir(compiler(&release, "k").fast_math(true), "approximate");
    let result = linker(&release).inputs([exact, approximate]).link();
    refused(
        result,
        ErrorKind::InvalidArgument,
        &["approximate has -ftz=1", "exact has the default"],
    );
}

#[test]
fn lto_ir_with_no_note_takes_fast_options_from_the_link() {
    let release = need!(release("13.0"));
    let mut bytes = lto_ir(compiler(&release, "k").fast_math(true), "k").bytes().to_vec();
    // Without its mark the note is not found, as in LTO-IR that NVRTC gave to another program.
    let mark = bytes.windows(10).position(|window| window == b"cuda-link:").unwrap();
    bytes[mark] = 0;
    let fast = linker(&release).float(FloatOptions::fast());
    let bare = fast.clone().input(Input::new("bare", bytes));
    assert!(code(&bare, "k") == plain(&release, "-use_fast_math"));

    let exact = fast.clone().input(lto_ir(compiler(&release, "k"), "exact"));
    assert!(exact.link().unwrap().warnings().concat().contains("prec_sqrt"));
    let noted = compiler(&release, "k").float(FloatOptions::new().ftz(true));
    refused(fast.input(lto_ir(noted, "noted")).link(), ErrorKind::InvalidArgument, &["prec_sqrt"]);
}

#[test]
fn a_source_that_loses_lto_to_its_float_options_is_told_the_way_out() {
    let release = need!(release("13.0"));
    let words = [
        "k.cu has -ftz=1",
        "float(FloatOptions::fast())",
        "--ftz=true --prec-div=false --prec-sqrt=false",
    ];
    for other in [lto_ir(compiler(&release, "exact"), "exact"), tests::sample("options/kernels.ll")]
    {
        let cubin = linker(&release).inputs([source("k"), other]).fast_math(true);
        let warnings = cubin.link().unwrap().warnings().concat();
        assert!(warnings.contains("k.cu is linked without LTO"), "{warnings}");
        assert!(words.iter().all(|word| warnings.contains(word)), "{warnings}");

        let fatbin = cubin.clone().emit(Emit::Fatbin).also_for([Arch::SM_90.to_virtual()]);
        let ptx = cubin.clone().emit(Emit::Ptx);
        refused(fatbin.link(), ErrorKind::NotSupported, &words);
        refused(ptx.link(), ErrorKind::InvalidArgument, &words);
        for linker in [cubin, fatbin, ptx] {
            let warnings = linker.float(FloatOptions::fast()).link().unwrap().warnings().concat();
            assert!(!warnings.contains("without LTO"), "{warnings}");
        }
    }
}
