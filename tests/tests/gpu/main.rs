//! What needs a real GPU. Without one each test says that it was skipped; under
//! `cargo xtask gpu-test` it fails.

mod by_kernel;
mod compilers;
mod cpp;
mod doctor;
mod fatbin;
mod link;
#[cfg(target_os = "linux")]
mod nvcc;
mod nvvm;
mod system;
mod whole_program;
