//! A running vGPU's licence.

use nvml_sys as sys;

use crate::Result;
use crate::system::Vgpu;
use crate::system::fault::Fallback;

open_enums! {
    /// How far a vGPU has got in obtaining a licence.
    LicenseState {
        UNINITIALIZED = NVML_GRID_LICENSE_STATE_UNINITIALIZED,
        /// It has none, but still runs at full speed.
        UNLICENSED_UNRESTRICTED = NVML_GRID_LICENSE_STATE_UNLICENSED_UNRESTRICTED,
        UNLICENSED_RESTRICTED = NVML_GRID_LICENSE_STATE_UNLICENSED_RESTRICTED,
        UNLICENSED = NVML_GRID_LICENSE_STATE_UNLICENSED,
        LICENSED = NVML_GRID_LICENSE_STATE_LICENSED,
    }
}

/// When a licence ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum LicenseExpiry {
    /// It is permanent.
    Never,
    /// At this time, in a zone that NVIDIA does not state.
    At {
        /// The year, month and day.
        date: (u32, u16, u16),
        /// The hour, minute and second.
        time: (u16, u16, u16),
    },
}

records! {
    /// A vGPU's licence.
    #[derive(Copy, Eq)]
    pub struct VgpuLicense {
        /// Whether it has one.
        pub is_licensed: bool,
        /// How far it has got in obtaining one, if the driver tells.
        pub state: Option<LicenseState>,
        /// When it ends, if the driver tells.
        pub expiry: Option<LicenseExpiry>,
    }
}

impl Vgpu {
    /// Its licence.
    #[doc = reasons!()]
    #[doc(alias = "nvmlVgpuInstanceGetLicenseInfo")]
    pub fn license(&self) -> Result<VgpuLicense> {
        let newest = get_record!(self, nvmlVgpuInstanceGetLicenseInfo_v2())
            .map(|raw| (raw.isLicensed, raw.licenseExpiry, Some(raw.currentState)));
        let (is_licensed, end, state) = newest.or_older(|| {
            let raw = get_record!(self, nvmlVgpuInstanceGetLicenseInfo())?;
            Ok((raw.isLicensed, raw.licenseExpiry, None))
        })?;
        let expiry = match end.status.into() {
            sys::NVML_GRID_LICENSE_EXPIRY_PERMANENT => Some(LicenseExpiry::Never),
            sys::NVML_GRID_LICENSE_EXPIRY_VALID => Some(LicenseExpiry::At {
                date: (end.year, end.month, end.day),
                time: (end.hour, end.min, end.sec),
            }),
            _ => None,
        };
        let state = state.filter(|&state| state != sys::NVML_GRID_LICENSE_STATE_UNKNOWN);
        Ok(VgpuLicense { is_licensed: is_licensed != 0, state: state.map(LicenseState), expiry })
    }
}
