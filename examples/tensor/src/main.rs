//! A small tensor JIT. An expression becomes one fused C++ template, which is instantiated for each
//! type of element when that is first needed. A second run takes every kernel from the cache.
//!
//! ```text
//! cargo run -p tensor
//! ```

mod expression;

use std::error::Error;
use std::fmt::Debug;

use cuda_link::link::{Linker, Program};
use cuda_link::{Arch, Cache, Input, Worker};
use cudarc::driver::{CudaContext, DeviceRepr, LaunchConfig, PushKernelArg, ValidAsZeroBits};
use cudarc::nvrtc::Ptx;

use crate::expression::Expression;

const COUNT: usize = 4;

fn main() -> Result<(), Box<dyn Error>> {
    Worker::hook();
    let [x, weight, bias] = [0, 1, 2].map(Expression::input);
    let layer = (x * weight + bias).relu();

    // Asked first, because cudarc panics where there is no driver.
    let gpu = Arch::current();
    let program = Linker::new(gpu.clone().unwrap_or(Arch::SM_90))
        .input(Input::cuda_cpp("layer.cu", layer.to_source()))
        .header("ops.cuh", include_str!("../ops.cuh"))
        .worker(&Worker::current_exe()?)
        .cache(&Cache::user())
        .program()?;

    let inputs = [[-1, 0, 1, 2], [2, 3, 4, 5], [1, -1, -2, -3_i16]];
    run(&program, "float", inputs.map(|row| row.map(f32::from)), gpu.is_ok())?;
    run(&program, "int16_t", inputs, gpu.is_ok())
}

/// `element` is what C++ calls `T`.
fn run<T: DeviceRepr + ValidAsZeroBits + Clone + Default + Debug + Unpin>(
    program: &Program,
    element: &str,
    inputs: [[T; COUNT]; 3],
    has_gpu: bool,
) -> Result<(), Box<dyn Error>> {
    let instance = format!("fused<{element}>");
    let linked = program.instantiate(&instance)?;
    let name = linked.real_name(&instance).ok_or("the instance has no name")?;
    println!("{instance} is {name}{}", if linked.is_cached() { ", from the cache" } else { "" });
    if !has_gpu {
        println!("the launch was skipped: there is no GPU");
        return Ok(());
    }

    let context = CudaContext::new(0)?;
    let kernel =
        context.load_module(Ptx::from_binary(linked.bytes().into()))?.load_function(name)?;
    let (stream, count) = (context.default_stream(), COUNT as u32);
    let (inputs, mut out) =
        (stream.clone_htod(inputs.as_flattened())?, stream.alloc_zeros::<T>(COUNT)?);
    let mut launch = stream.launch_builder(&kernel);
    launch.arg(&inputs).arg(&mut out).arg(&count);
    // SAFETY: the kernel takes these arguments, reads three rows of `count` values and writes one.
    unsafe { launch.launch(LaunchConfig::for_num_elems(count)) }?;
    println!("relu(x * weight + bias) = {:?}", stream.clone_dtoh(&out)?);
    Ok(())
}
