//! The processes that use a device.

use std::time::SystemTime;

use nvml_sys as sys;

use super::call::{optional, read_list};
use super::fault::{Fallback, Fault};
use super::release::ProcessRecord;
use super::{Bytes, Device, Percent, units};
use crate::Result;

/// The way in which a process uses a device. One process can use it in several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum ProcessKind {
    /// CUDA or OpenCL.
    Compute,
    /// OpenGL, Vulkan or Direct3D.
    Graphics,
    /// CUDA, as a client of the Multi-Process Service.
    Mps,
}

records! {
    /// A process that uses a device.
    #[derive(Copy, Eq)]
    pub struct Process {
        /// Its id. In a container, this is usually the id that the host knows it by.
        pub pid: u32,
        /// The device memory that it holds. `None` if the driver can't tell, as under WDDM.
        pub memory: Option<Bytes>,
        /// Its GPU instance, with MIG on.
        pub gpu_instance: Option<u32>,
        /// Its compute instance, with MIG on.
        pub compute_instance: Option<u32>,
    }

    /// A process's share of the GPU in one sampling period.
    #[derive(Copy, Eq)]
    pub struct ProcessUtilization {
        /// Its id, as in [`Process::pid`].
        pub pid: u32,
        /// When the sample was taken.
        pub time: SystemTime,
        /// Its share of the multiprocessors' time.
        pub gpu: Option<Percent>,
        /// Its share of the memory's time.
        pub memory: Option<Percent>,
        /// Its share of the video encoder's time.
        pub encoder: Option<Percent>,
        /// Its share of the video decoder's time.
        pub decoder: Option<Percent>,
    }
}

/// What the `_v3` calls of some 535 drivers write.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct WideRecord {
    usual: sys::nvmlProcessInfo_t,
    protected_memory: u64,
}

impl Process {
    fn from_v1(raw: sys::nvmlProcessInfo_v1_t) -> Self {
        let memory = optional(raw.usedGpuMemory).map(Bytes);
        Self { pid: raw.pid, memory, gpu_instance: None, compute_instance: None }
    }

    fn from_v2(raw: sys::nvmlProcessInfo_v2_t) -> Self {
        Self {
            pid: raw.pid,
            memory: optional(raw.usedGpuMemory).map(Bytes),
            gpu_instance: optional(raw.gpuInstanceId),
            compute_instance: optional(raw.computeInstanceId),
        }
    }

    fn from_wide(raw: WideRecord) -> Self {
        Self::from_v2(raw.usual)
    }
}

/// The processes from the newest of three functions, each read with its own record.
macro_rules! processes {
    ($device:expr, $v3:ident, $v2:ident, $v1:ident) => {
        match $device.session().release().process_record {
            Some(ProcessRecord::Wide) => processes!($device, $v3 => WideRecord, Process::from_wide),
            Some(ProcessRecord::Usual) => {
                processes!($device, $v3 => sys::nvmlProcessInfo_t, Process::from_v2)
            }
            // The older forms have one record on every driver.
            None => Err(Fault::missing(stringify!($v3))),
        }
        .or_older(|| processes!($device, $v2 => sys::nvmlProcessInfo_v2_t, Process::from_v2))
        .or_older(|| processes!($device, $v1 => sys::nvmlProcessInfo_v1_t, Process::from_v1))
    };
    ($device:expr, $function:ident => $Record:ty, $convert:expr) => {
        // SAFETY: the buffer has room for `count` of this driver's records.
        read_list(stringify!($function), 32, |count, buffer: *mut $Record| unsafe {
            call_on!($device, $function(count, buffer.cast()))
        })
        .map(|records| records.into_iter().map($convert).collect())
    };
}

impl Device {
    /// The processes that use the device in this way. A [snapshot](Self::snapshot) joins all kinds,
    /// and adds names.
    #[doc = reasons!()]
    #[doc(
        alias = "nvmlDeviceGetComputeRunningProcesses",
        alias = "nvmlDeviceGetGraphicsRunningProcesses",
        alias = "nvmlDeviceGetMPSComputeRunningProcesses"
    )]
    pub fn processes(&self, kind: ProcessKind) -> Result<Vec<Process>> {
        Ok(match kind {
            ProcessKind::Compute => processes!(
                self,
                nvmlDeviceGetComputeRunningProcesses_v3,
                nvmlDeviceGetComputeRunningProcesses_v2,
                nvmlDeviceGetComputeRunningProcesses
            ),
            ProcessKind::Graphics => processes!(
                self,
                nvmlDeviceGetGraphicsRunningProcesses_v3,
                nvmlDeviceGetGraphicsRunningProcesses_v2,
                nvmlDeviceGetGraphicsRunningProcesses
            ),
            ProcessKind::Mps => processes!(
                self,
                nvmlDeviceGetMPSComputeRunningProcesses_v3,
                nvmlDeviceGetMPSComputeRunningProcesses_v2,
                nvmlDeviceGetMPSComputeRunningProcesses
            ),
        }?)
    }

    /// The share of each process that was at work after `since`.
    ///
    /// Pass `UNIX_EPOCH` for all that the driver has, and after that the latest time in the answer.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetProcessUtilization")]
    pub fn process_utilization(&self, since: SystemTime) -> Result<Vec<ProcessUtilization>> {
        let since = units::timestamp(since);
        // SAFETY: the buffer has room for `count` items.
        let fill = |count: &mut u32, buffer| unsafe {
            call_on!(self, nvmlDeviceGetProcessUtilization(buffer, count, since))
        };
        let samples = read_list("nvmlDeviceGetProcessUtilization", 0, fill);
        // The count can take in records that were left blank.
        let samples = samples.or_empty()?.into_iter().filter(|raw| raw.timeStamp != 0);
        let shares = samples.map(|raw| ProcessUtilization {
            pid: raw.pid,
            time: units::time(raw.timeStamp),
            gpu: optional(raw.smUtil).map(Percent),
            memory: optional(raw.memUtil).map(Percent),
            encoder: optional(raw.encUtil).map(Percent),
            decoder: optional(raw.decUtil).map(Percent),
        });
        Ok(shares.collect())
    }
}
