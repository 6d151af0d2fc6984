//! Links the PTX in `kernels/` into a cubin that the program embeds.

use std::path::PathBuf;

use cuda_link::link::Linker;
use cuda_link::{Arch, ErrorKind, Input};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rerun-if-env-changed=CUDA_DYN_ROOT");
    let cubin = PathBuf::from(std::env::var("OUT_DIR")?).join("kernels.cubin");
    let linker = Linker::new(Arch::SM_90)
        .input(Input::read("kernels/scale.ptx")?)
        .input(Input::read("kernels/factor.ptx")?);
    match linker.link() {
        Ok(linked) => {
            println!("cargo::rerun-if-changed={}", linked.plan().library().display());
            linked.write(cubin)?;
        }
        // A crate with a CPU fallback still builds where there is no CUDA.
        Err(error) if error.kind() == ErrorKind::MissingLibrary => {
            println!("cargo::warning=built without GPU code: {}", error.fix().unwrap_or_default());
            std::fs::write(cubin, [])?;
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}
