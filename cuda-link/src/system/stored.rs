//! How serde stores a snapshot: null for what is unknown, and the reasons beside it.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::fault::Fault;
use super::*;
use crate::{Arch, Error, ErrorKind, Result, Version};

#[derive(Serialize, Deserialize)]
struct Reason {
    kind: ErrorKind,
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    code: Option<i32>,
}

impl From<&Error> for Reason {
    fn from(error: &Error) -> Self {
        let (message, fix) = (error.message().into(), error.fix().map(Into::into));
        Self { kind: error.kind(), message, fix, code: error.code() }
    }
}

impl From<Reason> for Error {
    fn from(reason: Reason) -> Self {
        let error =
            reason.fix.into_iter().fold(Self::new(reason.kind, reason.message), Error::with_fix);
        reason.code.into_iter().fold(error, Error::with_code)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
struct Reasons(BTreeMap<String, Reason>);

impl Reasons {
    fn put<T: Clone>(&mut self, name: &str, metric: &Result<T>) -> Option<T> {
        metric.as_ref().map_err(|error| self.0.insert(name.into(), error.into())).ok().cloned()
    }

    fn take<T>(&mut self, name: &str, value: Option<T>) -> Result<T> {
        // A snapshot from an earlier release of this crate has neither for a later field.
        let absent = || Error::new(ErrorKind::NotFound, format!("the snapshot has no {name}"));
        value.ok_or_else(|| self.0.remove(name).map_or_else(absent, Into::into))
    }
}

/// Stores `$Type` as `$Stored`. `$more` adds the reasons for nulls that lie deeper.
macro_rules! stored_as {
    (
        $Type:ident => $Stored:ident,
        plain { $($(#[$how:meta])* $plain:ident: $Plain:ty,)* }
        metrics { $($metric:ident: $Metric:ty,)* }
        $(more = $more:expr)?
    ) => {
        #[derive(Serialize, Deserialize)]
        struct $Stored {
            $($(#[$how])* $plain: $Plain,)*
            $($metric: Option<$Metric>,)*
            unavailable: Reasons,
        }

        impl Serialize for $Type {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                let mut unavailable = Reasons::default();
                $($more(self, &mut unavailable);)?
                let stored = $Stored {
                    $($plain: Clone::clone(&self.$plain),)*
                    $($metric: unavailable.put(stringify!($metric), &self.$metric),)*
                    unavailable,
                };
                stored.serialize(to)
            }
        }

        impl<'de> Deserialize<'de> for $Type {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let mut stored = $Stored::deserialize(from)?;
                Ok(Self {
                    $($plain: stored.$plain,)*
                    $($metric: stored.unavailable.take(stringify!($metric), stored.$metric),)*
                })
            }
        }
    };
}

stored_as! {
    Snapshot => StoredSnapshot,
    plain { devices: Vec<DeviceEntry>, }
    metrics { driver_version: String, nvml_version: String, cuda_version: Version, }
}

stored_as! {
    DeviceSnapshot => StoredDevice,
    plain {}
    metrics {
        name: String,
        uuid: String,
        pci_bus_id: String,
        architecture: Architecture,
        compute_capability: Arch,
        memory: Memory,
        utilization: Utilization,
        temperature: Celsius,
        fan_speed: Percent,
        power: Milliwatts,
        enforced_power_limit: Milliwatts,
        sm_clock: Megahertz,
        memory_clock: Megahertz,
        performance_state: PerformanceState,
        clock_event_reasons: ClockEventReasons,
        processes: Vec<ProcessSnapshot>,
        mig_devices: Vec<MigSnapshot>,
    }
    more = |device: &DeviceSnapshot, reasons| explain_reserved_memory(&device.memory, reasons)
}

stored_as! {
    MigSnapshot => StoredMig,
    plain {}
    metrics {
        name: String,
        uuid: String,
        gpu_instance: u32,
        compute_instance: u32,
        memory: Memory,
        processes: Vec<ProcessSnapshot>,
    }
    more = |device: &MigSnapshot, reasons| explain_reserved_memory(&device.memory, reasons)
}

stored_as! {
    ProcessSnapshot => StoredProcess,
    plain {
        pid: u32,
        kinds: Vec<ProcessKind>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        gpu_instance: Option<u32>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        compute_instance: Option<u32>,
    }
    metrics { name: String, memory: Bytes, }
}

fn explain_reserved_memory(memory: &Result<Memory>, reasons: &mut Reasons) {
    if let Ok(Memory { reserved: None, .. }) = memory {
        let reason = Fault::missing("nvmlDeviceGetMemoryInfo_v2").into();
        reasons.put::<Bytes>("memory.reserved", &Err(reason));
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredEntry<Metrics> {
    Failed {
        index: DeviceIndex,
        error: Reason,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pause: Option<Pause>,
    },
    Read {
        index: DeviceIndex,
        #[serde(flatten)]
        metrics: Metrics,
    },
}

impl Serialize for DeviceEntry {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let stored = match &self.metrics {
            Ok(metrics) => StoredEntry::Read { index: self.index, metrics },
            Err(error) => {
                StoredEntry::Failed { index: self.index, error: error.into(), pause: self.pause }
            }
        };
        stored.serialize(to)
    }
}

impl<'de> Deserialize<'de> for DeviceEntry {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(match StoredEntry::deserialize(from)? {
            StoredEntry::Read { index, metrics } => {
                Self { index, metrics: Ok(metrics), pause: None }
            }
            StoredEntry::Failed { index, error, pause } => {
                Self { index, metrics: Err(error.into()), pause }
            }
        })
    }
}
