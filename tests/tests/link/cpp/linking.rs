//! Source in, cubin out.

use cuda_link::link::{Compilation, Emit};
use cuda_link::nvrtc::{Compiler, CppStandard, Emit as Compile};
use cuda_link::{Arch, ErrorKind, FloatOptions, Input};
use tests::{kernel_shapes, release, some_releases, workload};

use super::{compiler, linker, read, text};
use crate::support::{assert_shapes_of, kernel_names, need, refused};

#[test]
fn a_source_gets_the_kernels_of_nvrtcs_own_cubin_by_each_route() {
    let code = "#ifdef __CUDACC_RDC__\n#error a lone source is a whole program\n#endif
        __global__ void k(float* v) { v[0] = sinf(v[1]) / v[2] + sqrtf(v[4]); }";
    let source = Input::cuda_cpp("k.cu", code);
    for release in ["12.0", "12.1", "12.4", "13.5"].into_iter().filter_map(release) {
        for fast in [false, true] {
            let plain =
                compiler(&release).input(source.clone()).fast_math(fast).emit(Compile::Cubin);
            let base = linker(&release).input(source.clone()).fast_math(fast);
            for (linker, is_lto) in
                [(base.clone(), release.name != "12.1"), (base.lto(false), false)]
            {
                let linked = linker.link().unwrap();
                assert_eq!((linked.plan().is_lto(), linked.warnings()), (is_lto, &[][..]));
                assert_shapes_of(plain.compile().unwrap().bytes(), &linked);
            }
        }
    }
}

#[test]
fn no_kernel_of_candles_has_more_registers_than_in_nvrtcs_own_cubin() {
    let sources = need!(workload::candle_sources());
    for release in ["12.9", "13.0"].into_iter().filter_map(release) {
        for source in sources.iter().filter(|source| {
            ["affine.cu", "fill.cu"].iter().any(|end| source.name().ends_with(end))
        }) {
            let plain =
                compiler(&release).input(source.clone()).emit(Compile::Cubin).compile().unwrap();
            let ours =
                kernel_shapes(linker(&release).input(source.clone()).link().unwrap().bytes());
            for (name, shape) in kernel_shapes(plain.bytes()) {
                assert!(ours[&name].registers <= shape.registers, "{name} with {}", release.name);
            }
        }
    }
}

#[test]
fn sources_link_with_each_other_and_with_every_other_kind() {
    let twice =
        Input::cuda_cpp("twice.cu", "extern \"C\" __device__ int twice(int x) { return 2 * x; }");
    let kernel = "extern \"C\" __device__ int twice(int);
        extern \"C\" __global__ void answer(int* out) { *out = twice(21); }";
    let kernel = Input::cuda_cpp("kernel.cu", kernel);
    let ([kernel_ptx, twice_ptx], [_, twice_ir]) =
        (tests::answer_ptx(), need!(tests::answer_lto_ir()));
    for release in some_releases() {
        let compiled =
            linker(&release).input(twice.clone()).emit(Emit::Relocatable).link().unwrap();
        for (inputs, compilation) in [
            ([kernel.clone(), twice.clone()], Compilation::Lto),
            ([kernel.clone(), twice_ir.clone()], Compilation::Lto),
            ([kernel.clone(), twice_ptx.clone()], Compilation::Relocatable),
            ([twice.clone(), kernel_ptx.clone()], Compilation::Relocatable),
            ([kernel.clone(), compiled.into_input("twice.cubin")], Compilation::Relocatable),
        ] {
            let linked = linker(&release).inputs(inputs).link().unwrap();
            assert_eq!(kernel_names(&linked), ["answer"]);
            assert_eq!(linked.plan().modules()[0].compilation(), compilation);
        }
        let with_ir = linker(&release).inputs([read("scale.cu"), read("unpinned-kernel.ll")]);
        assert_eq!(kernel_names(&with_ir.link().unwrap()), ["answer", "grow"]);
        let result = linker(&release).input(kernel.clone()).link();
        assert!(result.unwrap_err().to_string().contains("twice"));
    }
}

#[test]
fn a_kernel_that_launches_another_compiles_unchanged() {
    let code = "extern \"C\" __global__ void child(int* out) { *out = 1; }
        extern \"C\" __global__ void parent(int* out) { child<<<1, 1>>>(out); }";
    for release in ["13.0", "13.5"].into_iter().filter_map(release) {
        let linked = linker(&release).input(Input::cuda_cpp("k.cu", code)).link().unwrap();
        assert!(["child", "parent"].iter().all(|name| kernel_names(&linked).contains(name)));
    }
}

#[test]
fn a_program_instantiates_more_later_and_each_expression_goes_to_its_source() {
    let release = need!(release("13.0"));
    let other =
        Input::cuda_cpp("other.cu", "template <int N> __global__ void fill(int* p) { *p = N; }");
    let base = linker(&release).inputs([read("scale.cu"), other]);
    let program = base.instantiate("fill<1>").instantiate("scale<int, 2>").program().unwrap();
    assert_eq!(program.kernel_names().count(), 3);
    assert_eq!(kernel_names(&program.kernel("fill<1>").unwrap()), ["_Z4fillILi1EEvPi"]);
    for is_cached in [false, true] {
        let later = program.instantiate("scale<half, 8>").unwrap();
        assert_eq!(kernel_names(&later), [later.real_name("scale<half, 8>").unwrap()]);
        assert_eq!(later.is_cached(), is_cached);
    }
    let error = refused(program.instantiate("fill<float>"), ErrorKind::Rejected, &["fill"]);
    assert_eq!(error.input(), Some("fill<float>"));

    let sources = [("a.cu", "// fill is elsewhere"), ("b.cu", "#include <fill.h>")];
    let base = linker(&release).inputs(sources.map(|(name, text)| Input::cuda_cpp(name, text)));
    let base = base.header("fill.h", "template <int N> __global__ void fill() {}");
    assert_eq!(kernel_names(&base.instantiate("fill<1>").link().unwrap()), ["_Z4fillILi1EEvv"]);
}

#[test]
fn nvrtcs_warnings_are_the_links() {
    let release = need!(release("13.0"));
    let source = Input::cuda_cpp("k.cu", "__global__ void k() {\n int idle; }");
    let linked = linker(&release).input(source).link().unwrap();
    assert_eq!(linked.warnings(), ["k.cu(2): variable \"idle\" was declared but never referenced"]);
}

#[test]
fn an_option_that_lto_would_lose_takes_the_plain_route() {
    let release = need!(release("13.0"));
    let code = "extern \"C\" __global__ void k(float* a, const float* b) { a[0] = *b; a[1] = *b; }";
    let source = Input::cuda_cpp("k.cu", code);
    let code_of = |cubin: &[u8]| tests::kernel_images(cubin).remove("k").unwrap().code;
    let plain = compiler(&release).input(source.clone()).emit(Compile::Cubin);
    let restricted = code_of(plain.clone().raw_option("-restrict").compile().unwrap().bytes());
    assert!(restricted != code_of(plain.compile().unwrap().bytes()));

    let base = linker(&release).input(source).nvrtc_option("-restrict");
    let flushing = base.clone().float(FloatOptions::new().ftz(true));
    let beside_lto_ir = base.clone().inputs(need!(tests::answer_lto_ir()));
    for linker in [base.clone(), flushing, beside_lto_ir] {
        assert!(code_of(linker.link().unwrap().bytes()) == restricted, "{linker:?}");
    }
    for (linker, fix) in [
        (base.clone().lto(true), "leave lto unset"),
        (base.clone().emit(Emit::Ptx), "`cuda-link compile`"),
        (base.clone().emit(Emit::LtoIr), "keep no LTO-IR"),
        (base.clone().remove_unused_variables(true), "leave out remove_unused_variables"),
    ] {
        refused(linker.link(), ErrorKind::InvalidArgument, &["-restrict", fix]);
    }
    refused(base.raw_option("-rubbish").link(), ErrorKind::InvalidArgument, &["-rubbish"]);
}

#[test]
fn a_tile_kernel_is_never_dropped() {
    let release = need!(release("13.5"));
    let plain = "extern \"C\" __global__ void plain(int* out) { *out = 1; }";
    let both =
        format!("{plain} extern \"C\" __tile_global__ void tile(float* out) {{ *out = 1; }}");
    let link = |code: &str, option: &str| {
        let linker = linker(&release).input(Input::cuda_cpp("k.cu", code));
        linker.cpp_standard(CppStandard::Cpp20).nvrtc_option(option).link()
    };
    refused(link(&both, "-enable-tile"), ErrorKind::NotSupported, &["__tile_global__"]);
    for (code, option) in [(plain, "-enable-tile"), (&both, "-simt-only")] {
        assert_eq!(kernel_names(&link(code, option).unwrap()), ["plain"]);
    }
    let compiler = compiler(&release).input(Input::cuda_cpp("k.cu", &both));
    let compiler = compiler.cpp_standard(CppStandard::Cpp20).raw_option("-enable-tile");
    for emit in [Compile::Ptx, Compile::Cubin] {
        refused(
            compiler.clone().emit(emit).compile(),
            ErrorKind::NotSupported,
            &["__tile_global__"],
        );
    }
}

#[test]
fn restrict_does_not_stay_on_for_later_compiles() {
    // Each copy of NVRTC takes thread-local keys, of which the other tests leave few.
    if !tests::in_own_process(|_| {}) {
        return;
    }
    let code = "extern \"C\" __global__ void k(float* a, const float* b) { a[0] = *b; a[1] = *b; }";
    for (release, arch) in [("12.0", Arch::SM_90), ("13.0", Arch::SM_90), ("13.5", Arch::SM_100)] {
        let toolchain = need!(tests::release(release)).toolchain();
        let here = Compiler::new(arch).toolchain(&toolchain).input(Input::cuda_cpp("k.cu", code));
        for plain in [here.clone(), here.worker(&tests::worker())] {
            let turns = [plain.clone().raw_option("-restrict"), plain];
            let is_restricted = turns.map(|turn| text(&turn.compile().unwrap()).contains(".nc."));
            assert_eq!(is_restricted, [true, false], "{release}");
        }
    }
}
