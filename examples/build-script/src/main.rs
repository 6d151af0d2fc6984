//! Embeds the fatbins that `build.rs` made. At run time it needs no part of CUDA but the driver.

#[cfg(has_kernels)]
mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

#[cfg(has_kernels)]
fn main() {
    // With cudarc: `context.load_module(Ptx::from_binary(kernels::SCALE.fatbin.into()))`.
    for module in kernels::ALL {
        println!("{} has {:?} in {} bytes", module.name, module.kernels, module.fatbin.len());
    }
}

#[cfg(not(has_kernels))]
fn main() {
    println!("Built without GPU code");
}
