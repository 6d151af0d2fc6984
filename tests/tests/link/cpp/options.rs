//! What the compiler makes, and that each option takes effect.

use cuda_link::nvrtc::{CppStandard, Emit, Probe};
use cuda_link::{Arch, FastCompile, FloatOptions, Input, InputKind, Version};
use tests::{kernel_shapes, release, some_releases};

use super::{compiler, read, source, text, value};
use crate::support::need;

#[test]
fn each_kind_of_output_has_the_real_names() {
    for release in some_releases() {
        let base = compiler(&release).input(read("scale.cu")).instantiate("scale<half, 4>");
        for (emit, kind) in [
            (Emit::Ptx, InputKind::Ptx),
            (Emit::LtoIr, InputKind::LtoIr),
            (Emit::Cubin, InputKind::Cubin),
            (Emit::OptixIr, InputKind::LtoIr),
        ] {
            let compiled = base.clone().emit(emit).compile().unwrap();
            assert_eq!(compiled.real_name("scale<half,4>"), Some("_Z5scaleI6__halfLi4EEvPT_"));
            assert_eq!(compiled.real_name("scale<half, 5>"), None);
            assert_eq!(compiled.release().without_patch(), release.version);
            assert_eq!(compiled.into_input("result").kind(), kind, "{emit:?}");
        }
    }
}

#[test]
fn each_option_takes_effect() {
    let release = need!(release("13.0"));
    let code = "__device__ float half_of(float x) { return x / 2; }
        __global__ void k(float* v) { v[0] = sinf(v[1]) / v[2] + v[3] * sqrtf(v[4]) + __cplusplus; }";
    let (base, float) =
        (compiler(&release).input(Input::cuda_cpp("k.cu", code)), FloatOptions::new());
    let plain = base.compile().unwrap();
    for (compiler, word) in [
        (base.clone().fast_math(true), "sin.approx"),
        (base.clone().float(float.ftz(true)), "div.rn.ftz"),
        (base.clone().float(float.prec_div(false)), "div.full"),
        (base.clone().float(float.prec_sqrt(false)), "sqrt.approx"),
        (base.clone().float(float.fma(false)), "add.rn.f32"),
        (base.clone().line_info(true), ".loc\t"),
        (base.clone().debug(true), ", debug"),
        (base.clone().relocatable_code(true), "half_of"),
        (base.clone().cpp_standard(CppStandard::Cpp20), "0f48454480"),
        (base.clone().fast_compile(FastCompile::Max), "call.uni"),
    ] {
        assert!(
            text(&compiler.compile().unwrap()).contains(word) && !text(&plain).contains(word),
            "{word}"
        );
    }
    let heavy = compiler(&release).input(read("whole-program/wide_division.cu")).emit(Emit::Cubin);
    let registers =
        |cubin: &[u8]| kernel_shapes(cubin).values().map(|shape| shape.registers).max().unwrap();
    let [free, capped] =
        [heavy.clone(), heavy.max_registers(24)].map(|compiler| compiler.compile().unwrap());
    assert!(registers(free.bytes()) > 24 && registers(capped.bytes()) <= 24);
}

#[test]
fn a_probe_tells_what_a_release_has_and_optional_options_follow_it() {
    for release in some_releases() {
        let probe = Probe::find(&release.toolchain()).unwrap().worker(&tests::worker());
        let is_new = release.version >= Version::new(12, 9);
        assert_eq!(probe.release().unwrap().without_patch(), release.version);
        assert_eq!(
            [probe.supports("-Ofc=min"), probe.supports("-nonsense")],
            [Ok(is_new), Ok(false)]
        );
        assert_eq!(probe.architectures().unwrap().contains(&Arch::SM_120.to_virtual()), is_new);

        let compiler = compiler(&release).input(source("")).option_if_supported("-Ofc=min");
        let compiled = compiler.option_if_supported("-DVALUE=1").compile().unwrap();
        assert_eq!(compiled.left_out().is_empty(), is_new);
        assert_eq!(compiled.options().contains(&"-Ofc=min".into()), is_new);
    }
}

#[test]
fn many_sources_each_get_their_result_in_order() {
    let release = need!(release("13.0"));
    let sources = (1..=6).map(|number| source(&format!("#define VALUE {number}")));
    let compiled = compiler(&release).inputs(sources).compile_each().unwrap();
    assert_eq!(Vec::from_iter(compiled.iter().map(value)), [1, 2, 3, 4, 5, 6]);
}
