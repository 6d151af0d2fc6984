//! Finding, inspecting, loading and unloading CUDA's files.

#[cfg(target_os = "linux")]
mod advice;
mod choices;
mod commands;
#[path = "../../../cuda-dyn/examples/cudarc_nvrtc.rs"]
mod cudarc_nvrtc;
mod fake;
mod lifetimes;
#[cfg(target_os = "linux")]
mod linux_layouts;
mod machine;
#[cfg(target_os = "linux")]
mod order;
#[cfg(target_os = "linux")]
mod pythons;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod real_pythons;
mod real_wheels;
mod runtime;
mod sets;
#[cfg(target_os = "linux")]
mod traps;
mod windows_layouts;
