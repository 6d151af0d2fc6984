//! Links two PTX modules, and runs the result if there is a GPU.

use cuda_link::link::Linker;
use cuda_link::{Arch, Input};
use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = Arch::current();
    let arch = *gpu.as_ref().unwrap_or(&Arch::SM_90);
    let linked = Linker::new(arch)
        .input(Input::ptx("kernel.ptx", include_str!("../kernel.ptx"))?)
        .input(Input::ptx("twice.ptx", include_str!("../twice.ptx"))?)
        .link()?;

    let plan = linked.plan();
    println!("Linked kernel.ptx and twice.ptx into {} bytes for {arch}", linked.bytes().len());
    println!("  by {} (CUDA {}): {}", plan.backend(), plan.release(), plan.library().display());
    for kernel in linked.kernels() {
        println!("  kernel {} uses {} registers", kernel.name(), kernel.registers());
    }
    if let Err(no_gpu) = gpu {
        println!("The launch was skipped: {}", no_gpu.message());
        return Ok(());
    }

    let context = CudaContext::new(0)?;
    let module = context.load_module(Ptx::from_binary(linked.into_bytes()))?;
    let answer = module.load_function("answer")?;
    let stream = context.default_stream();
    let mut out = stream.alloc_zeros::<u32>(1)?;
    // SAFETY: the kernel takes one pointer and writes one `u32` through it.
    unsafe { stream.launch_builder(&answer).arg(&mut out).launch(LaunchConfig::for_num_elems(1)) }?;
    println!("The GPU says twice(21) = {}", stream.clone_dtoh(&out)?[0]);
    Ok(())
}
