//! Turns the sources in `kernels/` into fatbins that the program embeds.

use cuda_link::build::Build;
use cuda_link::{Arch, ErrorKind, Worker};

fn main() -> cuda_link::Result<()> {
    Worker::hook();
    let architectures = [Arch::SM_80, Arch::SM_90, Arch::SM_90.to_virtual()];
    let built = Build::new("kernels").architectures(architectures).run();

    // A crate with a CPU fallback still builds where there is no CUDA. Others just return `built`.
    println!("cargo::rustc-check-cfg=cfg(has_kernels)");
    match built {
        Ok(()) => println!("cargo::rustc-cfg=has_kernels"),
        Err(error) if error.kind() == ErrorKind::MissingLibrary => {
            println!("cargo::warning=built without GPU code: {}", error.fix().unwrap_or_default());
        }
        Err(error) => return Err(error),
    }
    Ok(())
}
