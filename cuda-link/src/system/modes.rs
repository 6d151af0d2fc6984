//! What a GPU is set up for, and who may change its clocks.

use nvml_sys as sys;

use super::Device;
use super::call::switch;
use super::fault::Fallback;
use crate::Result;

open_enums! {
    /// The kind of Windows driver that runs a GPU.
    DriverModel: nvmlDriverModel_t {
        /// For displays.
        WDDM = NVML_DRIVER_WDDM,
        /// For computing, by NVIDIA's own means.
        TCC = NVML_DRIVER_WDM,
        /// For computing, by Microsoft's.
        MCDM = NVML_DRIVER_MCDM,
    }

    /// Which parts of a GPU are powered.
    OperationMode: nvmlGpuOperationMode_t {
        ALL_ON = NVML_GOM_ALL_ON,
        /// There are no graphics.
        COMPUTE = NVML_GOM_COMPUTE,
        /// Double precision is slow.
        LOW_DOUBLE_PRECISION = NVML_GOM_LOW_DP,
    }

    /// Settings that can be kept for root, or opened to all.
    RestrictedApi: nvmlRestrictedAPI_t {
        APPLICATION_CLOCKS = NVML_RESTRICTED_API_SET_APPLICATION_CLOCKS,
        AUTO_BOOST = NVML_RESTRICTED_API_SET_AUTO_BOOSTED_CLOCKS,
    }
}

/// A setting whose change takes effect at the next reboot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Pending<T> {
    /// What it is now.
    pub current: T,
    /// What it will be then.
    pub pending: T,
}

impl Device {
    /// The kind of driver that runs the GPU, on Windows.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetDriverModel")]
    pub fn driver_model(&self) -> Result<Pending<DriverModel>> {
        let (current, pending) = get_pair!(self, nvmlDeviceGetDriverModel_v2())
            .or_older(|| get_pair!(self, nvmlDeviceGetDriverModel()))?;
        Ok(Pending { current: DriverModel(current), pending: DriverModel(pending) })
    }

    /// Sets the [driver model](Self::driver_model). With `even_with_display`, a GPU that drives a
    /// display can leave WDDM too. Unplug that display before the reboot.
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceSetDriverModel")]
    pub fn set_driver_model(&self, model: DriverModel, even_with_display: bool) -> Result<()> {
        let flags = if even_with_display { sys::nvmlFlagForce } else { sys::nvmlFlagDefault };
        Ok(ask!(self, nvmlDeviceSetDriverModel(model.to_c(), flags))?)
    }

    /// Which parts of the GPU are powered, on the Kepler and Maxwell boards that can choose.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetGpuOperationMode")]
    pub fn operation_mode(&self) -> Result<Pending<OperationMode>> {
        let (current, pending) = get_pair!(self, nvmlDeviceGetGpuOperationMode())?;
        Ok(Pending { current: OperationMode(current), pending: OperationMode(pending) })
    }

    /// Sets the [operation mode](Self::operation_mode).
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceSetGpuOperationMode")]
    pub fn set_operation_mode(&self, mode: OperationMode) -> Result<()> {
        Ok(ask!(self, nvmlDeviceSetGpuOperationMode(mode.to_c()))?)
    }

    /// Whether only root may change these settings.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetAPIRestriction")]
    pub fn is_restricted(&self, api: RestrictedApi) -> Result<bool> {
        Ok(get!(self, nvmlDeviceGetAPIRestriction(api.to_c()))? != 0)
    }

    /// Keeps these settings for root, or opens them to all.
    #[doc = refusals!()]
    #[doc(alias = "nvmlDeviceSetAPIRestriction")]
    pub fn set_restricted(&self, api: RestrictedApi, is_restricted: bool) -> Result<()> {
        Ok(ask!(self, nvmlDeviceSetAPIRestriction(api.to_c(), switch(is_restricted)))?)
    }
}
