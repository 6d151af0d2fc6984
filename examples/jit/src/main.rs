//! A small JIT: an expression in `x` becomes NVVM IR, is linked by LTO into a prebuilt kernel, and
//! is launched with cudarc.
//!
//! ```text
//! cargo run -p jit -- "exp(-x) * sin(3 * x) + 1"
//! ```

mod expression;

use std::error::Error;

use cuda_link::link::Linker;
use cuda_link::{Arch, Input, Worker};
use cudarc::driver::{CudaContext, DriverError, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

/// `map(double* values, unsigned count)`, which calls `expression`.
const KERNEL: &[u8] = include_bytes!("../kernel.ltoir");
const POINTS: [f64; 5] = [0.0, 0.5, 1.0, 1.5, 2.0];

fn main() -> Result<(), Box<dyn Error>> {
    Worker::hook();
    let source = std::env::args().nth(1).unwrap_or("exp(-x) * sin(3 * x) + 1".into());
    let ir = expression::to_ir(&source)?;

    // Asked first, because cudarc panics where there is no driver.
    let gpu = Arch::current();
    let arch = gpu.clone().unwrap_or(Arch::SM_90);
    let linked = Linker::new(arch)
        .input(Input::new("kernel", KERNEL))
        .input(Input::new("expression", ir))
        .worker(&Worker::current_exe()?)
        .link()?;
    for kernel in linked.kernels() {
        println!("linked {} for {arch}, with {} registers", kernel.name(), kernel.registers());
    }

    if let Err(why) = gpu {
        println!("the launch was skipped: {}", why.message());
        return Ok(());
    }
    for (x, y) in POINTS.iter().zip(launch(linked.into_bytes())?) {
        println!("f({x}) = {y}");
    }
    Ok(())
}

fn launch(cubin: Vec<u8>) -> Result<Vec<f64>, DriverError> {
    let context = CudaContext::new(0)?;
    let map = context.load_module(Ptx::from_binary(cubin))?.load_function("map")?;
    let stream = context.default_stream();
    let (mut values, count) = (stream.clone_htod(&POINTS)?, POINTS.len() as u32);
    let config = LaunchConfig { block_dim: (count, 1, 1), ..LaunchConfig::for_num_elems(count) };
    // SAFETY: the kernel takes these arguments, and stays within `count` values.
    unsafe { stream.launch_builder(&map).arg(&mut values).arg(&count).launch(config) }?;
    stream.clone_dtoh(&values)
}
