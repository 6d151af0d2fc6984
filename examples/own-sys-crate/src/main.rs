//! How a crate describes a CUDA library of its own to cuda-dyn, with a little of nvFatbin as the
//! example. It gets the same search as those in the catalog, `CUDA_DYN_NVFATBIN` included.

use std::ffi::{c_int, c_uint};

use cuda_dyn::Component;

// SAFETY: libraries of these names are NVIDIA's, and sound to load and unload.
const NVFATBIN: Component =
    unsafe { Component::library("nvfatbin", &["libnvfatbin.so.*"], &["nvfatbin_*_0.dll"]) }
        .with_wheel("nvidia-nvfatbin", "nvfatbin")
        .with_export_prefixes(&["nvFatbin"]);

cuda_dyn::table! {
    struct NvFatbin;
    shared = &NVFATBIN;
    fn nvFatbinVersion(major: *mut c_uint, minor: *mut c_uint) -> c_int;
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let version = NvFatbin::shared()?.nvFatbinVersion().ok_or("it has no nvFatbinVersion")?;
    let (mut major, mut minor) = (0, 0);
    // SAFETY: it writes two integers.
    match unsafe { version.call(&mut major, &mut minor) } {
        0 => println!("nvFatbin {major}.{minor}"),
        code => return Err(format!("nvFatbinVersion gave {code}").into()),
    }
    Ok(())
}
