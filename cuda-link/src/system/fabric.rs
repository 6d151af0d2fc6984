//! The NVLink fabric, which joins GPUs through switches.

use nvml_sys::{self as sys, nvmlGpuFabricInfoV_t as Record};

use super::Device;
use super::fault::{Fallback, Fault};
use crate::Result;

open_enums! {
    /// How far a GPU has got in joining the fabric.
    FabricState {
        NOT_STARTED = NVML_GPU_FABRIC_STATE_NOT_STARTED,
        /// It stays here if the fabric manager does not run, and CUDA then does not start.
        IN_PROGRESS = NVML_GPU_FABRIC_STATE_IN_PROGRESS,
        COMPLETED = NVML_GPU_FABRIC_STATE_COMPLETED,
    }

    /// The condition of a GPU's part of the fabric.
    FabricHealth {
        HEALTHY = NVML_GPU_FABRIC_HEALTH_SUMMARY_HEALTHY,
        UNHEALTHY = NVML_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY,
        LIMITED_CAPACITY = NVML_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY,
    }
}

records! {
    /// A GPU's place in the fabric.
    #[derive(Copy, Eq)]
    pub struct Fabric {
        /// How far it has got in joining.
        pub state: FabricState,
        /// NVML's error code, if joining is complete and has failed.
        pub failure: Option<i32>,
        /// Its cluster, once it has joined. It is all zeros where the fabric is one machine's.
        pub cluster_uuid: Option<[u8; 16]>,
        /// The group within the cluster whose GPUs reach each other, once it has joined.
        pub clique: Option<u32>,
        /// Its condition, if the driver tells.
        pub health: Option<FabricHealth>,
        /// The details, in C's `NVML_GPU_FABRIC_HEALTH_MASK_*` fields, if the driver tells.
        pub health_mask: Option<u32>,
    }
}

/// A [`Fabric`] from any of C's records for it, which share these names.
macro_rules! fabric {
    ($raw:expr) => {
        Fabric::new($raw.state, $raw.status, $raw.clusterUuid, $raw.cliqueId)
    };
}

impl Fabric {
    fn new(state: u8, status: sys::nvmlReturn_t, cluster: [u8; 16], clique: u32) -> Self {
        let state = FabricState(state.into());
        // The other fields mean nothing before that.
        let code = (state == FabricState::COMPLETED).then_some(status.0.cast_signed());
        let has_joined = code == Some(0);
        Self {
            state,
            failure: code.filter(|&code| code != 0),
            cluster_uuid: has_joined.then_some(cluster),
            clique: has_joined.then_some(clique),
            health: None,
            health_mask: None,
        }
    }
}

impl Device {
    /// The GPU's place in the NVLink fabric.
    ///
    /// # Errors
    ///
    /// [`NotSupported`](crate::ErrorKind::NotSupported) if it is on none, or another of the usual
    /// [reasons](crate::system#reasons).
    #[doc(alias = "nvmlDeviceGetGpuFabricInfo")]
    pub fn fabric(&self) -> Result<Fabric> {
        let read = |version| get_record!(self, nvmlDeviceGetGpuFabricInfoV(), version);
        let fabric = read(sys::nvmlGpuFabricInfo_v3)
            // The second version of the record is the third without its last field.
            .or_older(|| {
                read(sys::nvmlGpuFabricInfo_v2).map(|raw| Record { healthSummary: 0, ..raw })
            })
            .map(|raw| Fabric {
                health: (raw.healthSummary != 0).then(|| FabricHealth(raw.healthSummary.into())),
                health_mask: Some(raw.healthMask),
                ..fabric!(raw)
            })
            .or_older(|| get_record!(self, nvmlDeviceGetGpuFabricInfo()).map(|raw| fabric!(raw)))?;
        match fabric.state.0 {
            sys::NVML_GPU_FABRIC_STATE_NOT_SUPPORTED => {
                Err(Fault::no_value("nvmlDeviceGetGpuFabricInfo").into())
            }
            _ => Ok(fabric),
        }
    }
}
