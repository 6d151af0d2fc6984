//! Makes cudarc's NVRTC work from a pip install, where cudarc does not look.
//!
//! ```text
//! pip install nvidia-cuda-nvrtc-cu12    # in an active virtual environment
//! cargo run --example cudarc_nvrtc
//! ```

use cuda_dyn::{Need, Search, catalog};

const KERNEL: &str = r#"extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }"#;

pub(crate) fn main() -> Result<(), Box<dyn std::error::Error>> {
    // cudarc asks the loader for a name with the major of its `cuda-*` feature in it, and the
    // loader answers with a copy of that name if one is already loaded.
    let major = Need::Major(cudarc::driver::sys::CUDA_VERSION / 1000);
    let nvrtc = Search::new().require(&catalog::NVRTC, major).find(&catalog::NVRTC)?;
    nvrtc.load()?.keep_loaded();

    let ptx = cudarc::nvrtc::compile_ptx(KERNEL)?.to_src();
    let entry = ptx.lines().find(|line| line.contains(".entry")).ok_or("the PTX has no kernel")?;
    println!("{} compiled {entry}...)", nvrtc.path().display());
    Ok(())
}
