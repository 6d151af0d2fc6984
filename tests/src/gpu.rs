//! A real GPU, through cudarc.

use std::sync::Arc;

use cuda_dyn::{Search, catalog};
use cudarc::driver::{CudaContext, DeviceRepr, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

/// Whether there is a driver and a GPU, without initialising the driver in this process.
///
/// If not, the test is skipped, or under `cargo xtask gpu-test` fails.
pub fn has_gpu() -> bool {
    let has_device = cfg!(windows)
        || ["/dev/nvidiactl", "/dev/dxg"].iter().any(|node| std::path::Path::new(node).exists());
    let has_gpu = has_device && Search::new().find(&catalog::DRIVER).is_ok();
    if !has_gpu {
        assert!(std::env::var_os("CUDA_LINK_TEST_GPU").is_none(), "this machine has no GPU");
        crate::skip("this machine has no GPU");
    }
    has_gpu
}

/// The first GPU's primary context, if [`has_gpu`].
pub fn gpu() -> Option<Arc<CudaContext>> {
    has_gpu().then(|| CudaContext::new(0).expect("a context on the first GPU"))
}

/// Runs `kernel(T* values, int count)`, or `kernel(T* values)`, with a thread for each value.
pub fn launch<T: DeviceRepr + Clone + Default + Unpin>(
    context: &Arc<CudaContext>,
    cubin: &[u8],
    kernel: &str,
    values: &[T],
) -> Vec<T> {
    let module = context.load_module(Ptx::from_binary(cubin.into())).expect("a loadable cubin");
    let function = module.load_function(kernel).expect("the kernel");
    let stream = context.default_stream();
    let mut on_device = stream.clone_htod(values).expect("a copy to the GPU");
    let count = u32::try_from(values.len()).expect("a modest count");
    let config = LaunchConfig {
        grid_dim: (count.div_ceil(256), 1, 1),
        block_dim: (count.min(256), 1, 1),
        shared_mem_bytes: 4096,
    };
    // SAFETY: the tests' kernels take these arguments and stay within `count` values.
    unsafe { stream.launch_builder(&function).arg(&mut on_device).arg(&count).launch(config) }
        .expect("a launch");
    stream.clone_dtoh(&on_device).expect("the kernel's result")
}
