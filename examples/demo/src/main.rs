//! Turns CUDA C++ into a cubin, and runs the result if there is a GPU.

use cuda_link::link::Linker;
use cuda_link::{Arch, Input};
use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = Arch::current();
    let arch = *gpu.as_ref().unwrap_or(&Arch::SM_90);
    let linked = Linker::new(arch)
        .input(Input::cuda_cpp("answer.cu", include_str!("../answer.cu")))
        .instantiate("times<2>")
        .link()?;

    let plan = linked.plan();
    println!("Compiled answer.cu into {} bytes for {arch}", linked.bytes().len());
    println!("  by {} (CUDA {}): {}", plan.backend(), plan.release(), plan.library().display());
    for kernel in linked.kernels() {
        println!("  kernel {} uses {} registers", kernel.name(), kernel.registers());
    }
    if let Err(no_gpu) = gpu {
        println!("The launch was skipped: {}", no_gpu.message());
        return Ok(());
    }

    let context = CudaContext::new(0)?;
    let module = context.load_module(Ptx::from_binary(linked.bytes().into()))?;
    let answer = module.load_function(linked.real_name("times<2>").ok_or("it has no name")?)?;
    let stream = context.default_stream();
    let mut out = stream.alloc_zeros::<u32>(1)?;
    // SAFETY: the kernel takes one pointer and writes one `u32` through it.
    unsafe { stream.launch_builder(&answer).arg(&mut out).launch(LaunchConfig::for_num_elems(1)) }?;
    println!("On the GPU, times<2> gives {}", stream.clone_dtoh(&out)?[0]);
    Ok(())
}
