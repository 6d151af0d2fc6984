//! Between NVML's devices and CUDA's, by UUID.

use std::fmt;

use super::{Device, Session};
use crate::driver::sys::{CUresult, CUuuid};
use crate::driver::{Driver, checked};
use crate::{Error, ErrorKind, Result};

/// A device's number in this process's CUDA, as `cuDeviceGet` and `cudaSetDevice` take it.
///
/// It follows `CUDA_VISIBLE_DEVICES` and `CUDA_DEVICE_ORDER`, and by default puts the fastest GPU
/// first. So it is often not the [`DeviceIndex`](super::DeviceIndex).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct CudaOrdinal(pub u32);

impl fmt::Display for CudaOrdinal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Session {
    /// The GPU or MIG device that CUDA knows by this number.
    ///
    /// This initialises the CUDA driver, which then stays so until the process ends.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if CUDA sees no such device, and [`ErrorKind::MissingLibrary`] or
    /// [`ErrorKind::Driver`] if the CUDA driver is absent or fails.
    pub fn device_by_cuda_ordinal(&self, ordinal: CudaOrdinal) -> Result<Device> {
        let uuids = visible_uuids()?;
        let uuid = uuids.get(ordinal.0 as usize).ok_or_else(|| {
            hidden(format!("CUDA has no device {ordinal}: it sees {}", uuids.len()))
        })?;
        match self.device_by_uuid(&format!("GPU-{uuid}")) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.device_by_uuid(&format!("MIG-{uuid}")).map_err(|_| error)
            }
            found => found,
        }
    }
}

impl Device {
    /// The number that CUDA knows this device by, in this process.
    ///
    /// This initialises the CUDA driver, which then stays so until the process ends.
    ///
    /// # Errors
    ///
    /// As for [`Session::device_by_cuda_ordinal`]. With MIG on, CUDA sees a MIG device and not its
    /// parent.
    pub fn cuda_ordinal(&self) -> Result<CudaOrdinal> {
        let uuid = self.uuid()?;
        let bare = uuid.split_once('-').map_or("", |(_, bare)| bare);
        let found = (0..).zip(visible_uuids()?).find(|(_, seen)| seen.eq_ignore_ascii_case(bare));
        let (ordinal, _) = found.ok_or_else(|| hidden(format!("CUDA does not see {uuid}")))?;
        Ok(CudaOrdinal(ordinal))
    }
}

fn hidden(message: String) -> Error {
    Error::new(ErrorKind::NotFound, message).with_fix("check CUDA_VISIBLE_DEVICES")
}

/// The UUIDs of CUDA's devices in its order, as NVML spells them after the prefix.
fn visible_uuids() -> Result<Vec<String>> {
    let driver = Driver::shared()?;
    match driver.init() {
        Err(error) if error.code() == Some(CUresult::CUDA_ERROR_NO_DEVICE.0.cast_signed()) => {
            return Ok(Vec::new());
        }
        started => started?,
    }
    let uuid_of = |ordinal| {
        let (device, mut uuid) = (driver.device(ordinal)?, CUuuid::default());
        // SAFETY: it writes one UUID, and checks the device.
        unsafe { checked!(driver, "tell a GPU's UUID", cuDeviceGetUuid_v2(&mut uuid, device)) }?;
        let digits = uuid.bytes.iter().enumerate().map(|(place, byte)| {
            format!("{}{byte:02x}", if matches!(place, 4 | 6 | 8 | 10) { "-" } else { "" })
        });
        Ok(digits.collect())
    };
    (0..driver.device_count()?).map(uuid_of).collect()
}
