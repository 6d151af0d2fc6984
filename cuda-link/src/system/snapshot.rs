//! The usual metrics, all at once.

use nvml_sys::nvmlReturn_t;

use super::fault::Fault;
use super::{
    Architecture, Bytes, Celsius, Clock, ClockEventReasons, Device, DeviceIndex, Megahertz, Memory,
    Milliwatts, Pause, Percent, PerformanceState, Process, ProcessKind, Session, Utilization,
};
use crate::{Arch, Error, ErrorKind, Result, Version};

/// The usual metrics of every GPU.
///
/// With the `serde` feature, this has the form that `cuda-link devices --json` prints. A metric
/// that is unknown is null, and its reason is under its name in `unavailable`. A GPU that could not
/// be read has only `index` and `error`. It needs a format that names its fields, such as JSON.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// As [`Session::driver_version`].
    pub driver_version: Result<String>,
    /// As [`Session::nvml_version`].
    pub nvml_version: Result<String>,
    /// As [`Session::cuda_version`].
    pub cuda_version: Result<Version>,
    /// Every GPU, in the order of its index.
    pub devices: Vec<DeviceEntry>,
}

/// One GPU in a [`Snapshot`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeviceEntry {
    /// Which one.
    pub index: DeviceIndex,
    /// Its metrics, or why it could not be read at all.
    pub metrics: Result<DeviceSnapshot>,
    /// Why a [`Monitor`](super::Monitor) left it alone. `metrics` is then an error of the kind
    /// [`NotFound`](ErrorKind::NotFound), and `index` is its place among the GPUs on the PCI bus.
    pub pause: Option<Pause>,
}

/// The usual metrics of one device, each a value or a [reason](crate::system#reasons).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeviceSnapshot {
    /// As [`Device::name`].
    pub name: Result<String>,
    /// As [`Device::uuid`].
    pub uuid: Result<String>,
    /// The address from [`Device::pci`].
    pub pci_bus_id: Result<String>,
    /// As [`Device::architecture`].
    pub architecture: Result<Architecture>,
    /// As [`Device::compute_capability`].
    pub compute_capability: Result<Arch>,
    /// As [`Device::memory`].
    pub memory: Result<Memory>,
    /// As [`Device::utilization`].
    pub utilization: Result<Utilization>,
    /// As [`Device::temperature`].
    pub temperature: Result<Celsius>,
    /// As [`Device::fan_speed`].
    pub fan_speed: Result<Percent>,
    /// As [`Device::power`].
    pub power: Result<Milliwatts>,
    /// As [`Device::enforced_power_limit`].
    pub enforced_power_limit: Result<Milliwatts>,
    /// The [`Device::clock`] of the multiprocessors.
    pub sm_clock: Result<Megahertz>,
    /// The [`Device::clock`] of the memory.
    pub memory_clock: Result<Megahertz>,
    /// As [`Device::performance_state`].
    pub performance_state: Result<PerformanceState>,
    /// As [`Device::clock_event_reasons`].
    pub clock_event_reasons: Result<ClockEventReasons>,
    /// The [`Device::processes`] of every kind that the device and the driver have, each once.
    pub processes: Result<Vec<ProcessSnapshot>>,
    /// The [`Device::mig_devices`]. It is empty if MIG is off, or the GPU or the driver has none.
    pub mig_devices: Result<Vec<MigSnapshot>>,
}

/// One MIG device in a [`DeviceSnapshot`]. A user who may not read the whole GPU can read these.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MigSnapshot {
    /// As [`Device::name`].
    pub name: Result<String>,
    /// As [`Device::uuid`].
    pub uuid: Result<String>,
    /// As [`Device::gpu_instance`].
    pub gpu_instance: Result<u32>,
    /// As [`Device::compute_instance`].
    pub compute_instance: Result<u32>,
    /// As [`Device::memory`]. The MIG devices of one GPU instance share it.
    pub memory: Result<Memory>,
    /// As [`DeviceSnapshot::processes`].
    pub processes: Result<Vec<ProcessSnapshot>>,
}

impl MigSnapshot {
    fn new(device: &Result<Device>) -> Self {
        let device = || device.as_ref().map_err(Clone::clone);
        Self {
            name: device().and_then(Device::name),
            uuid: device().and_then(Device::uuid),
            gpu_instance: device().and_then(Device::gpu_instance),
            compute_instance: device().and_then(Device::compute_instance),
            memory: device().and_then(Device::memory),
            processes: device().and_then(Device::all_processes),
        }
    }
}

/// One process in a [`DeviceSnapshot`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ProcessSnapshot {
    /// As [`Process::pid`].
    pub pid: u32,
    /// The ways in which it uses the device.
    pub kinds: Vec<ProcessKind>,
    /// As [`Process::gpu_instance`].
    pub gpu_instance: Option<u32>,
    /// As [`Process::compute_instance`].
    pub compute_instance: Option<u32>,
    /// As [`Session::gpu_process_name`].
    pub name: Result<String>,
    /// As [`Process::memory`].
    pub memory: Result<Bytes>,
}

impl Session {
    /// Reads the usual metrics of every GPU. One that is lost costs only its own entry.
    ///
    /// # Errors
    ///
    /// As for [`device_count`](Self::device_count).
    pub fn snapshot(&self) -> Result<Snapshot> {
        let entry = |index| DeviceEntry {
            index,
            metrics: self.device(index).and_then(|device| device.snapshot()),
            pause: None,
        };
        Ok(Snapshot {
            driver_version: self.driver_version(),
            nvml_version: self.nvml_version(),
            cuda_version: self.cuda_version(),
            devices: (0..self.device_count()?).map(DeviceIndex).map(entry).collect(),
        })
    }
}

impl Device {
    /// Reads the usual metrics of this device.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::GpuLost`] if it has fallen off the bus. All else is a reason in its field.
    pub fn snapshot(&self) -> Result<DeviceSnapshot> {
        // NVML remembers a lost GPU's name, but has to ask it about its memory.
        let (name, memory) = (unless_lost(self.name())?, unless_lost(self.memory())?);
        Ok(DeviceSnapshot {
            name,
            uuid: self.uuid(),
            pci_bus_id: self.pci().map(|pci| pci.bus_id),
            architecture: self.architecture(),
            compute_capability: self.compute_capability(),
            memory,
            utilization: self.utilization(),
            temperature: self.temperature(),
            fan_speed: self.fan_speed(),
            power: self.power(),
            enforced_power_limit: self.enforced_power_limit(),
            sm_clock: self.clock(Clock::SM),
            memory_clock: self.clock(Clock::MEMORY),
            performance_state: self.performance_state(),
            clock_event_reasons: self.clock_event_reasons(),
            processes: self.all_processes(),
            mig_devices: self.mig_snapshots(),
        })
    }

    fn mig_snapshots(&self) -> Result<Vec<MigSnapshot>> {
        match self.mig_devices() {
            Ok(devices) => Ok(devices.iter().map(MigSnapshot::new).collect()),
            Err(error) if is_absence(&error) || self.is_mig_device() == Ok(true) => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    fn all_processes(&self) -> Result<Vec<ProcessSnapshot>> {
        let lists = [ProcessKind::Compute, ProcessKind::Graphics, ProcessKind::Mps]
            .map(|kind| (kind, self.processes(kind)));
        let has_any = lists.iter().any(|(_, list)| list.is_ok());
        let mut all = Vec::new();
        for (kind, list) in lists {
            match list {
                Ok(list) => list.into_iter().for_each(|one| self.join(&mut all, kind, one)),
                // Any other failure would leave a list that looks whole and is not.
                Err(error) if has_any && is_absence(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(all)
    }

    fn join(&self, all: &mut Vec<ProcessSnapshot>, kind: ProcessKind, process: Process) {
        let Process { pid, memory, gpu_instance, compute_instance } = process;
        let memory = memory.ok_or_else(|| Fault::no_value("a process's usedGpuMemory").into());
        // Two in one list are two processes, even with one id, as a sandbox can give them.
        let same = all.iter_mut().find(|known| {
            (known.pid, known.gpu_instance, known.compute_instance)
                == (pid, gpu_instance, compute_instance)
                && !known.kinds.contains(&kind)
        });
        if let Some(known) = same {
            known.kinds.push(kind);
            // Each list gives the process's whole memory, so the figures don't add up.
            if known.memory.is_err() {
                known.memory = memory;
            }
        } else {
            let (kinds, name) = (vec![kind], self.session().gpu_process_name(pid));
            all.push(ProcessSnapshot { pid, kinds, gpu_instance, compute_instance, name, memory });
        }
    }
}

fn is_absence(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::NotSupported | ErrorKind::MissingFunction)
}

fn unless_lost<T>(metric: Result<T>) -> Result<Result<T>> {
    let lost = nvmlReturn_t::NVML_ERROR_GPU_IS_LOST.0.cast_signed();
    match metric {
        Err(error) if error.code() == Some(lost) => Err(error),
        metric => Ok(metric),
    }
}
