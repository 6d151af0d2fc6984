//! How GPUs are joined to each other.

use super::call::known;
use super::{Device, Session};
use crate::Result;

open_enums! {
    /// The nearest thing that two GPUs share. Nearer levels order first.
    TopologyLevel: nvmlGpuTopologyLevel_t {
        BOARD = NVML_TOPOLOGY_INTERNAL,
        /// One PCIe switch.
        SWITCH = NVML_TOPOLOGY_SINGLE,
        /// Several PCIe switches, below one host bridge.
        SWITCHES = NVML_TOPOLOGY_MULTIPLE,
        HOST_BRIDGE = NVML_TOPOLOGY_HOSTBRIDGE,
        NUMA_NODE = NVML_TOPOLOGY_NODE,
        SYSTEM = NVML_TOPOLOGY_SYSTEM,
    }

    /// A way for one GPU to reach another's memory.
    P2pCapability: nvmlGpuP2PCapsIndex_t {
        READ = NVML_P2P_CAPS_INDEX_READ,
        WRITE = NVML_P2P_CAPS_INDEX_WRITE,
        NVLINK = NVML_P2P_CAPS_INDEX_NVLINK,
        ATOMICS = NVML_P2P_CAPS_INDEX_ATOMICS,
        PCI = NVML_P2P_CAPS_INDEX_PCI,
    }

    /// Whether a [`P2pCapability`] works, or why not.
    P2pStatus: nvmlGpuP2PStatus_t {
        OK = NVML_P2P_STATUS_OK,
        CHIPSET_NOT_SUPPORTED = NVML_P2P_STATUS_CHIPSET_NOT_SUPPORTED,
        GPU_NOT_SUPPORTED = NVML_P2P_STATUS_GPU_NOT_SUPPORTED,
        TOPOLOGY_NOT_SUPPORTED = NVML_P2P_STATUS_IOH_TOPOLOGY_NOT_SUPPORTED,
        DISABLED = NVML_P2P_STATUS_DISABLED_BY_REGKEY,
        NOT_SUPPORTED = NVML_P2P_STATUS_NOT_SUPPORTED,
        UNKNOWN = NVML_P2P_STATUS_UNKNOWN,
    }
}

impl Session {
    /// The GPUs that are near this CPU, on Linux.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemGetTopologyGpuSet")]
    pub fn devices_near_cpu(&self, cpu: u32) -> Result<Vec<Device>> {
        // SAFETY: the buffer has room for `count` items, and NVML checks the number.
        self.read_devices("nvmlSystemGetTopologyGpuSet", 0, |_, count, buffer| unsafe {
            call!(self, nvmlSystemGetTopologyGpuSet(cpu, count, buffer))
        })
    }
}

impl Device {
    /// The nearest thing that this GPU shares with another, on Linux.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetTopologyCommonAncestor")]
    pub fn topology_level(&self, other: &Self) -> Result<TopologyLevel> {
        let (session, hold) = (self.session(), self.session().hold());
        let (one, other) = (self.handle(&hold)?, other.handle_in(session, &hold)?);
        // SAFETY: both handles are held and from this library, and it writes one number.
        Ok(TopologyLevel(unsafe {
            call_for_number!(session, nvmlDeviceGetTopologyCommonAncestor(one, other))
        }?))
    }

    /// The other GPUs that are within this level, on Linux.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetTopologyNearestGpus")]
    pub fn devices_within(&self, level: TopologyLevel) -> Result<Vec<Self>> {
        let session = self.session();
        // SAFETY: the handle is valid, and the buffer has room for `count` items.
        session.read_devices("nvmlDeviceGetTopologyNearestGpus", 0, |hold, count, buffer| unsafe {
            let device = self.handle(hold)?;
            call!(session, nvmlDeviceGetTopologyNearestGpus(device, level.to_c(), count, buffer))
        })
    }

    /// Whether both GPUs are on one board.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceOnSameBoard")]
    pub fn is_on_board_with(&self, other: &Self) -> Result<bool> {
        let (session, hold) = (self.session(), self.session().hold());
        let (one, other) = (self.handle(&hold)?, other.handle_in(session, &hold)?);
        // SAFETY: both handles are held and from this library, and it writes one number.
        Ok(unsafe { call_for_number!(session, nvmlDeviceOnSameBoard(one, other)) }? != 0)
    }

    /// Whether this GPU can reach another's memory in this way.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetP2PStatus")]
    pub fn p2p_status(&self, other: &Self, capability: P2pCapability) -> Result<P2pStatus> {
        let (session, hold) = (self.session(), self.session().hold());
        let (one, other) = (self.handle(&hold)?, other.handle_in(session, &hold)?);
        // SAFETY: both handles are held and from this library, and it writes one number.
        Ok(P2pStatus(unsafe {
            call_for_number!(session, nvmlDeviceGetP2PStatus(one, other, capability.to_c()))
        }?))
    }

    /// Whether a chip-to-chip link joins the GPU to the CPU. Its details are
    /// [fields](super::FieldId::C2C_LINK_COUNT).
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetC2cModeInfo")]
    pub fn is_c2c_enabled(&self) -> Result<bool> {
        let raw = get_record!(self, nvmlDeviceGetC2cModeInfoV())?;
        Ok(known("nvmlDeviceGetC2cModeInfoV", raw.isC2cEnabled)? != 0)
    }
}
