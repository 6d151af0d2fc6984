//! Virtual GPUs, as their host sees them.
//!
//! NVML knows a vGPU and a vGPU type by a number that it looks up, so a stale one is only an error.

pub(super) mod host;
pub(super) mod instance;
pub(super) mod license;
pub(super) mod scheduler;
pub(super) mod vgpu_type;
