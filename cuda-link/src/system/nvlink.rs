//! NVLink.

use nvml_sys as sys;

use super::call::known;
use super::fault::Fallback;
use super::pci::pci;
use super::{Bytes, Device, Field, FieldId, Pci, Session};
use crate::ErrorKind::{InvalidArgument, NotSupported};
use crate::Result;

/// One of a GPU's NVLink ports, from [`Device::nvlinks`].
#[derive(Clone, Debug)]
pub struct NvLink {
    device: Device,
    index: u32,
}

open_enums! {
    /// A version of NVLink. Its raw number is not the version's own.
    NvLinkVersion: nvmlNvlinkVersion_t {
        V1_0 = NVML_NVLINK_VERSION_1_0,
        V2_0 = NVML_NVLINK_VERSION_2_0,
        V2_2 = NVML_NVLINK_VERSION_2_2,
        V3_0 = NVML_NVLINK_VERSION_3_0,
        V3_1 = NVML_NVLINK_VERSION_3_1,
        V4_0 = NVML_NVLINK_VERSION_4_0,
        V5_0 = NVML_NVLINK_VERSION_5_0,
        V6_0 = NVML_NVLINK_VERSION_6_0,
    }

    /// Something that a link may be able to do.
    NvLinkCapability: nvmlNvLinkCapability_t {
        P2P = NVML_NVLINK_CAP_P2P_SUPPORTED,
        P2P_ATOMICS = NVML_NVLINK_CAP_P2P_ATOMICS,
        SYSTEM_MEMORY = NVML_NVLINK_CAP_SYSMEM_ACCESS,
        SYSTEM_MEMORY_ATOMICS = NVML_NVLINK_CAP_SYSMEM_ATOMICS,
        SLI = NVML_NVLINK_CAP_SLI_BRIDGE,
        VALID = NVML_NVLINK_CAP_VALID,
    }

    /// A kind of error that a link counts.
    NvLinkError: nvmlNvLinkErrorCounter_t {
        REPLAY = NVML_NVLINK_ERROR_DL_REPLAY,
        RECOVERY = NVML_NVLINK_ERROR_DL_RECOVERY,
        FLOW_CONTROL_CRC = NVML_NVLINK_ERROR_DL_CRC_FLIT,
        DATA_CRC = NVML_NVLINK_ERROR_DL_CRC_DATA,
        DATA_ECC = NVML_NVLINK_ERROR_DL_ECC_DATA,
    }

    /// What is at the other end of a link.
    NvLinkRemote: nvmlIntNvLinkDeviceType_t {
        GPU = NVML_NVLINK_DEVICE_TYPE_GPU,
        IBM_NPU = NVML_NVLINK_DEVICE_TYPE_IBMNPU,
        SWITCH = NVML_NVLINK_DEVICE_TYPE_SWITCH,
        UNKNOWN = NVML_NVLINK_DEVICE_TYPE_UNKNOWN,
    }
}

records! {
    /// The payload that a link has carried so far.
    #[derive(Copy, Eq)]
    pub struct NvLinkTraffic {
        /// From this GPU.
        pub sent: Bytes,
        /// To this GPU.
        pub received: Bytes,
    }
}

impl Session {
    /// The driver's number for how much of their bandwidth all links use. The header names none.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemGetNvlinkBwMode")]
    pub fn nvlink_bandwidth_mode(&self) -> Result<u32> {
        // SAFETY: it writes one number.
        Ok(unsafe { call_for_number!(self, nvmlSystemGetNvlinkBwMode()) }?)
    }

    /// Sets the [bandwidth mode](Self::nvlink_bandwidth_mode), while no GPU maps another's memory.
    #[doc = refusals!()]
    #[doc(alias = "nvmlSystemSetNvlinkBwMode")]
    pub fn set_nvlink_bandwidth_mode(&self, mode: u32) -> Result<()> {
        // SAFETY: NVML checks the number.
        Ok(unsafe { call!(self, nvmlSystemSetNvlinkBwMode(mode)) }?)
    }
}

impl Device {
    /// The GPU's NVLink ports, active or not. It is empty if there are none.
    #[doc = reasons!()]
    pub fn nvlinks(&self) -> Result<Vec<NvLink>> {
        // Ports need not be numbered without gaps, and a newer GPU may have more than the header.
        let count = self.field_number(FieldId::NVLINK_COUNT.into()).unwrap_or(0).min(256) as u32;
        let mut links = Vec::new();
        for index in 0..count.max(sys::NVML_NVLINK_MAX_LINKS) {
            match get!(self, nvmlDeviceGetNvLinkState(index)) {
                Ok(_) => links.push(NvLink { device: self.clone(), index }),
                Err(fault) if matches!(fault.kind(), NotSupported | InvalidArgument) => {}
                Err(fault) => return Err(fault.into()),
            }
        }
        Ok(links)
    }
}

impl NvLink {
    /// Its number on the GPU, which is the scope of its [fields](Field::scope).
    pub fn index(&self) -> u32 {
        self.index
    }

    /// Whether the link is up.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetNvLinkState")]
    #[inline]
    pub fn is_active(&self) -> Result<bool> {
        Ok(get!(self.device, nvmlDeviceGetNvLinkState(self.index))? != 0)
    }

    /// The version that it speaks.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetNvLinkVersion")]
    #[inline]
    pub fn version(&self) -> Result<NvLinkVersion> {
        Ok(NvLinkVersion(get!(self.device, nvmlDeviceGetNvLinkVersion(self.index))?))
    }

    /// Whether it can do this.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetNvLinkCapability")]
    #[inline]
    pub fn has_capability(&self, capability: NvLinkCapability) -> Result<bool> {
        Ok(get!(self.device, nvmlDeviceGetNvLinkCapability(self.index, capability.to_c()))? != 0)
    }

    /// What is at the other end.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetNvLinkRemoteDeviceType")]
    #[inline]
    pub fn remote(&self) -> Result<NvLinkRemote> {
        Ok(NvLinkRemote(get!(self.device, nvmlDeviceGetNvLinkRemoteDeviceType(self.index))?))
    }

    /// The PCI address of the other end. In a virtual machine a switch may have none.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetNvLinkRemotePciInfo")]
    pub fn remote_pci(&self) -> Result<Pci> {
        let (device, link) = (&self.device, self.index);
        let pci = get_record!(device, nvmlDeviceGetNvLinkRemotePciInfo_v2(link))
            .map(|raw| pci!(raw))
            .or_older(|| {
                get_record!(device, nvmlDeviceGetNvLinkRemotePciInfo(link)).map(|raw| pci!(raw))
            })?;
        known("nvmlDeviceGetNvLinkRemotePciInfo", pci.domain)?;
        Ok(pci)
    }

    /// How many errors of one kind it has had. From NVLink 5 on, the counters are
    /// [fields](FieldId::NVLINK_RECEIVE_ERRORS).
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetNvLinkErrorCounter")]
    #[inline]
    pub fn errors(&self, error: NvLinkError) -> Result<u64> {
        Ok(get!(self.device, nvmlDeviceGetNvLinkErrorCounter(self.index, error.to_c()))?)
    }

    /// The payload that it has carried so far.
    #[doc = reasons!()]
    pub fn traffic(&self) -> Result<NvLinkTraffic> {
        let bytes = |id| {
            let kibibytes = self.device.field_number(Field::new(id).scope(self.index));
            kibibytes.map(|kibibytes| Bytes(kibibytes.saturating_mul(1024)))
        };
        Ok(NvLinkTraffic {
            sent: bytes(FieldId::NVLINK_SENT_KIB)?,
            received: bytes(FieldId::NVLINK_RECEIVED_KIB)?,
        })
    }

    /// Sets its [error counts](Self::errors) back to 0.
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceResetNvLinkErrorCounters")]
    pub fn clear_errors(&self) -> Result<()> {
        Ok(ask!(self.device, nvmlDeviceResetNvLinkErrorCounters(self.index))?)
    }
}
