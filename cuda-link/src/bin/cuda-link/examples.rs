//! The examples that end each page of help.

pub(crate) const JOBS: &str = "\
Examples:
  # Build with nvcc's own steps, spread over the cores and cached
  cuda-link nvcc -arch=sm_90 -c -o scale.o scale.cu
  # Compile at run time: a source, or only one of its kernels, to a cubin
  cuda-link link --arch sm_90 --kernel answer -o scale.cubin scale.cu
  # Build ahead of time: one file for several GPUs
  cuda-link link --emit fatbin --arch sm_80 --arch sm_90 --arch compute_90 -o scale.fatbin scale.cu
  # Write a compiler: link what rustc, clang or LLVM emits
  cuda-link link --arch sm_90 -o answer.cubin kernel.ptx twice.ptx
  # Deploy with a warm cache: fill a folder, to name in CUDA_LINK_CACHE_LAYERS
  CUDA_LINK_CACHE_DIR=layer cuda-link link --arch sm_90 -o scale.cubin scale.cu
  # Monitor the GPUs
  cuda-link devices --watch
  # Find out what is wrong, and what to install
  cuda-link doctor";

pub(crate) const NVCC: &str = "\
Examples:
  cuda-link nvcc -arch=sm_90 -O3 -lineinfo -c -o scale.o scale.cu";

pub(crate) const EXEC: &str = "\
Examples:
  cuda-link exec -- nvcc -arch=sm_90 -c -o scale.o scale.cu";

pub(crate) const WHY: &str = "\
Examples:
  cuda-link why --top 10";

pub(crate) const LINK: &str = "\
Examples:
  cuda-link link --arch sm_90 --instantiate 'scale<half, 4>' -o scale.cubin scale.cu
  cuda-link link --arch sm_90 --max-registers 64 -o answer.cubin kernel.ptx twice.ptx";

pub(crate) const COMPILE: &str = "\
Examples:
  cuda-link compile --arch sm_90 -o scale.ptx scale.cu
  cuda-link compile --arch sm_90 --emit ltoir -o grow.ltoir unpinned-kernel.ll";

pub(crate) const PROBE: &str = "\
Examples:
  cuda-link probe -- -g -numba-debug
  cuda-link probe --nvrtc -- -std=c++20";

pub(crate) const INSPECT: &str = "Example:\n  cuda-link inspect kernel.ptx";
pub(crate) const INSTALL: &str = "Example:\n  cuda-link install --list";
pub(crate) const WHICH: &str = "Example:\n  cuda-link which nvjitlink";
pub(crate) const DEVICES: &str = "Example:\n  cuda-link devices --watch";
pub(crate) const DOCTOR: &str = "Example:\n  cuda-link doctor --json";
pub(crate) const CACHE: &str = "Examples:\n  cuda-link cache info\n  cuda-link cache flush";
pub(crate) const COMPLETIONS: &str = "Example:\n  source <(cuda-link completions bash)";
