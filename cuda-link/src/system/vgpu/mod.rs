//! Virtual GPUs, as their host sees them.
//!
//! NVML knows a vGPU and a vGPU type by a number that it looks up, so a stale one is only an error.

mod host;
mod instance;
mod license;
mod scheduler;
mod vgpu_type;

pub use self::host::*;
pub use self::instance::*;
pub use self::license::*;
pub use self::scheduler::*;
pub use self::vgpu_type::*;
