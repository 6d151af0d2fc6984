//! Which GPUs sleep, as Linux tells without waking them.

use std::fs;
use std::path::Path;
use std::time::Duration;

use cuda_dyn::{Environment, Search};

records! {
    /// A GPU's part in Linux's power management at run time.
    #[derive(Eq)]
    pub struct SleepState {
        /// The GPU's address, spelled as [`Pci::bus_id`](super::Pci::bus_id) is.
        pub pci_bus_id: String,
        /// Whether it is asleep or falling asleep. Starting NVML would wake it.
        pub is_asleep: bool,
        /// Whether it falls asleep when it is idle. An open session would prevent that.
        pub can_sleep: bool,
        /// How long Linux waits for that once the driver lets go, if it states a time.
        pub delay: Option<Duration>,
    }
}

impl SleepState {
    /// The state of each NVIDIA GPU, in the order of their addresses, read from files alone.
    ///
    /// It is empty where the system does not tell, as on Windows.
    pub fn all(search: &Search) -> Vec<Self> {
        let environment = search.environment();
        let folders = fs::read_dir(environment.path("/sys/bus/pci/devices"));
        let folders = folders.into_iter().flatten().flatten();
        let mut all: Vec<_> =
            folders.filter_map(|folder| Self::read(environment, &folder.path())).collect();
        all.sort_by(|a, b| a.pci_bus_id.cmp(&b.pci_bus_id));
        all
    }

    fn read(environment: &Environment, folder: &Path) -> Option<Self> {
        let read = |name| fs::read_to_string(folder.join(name)).unwrap_or_default();
        // A board's audio function is of another class.
        if read("vendor").trim() != "0x10de" || !read("class").starts_with("0x03") {
            return None;
        }
        // NVML does not touch a GPU of no driver or another, such as one kept for a virtual machine.
        if !fs::read_link(folder.join("driver")).is_ok_and(|driver| driver.ends_with("nvidia")) {
            return None;
        }
        let address = folder.file_name()?.to_str()?;
        let status = read("power/runtime_status");
        let is_asleep = matches!(status.trim(), "suspended" | "suspending");
        let may_sleep = matches!(status.trim(), "active" | "resuming")
            && read("power/control").trim() != "on"
            && !driver_forbids_sleep(environment, address);
        let delay = read("power/autosuspend_delay_ms").trim().parse().ok();
        Some(Self {
            pci_bus_id: format!("{:0>16}", address.to_ascii_uppercase()),
            is_asleep,
            can_sleep: is_asleep || may_sleep,
            delay: delay.map(Duration::from_millis),
        })
    }
}

fn driver_forbids_sleep(environment: &Environment, address: &str) -> bool {
    let path = environment.path(format!("/proc/driver/nvidia/gpus/{address}/power"));
    let text = fs::read_to_string(path).unwrap_or_default();
    let status = text.lines().find_map(|line| line.strip_prefix("Runtime D3 status:"));
    status.is_some_and(|status| status.contains("Disabled") || status.contains("Not supported"))
}

/// Why a [`Monitor`](super::Monitor) did not read a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Pause {
    /// It is asleep.
    Asleep,
    /// It was idle, and is being given time to fall asleep.
    Idle,
    /// Reading it would disturb another GPU, which is asleep or idle.
    OtherGpu,
}
