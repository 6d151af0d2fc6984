//! The modes of a GPU that keep CUDA out, as NVML tells them.

use super::{Finding, FindingId};
use crate::driver::health::code;
use crate::system::{ComputeMode, Device, ProcessKind};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) struct Modes {
    /// NVML's index for the GPU.
    index: u32,
    is_prohibited: bool,
    is_exclusive: bool,
    /// The processes that compute on the GPU, if it is exclusive.
    processes: Vec<u32>,
    lacks_mig_instance: bool,
}

impl Modes {
    pub(super) fn of(index: u32, device: &Device) -> Self {
        let mode = device.compute_mode().ok();
        let is_exclusive = mode == Some(ComputeMode::EXCLUSIVE_PROCESS);
        let processes = is_exclusive.then(|| device.processes(ProcessKind::Compute).ok()).flatten();
        Self {
            index,
            is_prohibited: mode == Some(ComputeMode::PROHIBITED),
            is_exclusive,
            processes: processes.into_iter().flatten().map(|process| process.pid).collect(),
            lacks_mig_instance: device.mig_mode().is_ok_and(|mode| mode.current)
                && device.mig_devices().is_ok_and(|instances| instances.is_empty()),
        }
    }
}

/// What accounts for a code from the driver.
pub(super) fn cause(code: i32, gpus: &[Modes]) -> Option<Finding> {
    match code {
        code::NO_DEVICE => {
            let index = gpus.iter().find(|gpu| gpu.lacks_mig_instance)?.index;
            let message = format!(
                "GPU {index} has MIG on and no instance that this process may use, so CUDA gives error 100"
            );
            let fix = format!(
                "make one with `sudo nvidia-smi mig -i {index} -cgi 0 -C`, or turn MIG off with \
                 `sudo nvidia-smi -i {index} -mig 0`; a container needs the instance, and not the GPU"
            );
            Some(Finding::error(FindingId::MigWithoutInstance, message, fix))
        }
        code::UNAVAILABLE => {
            let held = gpus.iter().find(|gpu| gpu.is_prohibited || !gpu.processes.is_empty());
            let Modes { index, is_prohibited, processes, .. } =
                held.or(gpus.iter().find(|gpu| gpu.is_exclusive))?;
            let reset = format!("run `sudo nvidia-smi -i {index} -c DEFAULT`");
            let holder =
                processes.first().map_or("another process".into(), |id| format!("process {id}"));
            let (mode, fix) = if *is_prohibited {
                ("prohibited".into(), reset)
            } else {
                (format!("exclusive, and {holder} holds it"), format!("end {holder}, or {reset}"))
            };
            let message =
                format!("the compute mode of GPU {index} is {mode}, so CUDA gives error 46");
            Some(Finding::error(FindingId::ComputeMode, message, fix))
        }
        _ => None,
    }
}
