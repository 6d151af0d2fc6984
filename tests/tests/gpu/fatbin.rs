//! The driver takes the right image from our fatbins.

use cuda_link::link::{Compression, Emit, Linker};
use cuda_link::{Arch, Input};
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_NUM_REGS;
use cudarc::nvrtc::Ptx;
use tests::{Conv2d, gpu, launch, workload};

const OLDEST: Arch = Arch::SM_75;

fn fatbin(first: Arch, source: &Input) -> Linker {
    Linker::new(first).emit(Emit::Fatbin).input(source.clone())
}

#[test]
fn the_cubin_runs_where_it_fits_and_the_ptx_where_none_does() {
    let Some(context) = gpu() else { return };
    let code = r#"extern "C" __global__ void arch(unsigned* out) { *out = __CUDA_ARCH__ / 10; }"#;
    let (source, own) = (Input::cuda_cpp("arch.cu", code), Arch::current().unwrap());
    for compression in [Compression::Lz4, Compression::Zstd, Compression::None] {
        let base = fatbin(OLDEST, &source).compression(compression).also_for([OLDEST.to_virtual()]);
        for (linker, expected) in [(base.clone().also_for([own]), own), (base, OLDEST)] {
            let linked = linker.link().unwrap();
            assert_eq!(launch(&context, linked.bytes(), "arch", &[0]), [expected.number()]);
        }
    }
}

#[test]
fn kept_lto_ir_links_again_and_runs() {
    let Some(context) = gpu() else { return };
    let library = Input::cuda_cpp("twice.cu", "__device__ int twice(int x) { return 2 * x; }");
    let with_ir = fatbin(OLDEST, &library).keep_lto_ir(OLDEST).link().unwrap().into_input("kept");
    let code =
        r#"__device__ int twice(int); extern "C" __global__ void k(int* v) { *v = twice(*v); }"#;
    let linker = Linker::new(Arch::current().unwrap()).input(Input::cuda_cpp("k.cu", code));
    assert_eq!(launch(&context, linker.input(with_ir).link().unwrap().bytes(), "k", &[21]), [42]);
}

#[test]
fn candles_convolution_is_right_from_either_image_and_ptx_keeps_its_options() {
    let Some((sources, context)) = workload::candle_sources().zip(gpu()) else { return };
    let source = sources.iter().find(|source| source.name().ends_with("conv.cu")).unwrap();
    let own = Arch::current().unwrap();
    let ptx_alone = fatbin(own.to_virtual(), source);
    let all = fatbin(Arch::SM_80, source).also_for([own, own.to_virtual()]);
    let registers = [all, ptx_alone.clone(), ptx_alone.max_registers(24)].map(|linker| {
        let linked = linker.link().unwrap();
        let mut convolution = Conv2d::new(&context, linked.bytes(), 18);
        convolution.launch(1024).unwrap();
        assert!(convolution.is_right());
        let module = context.load_module(Ptx::from_binary(linked.into_bytes())).unwrap();
        module
            .load_function("conv2d_f32")
            .unwrap()
            .get_attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)
            .unwrap()
    });
    assert!(
        registers[0] == registers[1] && registers[1] > 24 && registers[2] <= 24,
        "{registers:?}"
    );
}
