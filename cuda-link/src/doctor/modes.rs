//! The modes of a GPU that keep CUDA out, as NVML tells them.

use super::{Finding, FindingId};
use crate::driver::health::code;
use crate::system::{ComputeMode, Device, ProcessKind};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(super) struct Modes {
    is_prohibited: bool,
    is_exclusive: bool,
    /// Those that compute on it.
    processes: Vec<u32>,
    lacks_mig_instance: bool,
}

impl Modes {
    pub(super) fn of(device: &Device) -> Self {
        let mode = device.compute_mode().ok();
        let is_exclusive = mode == Some(ComputeMode::EXCLUSIVE_PROCESS);
        let processes = is_exclusive.then(|| device.processes(ProcessKind::Compute).ok()).flatten();
        Self {
            is_prohibited: mode == Some(ComputeMode::PROHIBITED),
            is_exclusive,
            processes: processes.into_iter().flatten().map(|process| process.pid).collect(),
            lacks_mig_instance: device.mig_mode().is_ok_and(|mode| mode.current)
                && device.mig_devices().is_ok_and(|instances| instances.is_empty()),
        }
    }
}

/// What accounts for a code from the driver. Each GPU comes with NVML's index.
pub(super) fn cause(code: i32, gpus: &[(u32, Modes)]) -> Option<Finding> {
    match code {
        code::NO_DEVICE => {
            let (index, _) = gpus.iter().find(|(_, modes)| modes.lacks_mig_instance)?;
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
            let is_held = |modes: &Modes| modes.is_prohibited || !modes.processes.is_empty();
            let held = gpus.iter().find(|(_, modes)| is_held(modes));
            let (index, modes) = held.or(gpus.iter().find(|(_, modes)| modes.is_exclusive))?;
            let reset = format!("run `sudo nvidia-smi -i {index} -c DEFAULT`");
            let (mode, fix) = match (modes.is_prohibited, modes.processes.first()) {
                (true, _) => ("prohibited".into(), reset),
                (false, holder) => {
                    let holder =
                        holder.map_or("another process".into(), |id| format!("process {id}"));
                    (
                        format!("exclusive, and {holder} holds it"),
                        format!("end {holder}, or {reset}"),
                    )
                }
            };
            let message =
                format!("the compute mode of GPU {index} is {mode}, so CUDA gives error 46");
            Some(Finding::error(FindingId::ComputeMode, message, fix))
        }
        _ => None,
    }
}
