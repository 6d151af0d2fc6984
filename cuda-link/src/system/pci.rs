//! A GPU's PCI address and its link.

use std::ffi::c_char;

use nvml_sys as sys;

use super::call::text;
use super::fault::{Fallback, Fault};
use super::{BytesPerSecond, Device};
use crate::Result;

open_enums! {
    /// The bus that a GPU is on.
    BusKind {
        UNKNOWN = NVML_BUS_TYPE_UNKNOWN,
        PCI = NVML_BUS_TYPE_PCI,
        PCIE = NVML_BUS_TYPE_PCIE,
        FPCI = NVML_BUS_TYPE_FPCI,
        AGP = NVML_BUS_TYPE_AGP,
    }

    /// Which way data goes, as the GPU sees it.
    PcieDirection: nvmlPcieUtilCounter_t {
        SENT = NVML_PCIE_UTIL_TX_BYTES,
        RECEIVED = NVML_PCIE_UTIL_RX_BYTES,
    }

    /// A chip that joins the GPUs of one board to the bus.
    BridgeKind: nvmlBridgeChipType_t {
        PLX = NVML_BRIDGE_CHIP_PLX,
        BRO4 = NVML_BRIDGE_CHIP_BRO4,
    }
}

records! {
    /// Where a device is on the PCI bus, and what it says that it is.
    #[derive(Eq)]
    pub struct Pci {
        /// The address as text, such as `00000000:3B:00.0`.
        pub bus_id: String,
        /// The first number of the address.
        pub domain: u32,
        /// The second number of the address.
        pub bus: u32,
        /// The third number of the address.
        pub device: u32,
        /// The chip's maker: `0x10de` for NVIDIA.
        pub vendor_id: u16,
        /// The chip.
        pub device_id: u16,
        /// The board in the upper half, and its maker in the lower.
        pub subsystem_id: u32,
        /// The class: 3 for a display controller. Old drivers and remote ends have none.
        pub base_class: Option<u32>,
        /// The subclass, where there is a class.
        pub sub_class: Option<u32>,
    }

    /// A bridge chip on a board.
    #[derive(Copy, Eq)]
    pub struct Bridge {
        /// Which chip it is.
        pub kind: BridgeKind,
        /// Its firmware's version, if it tells.
        pub firmware_version: Option<u32>,
    }

    /// The speed of a PCIe link.
    #[derive(Copy, Eq)]
    pub struct PcieLink {
        /// The generation, such as 5.
        pub generation: u32,
        /// The number of lanes.
        pub width: u32,
    }
}

/// A [`Pci`] from any of C's records for it, which share these names.
macro_rules! pci {
    ($raw:expr) => {
        Pci {
            bus_id: $crate::system::pci::bus_id(&$raw.busId),
            domain: $raw.domain,
            bus: $raw.bus,
            device: $raw.device,
            vendor_id: $raw.pciDeviceId as u16,
            device_id: ($raw.pciDeviceId >> 16) as u16,
            subsystem_id: $raw.pciSubSystemId,
            base_class: None,
            sub_class: None,
        }
    };
}

pub(super) use pci;

/// Old records spell the domain with four digits. This gives every driver the same spelling.
pub(super) fn bus_id(characters: &[c_char]) -> String {
    let bus_id = text(characters);
    match bus_id.split_once(':') {
        Some((short, rest)) if short.len() < 8 => format!("{short:0>8}:{rest}"),
        _ => bus_id,
    }
}

impl Device {
    /// The GPU's PCI address and ids.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetPciInfoExt", alias = "nvmlDeviceGetPciInfo")]
    pub fn pci(&self) -> Result<Pci> {
        let version = sys::nvmlPciInfoExt_v1;
        let pci = get_record!(self, nvmlDeviceGetPciInfoExt(), version)
            .map(|raw| Pci {
                base_class: Some(raw.baseClass),
                sub_class: Some(raw.subClass),
                ..pci!(raw)
            })
            .or_older(|| get_record!(self, nvmlDeviceGetPciInfo_v3()).map(|raw| pci!(raw)))
            .or_older(|| get_record!(self, nvmlDeviceGetPciInfo_v2()).map(|raw| pci!(raw)))
            .or_older(|| get_record!(self, nvmlDeviceGetPciInfo()).map(|raw| pci!(raw)));
        Ok(pci?)
    }

    getters! {
        /// The bus that the GPU is on.
        #[doc(alias = "nvmlDeviceGetBusType")]
        fn bus_kind() -> BusKind = nvmlDeviceGetBusType();

        /// The newest generation that this GPU can use in any machine.
        #[doc(alias = "nvmlDeviceGetGpuMaxPcieLinkGeneration")]
        fn supported_pcie_generation() -> u32 = nvmlDeviceGetGpuMaxPcieLinkGeneration();

        /// How many packets had to be sent again.
        #[doc(alias = "nvmlDeviceGetPcieReplayCounter")]
        fn pcie_replays() -> u32 = nvmlDeviceGetPcieReplayCounter();

        /// The rate of one lane now, in millions of transfers a second.
        #[doc(alias = "nvmlDeviceGetPcieSpeed")]
        fn pcie_megatransfers() -> u32 = nvmlDeviceGetPcieSpeed();

        /// The number of the GPU's interrupt.
        #[doc(alias = "nvmlDeviceGetIrqNum")]
        fn interrupt() -> u32 = nvmlDeviceGetIrqNum();
    }

    /// The link now. An idle GPU slows it down.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetCurrPcieLinkGeneration", alias = "nvmlDeviceGetCurrPcieLinkWidth")]
    #[inline]
    pub fn pcie_link(&self) -> Result<PcieLink> {
        Ok(PcieLink {
            generation: get!(self, nvmlDeviceGetCurrPcieLinkGeneration())?,
            width: get!(self, nvmlDeviceGetCurrPcieLinkWidth())?,
        })
    }

    /// The fastest link that this GPU can have in this machine.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetMaxPcieLinkGeneration", alias = "nvmlDeviceGetMaxPcieLinkWidth")]
    #[inline]
    pub fn max_pcie_link(&self) -> Result<PcieLink> {
        Ok(PcieLink {
            generation: get!(self, nvmlDeviceGetMaxPcieLinkGeneration())?,
            width: get!(self, nvmlDeviceGetMaxPcieLinkWidth())?,
        })
    }

    /// The traffic on the link. NVML measures it while the call waits, for 20 ms.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetPcieThroughput")]
    #[inline]
    pub fn pcie_throughput(&self, direction: PcieDirection) -> Result<BytesPerSecond> {
        let kibibytes = get!(self, nvmlDeviceGetPcieThroughput(direction.to_c()))?;
        Ok(BytesPerSecond(u64::from(kibibytes) * 1024))
    }

    /// The highest [rate](Self::pcie_megatransfers) that the link can have.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetPcieLinkMaxSpeed")]
    pub fn max_pcie_megatransfers(&self) -> Result<u32> {
        // The answer is a generation of PCIe, and from the third on each doubles the rate.
        match get!(self, nvmlDeviceGetPcieLinkMaxSpeed())? {
            generation @ 1..=2 => Ok(2500 * generation),
            generation @ 3..=8 => Ok(1000 << generation),
            _ => Err(Fault::no_value("nvmlDeviceGetPcieLinkMaxSpeed").into()),
        }
    }

    /// The bridge chips of a board with several GPUs, from the one nearest this GPU.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetBridgeChipInfo")]
    pub fn bridges(&self) -> Result<Vec<Bridge>> {
        let raw = get_record!(self, nvmlDeviceGetBridgeChipInfo())?;
        let bridges = raw.bridgeChipInfo.iter().take(raw.bridgeCount.into()).map(|chip| Bridge {
            kind: BridgeKind(chip.type_.0),
            firmware_version: Some(chip.fwVersion).filter(|&version| version != 0),
        });
        Ok(bridges.collect())
    }
}
