//! Makes a static library of a kernel and its launcher, and PTX text of another kernel.

use cuda_link::ErrorKind;
use cuda_link::build::Build;

fn build() -> cuda_link::Result<()> {
    // Without `targets`, the user's variables or GPUs decide.
    let of = |sources| Build::new(sources).targets("8.0 9.0+PTX").flags(["-O3", "-std=c++17"]);
    of("src/saxpy.cu").library("saxpy").run()?;
    of("src/fill.cu").ptx().run()
}

fn main() -> cuda_link::Result<()> {
    // A crate with a CPU fallback still builds where there is no CUDA. Others just return `build()`.
    println!("cargo::rustc-check-cfg=cfg(has_kernels)");
    match build() {
        Ok(()) => println!("cargo::rustc-cfg=has_kernels"),
        Err(error) if error.kind() == ErrorKind::MissingLibrary => {
            println!("cargo::warning=built without GPU code: {}", error.fix().unwrap_or_default());
        }
        Err(error) => return Err(error),
    }
    Ok(())
}
