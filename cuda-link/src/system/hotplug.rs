//! Taking GPUs away from the driver and bringing them back, on Linux.

use std::ffi::c_char;

use nvml_sys as sys;

use super::call::{switch, text};
use super::pci::pci;
use super::{Pci, Session};
use crate::{Error, Result};

/// How far [`Session::remove_gpu`] goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Removal {
    /// The driver lets go of the GPU, and the system still lists it.
    FromDriver,
    /// The system forgets it too.
    FromSystem,
    /// The system forgets it, and its PCIe link is shut down.
    WithLink,
}

records! {
    /// A GPU that the driver was told to leave alone.
    #[derive(Eq)]
    pub struct ExcludedDevice {
        /// Its UUID.
        pub uuid: String,
        /// Where it is.
        pub pci: Pci,
    }
}

impl Session {
    /// The GPUs that the driver was told to leave alone.
    #[doc = reasons!()]
    #[doc(alias = "nvmlGetExcludedDeviceCount", alias = "nvmlGetExcludedDeviceInfoByIndex")]
    pub fn excluded_devices(&self) -> Result<Vec<ExcludedDevice>> {
        // SAFETY: it writes one number.
        let count = unsafe { call_for_number!(self, nvmlGetExcludedDeviceCount()) }?;
        let read = |index| {
            // SAFETY: it checks the index, and fills one record.
            let raw = unsafe { call_for_record!(self, nvmlGetExcludedDeviceInfoByIndex(index)) }?;
            Ok(ExcludedDevice { uuid: text(&raw.uuid), pci: pci!(raw.pciInfo) })
        };
        (0..count).map(read).collect()
    }

    /// Whether the GPU at this PCI address is hidden from new processes.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceQueryDrainState")]
    pub fn is_draining(&self, bus_id: &str) -> Result<bool> {
        let mut address = address(bus_id)?;
        // SAFETY: it reads one record, and writes one number.
        Ok(unsafe { call_for_number!(self, nvmlDeviceQueryDrainState(&mut address)) }? != 0)
    }

    /// Hides the GPU at this PCI address from new processes, or shows it again. Its persistence
    /// must be off. Devices are found again as after [`remove_gpu`](Self::remove_gpu).
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceModifyDrainState")]
    pub fn set_draining(&self, bus_id: &str, is_draining: bool) -> Result<()> {
        let mut address = address(bus_id)?;
        // SAFETY: it reads one record, and every handle is renewed afterwards.
        Ok(self.renewing(|| unsafe {
            call!(self, nvmlDeviceModifyDrainState(&mut address, switch(is_draining)))
        })?)
    }

    /// Takes the [draining](Self::set_draining) GPU at this PCI address from the driver.
    ///
    /// The other GPUs' indices may change, but each [`Device`](super::Device) stays with its GPU.
    /// One whose GPU is gone answers [`NotFound`](crate::ErrorKind::NotFound) until it is
    /// [back](Self::discover_gpus). Handles that other code in this process got from NVML end.
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceRemoveGpu")]
    pub fn remove_gpu(&self, bus_id: &str, removal: Removal) -> Result<()> {
        use sys::{nvmlDetachGpuState_t as Gpu, nvmlPcieLinkState_t as Link};
        let mut address = address(bus_id)?;
        let (gpu, link) = match removal {
            Removal::FromDriver => (Gpu::NVML_DETACH_GPU_KEEP, Link::NVML_PCIE_LINK_KEEP),
            Removal::FromSystem => (Gpu::NVML_DETACH_GPU_REMOVE, Link::NVML_PCIE_LINK_KEEP),
            Removal::WithLink => (Gpu::NVML_DETACH_GPU_REMOVE, Link::NVML_PCIE_LINK_SHUT_DOWN),
        };
        // SAFETY: it reads one record, and every handle is renewed afterwards.
        Ok(self
            .renewing(|| unsafe { call!(self, nvmlDeviceRemoveGpu_v2(&mut address, gpu, link)) })?)
    }

    /// Looks for removed GPUs at this PCI address, or everywhere. It takes seconds for each one.
    /// Devices are found again as after [`remove_gpu`](Self::remove_gpu).
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceDiscoverGpus")]
    pub fn discover_gpus(&self, bus_id: Option<&str>) -> Result<()> {
        let mut address = bus_id.map(address).transpose()?.unwrap_or_default();
        // SAFETY: it reads one record, and every handle is renewed afterwards.
        Ok(self.renewing(|| unsafe { call!(self, nvmlDeviceDiscoverGpus(&mut address)) })?)
    }
}

/// C's record for an address such as `00000000:3B:00.0`.
fn address(bus_id: &str) -> Result<sys::nvmlPciInfo_t> {
    let numbers = bus_id.split([':', '.']).map(|number| u32::from_str_radix(number, 16).ok());
    let numbers: Option<Vec<_>> = numbers.collect();
    let Some(&[domain, bus @ ..=0xff, device @ ..=0x1f, 0]) = numbers.as_deref() else {
        let message = format!("{bus_id:?} is not a GPU's PCI address");
        return Err(Error::invalid(message).with_fix("write it as 00000000:3B:00.0"));
    };
    let mut raw = sys::nvmlPciInfo_t { domain, bus, device, ..Default::default() };
    for (buffer, digits) in [(&mut raw.busId[..], 8), (&mut raw.busIdLegacy[..15], 4)] {
        let text = format!("{domain:0digits$X}:{bus:02X}:{device:02X}.0");
        buffer.iter_mut().zip(text.bytes()).for_each(|(to, byte)| *to = byte as c_char);
    }
    Ok(raw)
}
