//! Finding, inspecting, loading and unloading CUDA's files.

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
mod real_wheels;
mod runtime;
mod sets;
#[cfg(target_os = "linux")]
mod traps;
mod windows_layouts;
