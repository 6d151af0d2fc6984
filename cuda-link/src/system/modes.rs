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

/// A setting whose change takes effect at the next reset or reboot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Pending<T> {
    /// What it is now.
    pub current: T,
    /// What it will be then.
    pub pending: T,
}

impl<T> Pending<T> {
    pub(super) fn new((current, pending): (u32, u32), convert: impl Fn(u32) -> T) -> Self {
        Self { current: convert(current), pending: convert(pending) }
    }
}

impl Device {
    /// The kind of driver that runs the GPU, on Windows.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetDriverModel")]
    pub fn driver_model(&self) -> Result<Pending<DriverModel>> {
        let models = get_pair!(self, nvmlDeviceGetDriverModel_v2())
            .or_older(|| get_pair!(self, nvmlDeviceGetDriverModel()))?;
        Ok(Pending::new(models, DriverModel))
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
        Ok(Pending::new(get_pair!(self, nvmlDeviceGetGpuOperationMode())?, OperationMode))
    }

    getters! {
        /// Whether only root may change these settings.
        #[doc(alias = "nvmlDeviceGetAPIRestriction")]
        fn is_restricted(api: RestrictedApi) -> bool = nvmlDeviceGetAPIRestriction(api.to_c());
    }

    setters! {
        /// Sets the [operation mode](Self::operation_mode).
        #[doc(alias = "nvmlDeviceSetGpuOperationMode")]
        fn set_operation_mode(mode: OperationMode) = nvmlDeviceSetGpuOperationMode(mode.to_c());

        /// Keeps these settings for root, or opens them to all.
        #[doc(alias = "nvmlDeviceSetAPIRestriction")]
        fn set_restricted(api: RestrictedApi, is_restricted: bool) =
            nvmlDeviceSetAPIRestriction(api.to_c(), switch(is_restricted));
    }
}
