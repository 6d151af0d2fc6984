//! Snapshots again and again, which let a laptop's GPU sleep.

use std::time::{Duration, Instant};

use cuda_dyn::Search;

use super::{DeviceEntry, DeviceIndex, Pause, ProcessKind, Session, SleepState, Snapshot};
use crate::{Error, ErrorKind, Result};

/// Takes snapshots without waking a GPU or keeping one awake.
///
/// Starting NVML wakes every GPU, and each reading starts a GPU's wait for sleep again. So while a
/// GPU sleeps, and for a [rest](Self::rest) after one that can sleep was found idle, NVML is left
/// alone. Where no GPU can sleep, one session stays open and every snapshot is read.
///
/// ```no_run
/// let mut monitor = cuda_link::system::Monitor::new();
/// for gpu in monitor.snapshot()?.devices {
///     match gpu.pause {
///         Some(pause) => println!("GPU {} was not read: {pause:?}", gpu.index),
///         None => println!("GPU {}: {}", gpu.index, gpu.metrics?.temperature?),
///     }
/// }
/// # Ok::<(), cuda_link::Error>(())
/// ```
#[derive(Debug)]
pub struct Monitor {
    search: Search,
    rest: Duration,
    session: Option<Session>,
    /// When some GPUs were found idle, and their addresses.
    idle: Option<(Instant, Vec<String>)>,
}

impl Default for Monitor {
    fn default() -> Self {
        Self::new()
    }
}

impl Monitor {
    /// A monitor of this machine. It starts nothing yet.
    pub fn new() -> Self {
        let rest = Duration::from_secs(30);
        Self { search: Search::new(), rest, session: None, idle: None }
    }

    /// Uses the NVML that this search finds, and the files of its environment.
    #[must_use]
    pub fn search(self, search: &Search) -> Self {
        Self { search: search.clone(), session: None, ..self }
    }

    /// How long an idle GPU is left alone, on top of Linux's [delay](SleepState::delay). The
    /// default is 30 seconds.
    #[must_use]
    pub fn rest(self, rest: Duration) -> Self {
        Self { rest, ..self }
    }

    /// The usual metrics of every GPU, or for each the [`Pause`] that kept it from being read.
    ///
    /// # Errors
    ///
    /// As for [`Session::open`] and [`Session::snapshot`].
    pub fn snapshot(&mut self) -> Result<Snapshot> {
        // An open session is kept only where nothing can sleep.
        let (open_session, gpus) = (self.session.take(), SleepState::all(&self.search));
        let delay = gpus.iter().filter_map(|gpu| gpu.delay).max().unwrap_or_default();
        let is_any_asleep = gpus.iter().any(|gpu| gpu.is_asleep);
        // What wakes a GPU has work for it, so it is then read at once.
        self.idle.take_if(|(since, _)| {
            is_any_asleep || since.elapsed() >= self.rest.saturating_add(delay)
        });
        if is_any_asleep || self.idle.is_some() {
            return Ok(self.paused(&gpus));
        }
        let session = open_session.map_or_else(|| Session::open_with(&self.search), Ok)?;
        let snapshot = session.snapshot()?;
        if !gpus.iter().any(|gpu| gpu.can_sleep) {
            self.session = Some(session);
        }
        let idle = gpus.into_iter().filter(|gpu| gpu.can_sleep && is_idle(gpu, &snapshot));
        let idle: Vec<_> = idle.map(|gpu| gpu.pci_bus_id).collect();
        self.idle = (!idle.is_empty()).then(|| (Instant::now(), idle));
        Ok(snapshot)
    }

    fn paused(&self, gpus: &[SleepState]) -> Snapshot {
        let entry = |(index, gpu): (u32, &SleepState)| {
            let address = &gpu.pci_bus_id;
            let was_idle = self.idle.as_ref().is_some_and(|(_, idle)| idle.contains(address));
            let (pause, why) = match (gpu.is_asleep, was_idle) {
                (true, _) => (Pause::Asleep, "it is asleep"),
                (_, true) => (Pause::Idle, "it was idle, and may now fall asleep"),
                _ => (Pause::OtherGpu, "that would keep another GPU awake"),
            };
            let metrics = unread(format!("the GPU at {address} was not read: {why}"));
            DeviceEntry { index: DeviceIndex(index), metrics, pause: Some(pause) }
        };
        let why = "NVML was not started, so that a GPU can sleep";
        Snapshot {
            driver_version: unread(why),
            nvml_version: unread(why),
            cuda_version: unread(why),
            devices: (0..).zip(gpus).map(entry).collect(),
        }
    }
}

fn unread<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::new(ErrorKind::NotFound, message))
}

/// A GPU that NVML does not show counts as idle: starting NVML may still keep it awake.
fn is_idle(gpu: &SleepState, snapshot: &Snapshot) -> bool {
    let mut devices = snapshot.devices.iter().flat_map(|entry| &entry.metrics);
    let device = devices.find(|device| device.pci_bus_id.as_ref() == Ok(&gpu.pci_bus_id));
    device.is_none_or(|device| {
        // A desktop's programs stay listed while the GPU sleeps, but one that uses CUDA holds it.
        let mut processes = device.processes.iter().flatten();
        let is_held = processes.any(|process| process.kinds != [ProcessKind::Graphics]);
        !is_held && !device.utilization.as_ref().is_ok_and(|load| load.gpu.0 > 0)
    })
}
