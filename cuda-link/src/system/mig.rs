//! Multi-Instance GPU: one GPU, cut into several devices.

use super::fault::Fallback;
use super::gate::Hold;
use super::{Bytes, Device, Pending, units};
use crate::Result;

records! {
    /// A MIG device's part of its GPU. The engines are shared within its GPU instance.
    #[derive(Copy, Eq)]
    pub struct MigAttributes {
        /// Its multiprocessors.
        pub multiprocessor_count: u32,
        /// Its copy engines.
        pub copy_engine_count: u32,
        /// Its video decoders.
        pub decoder_count: u32,
        /// Its video encoders.
        pub encoder_count: u32,
        /// Its JPEG decoders.
        pub jpeg_count: u32,
        /// Its optical flow accelerators.
        pub optical_flow_count: u32,
        /// The slices of its GPU instance. The first drivers with MIG don't tell this or the rest.
        pub gpu_slice_count: Option<u32>,
        /// The slices of its compute instance.
        pub compute_slice_count: Option<u32>,
        /// Its memory.
        pub memory: Option<Bytes>,
    }
}

/// [`MigAttributes`] from the fields that both of C's records have.
macro_rules! attributes {
    ($raw:expr) => {
        MigAttributes {
            multiprocessor_count: $raw.multiprocessorCount,
            copy_engine_count: $raw.sharedCopyEngineCount,
            decoder_count: $raw.sharedDecoderCount,
            encoder_count: $raw.sharedEncoderCount,
            jpeg_count: $raw.sharedJpegCount,
            optical_flow_count: $raw.sharedOfaCount,
            gpu_slice_count: None,
            compute_slice_count: None,
            memory: None,
        }
    };
}

impl Device {
    getters! {
        /// The most MIG devices that this GPU can have.
        #[doc(alias = "nvmlDeviceGetMaxMigDeviceCount")]
        fn max_mig_device_count() -> u32 = nvmlDeviceGetMaxMigDeviceCount();

        /// Whether this is a MIG device, and not a whole GPU.
        #[doc(alias = "nvmlDeviceIsMigDeviceHandle")]
        fn is_mig_device() -> bool = nvmlDeviceIsMigDeviceHandle();

        /// The id of this MIG device's GPU instance.
        #[doc(alias = "nvmlDeviceGetGpuInstanceId")]
        fn gpu_instance() -> u32 = nvmlDeviceGetGpuInstanceId();

        /// The id of this MIG device's compute instance, within its GPU instance.
        #[doc(alias = "nvmlDeviceGetComputeInstanceId")]
        fn compute_instance() -> u32 = nvmlDeviceGetComputeInstanceId();

        /// Whether this GPU is cut into MIG devices.
        #[doc(alias = "nvmlDeviceGetMigMode")]
        fn mig_mode() -> Pending<bool> = nvmlDeviceGetMigMode();
    }

    /// The MIG devices that this GPU has now, each with a result of its own.
    ///
    /// Ask again after the instances change: NVML gives an old device's handle to a new one.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetMigDeviceHandleByIndex")]
    pub fn mig_devices(&self) -> Result<Vec<Result<Self>>> {
        const NAME: &str = "nvmlDeviceGetMigDeviceHandleByIndex";
        if !self.mig_mode()?.current {
            return Ok(Vec::new());
        }
        let slots = (0..self.max_mig_device_count()?.min(256)).filter_map(|index| {
            // SAFETY: the hold keeps the handle valid, and the call writes one more.
            let fill = |hold: &Hold, handle: &mut _| unsafe {
                let gpu = self.handle(hold)?;
                call!(self.session(), nvmlDeviceGetMigDeviceHandleByIndex(gpu, index, handle))
            };
            let device = self.session().read_device(NAME, fill).map(Some).or_empty();
            device.map_err(Into::into).transpose()
        });
        Ok(slots.collect())
    }

    /// The GPU that this MIG device is a part of.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetDeviceHandleFromMigDeviceHandle")]
    pub fn mig_parent(&self) -> Result<Self> {
        // SAFETY: the hold keeps the handle valid, and the call writes one more.
        let fill = |hold: &Hold, parent: &mut _| unsafe {
            let part = self.handle(hold)?;
            call!(self.session(), nvmlDeviceGetDeviceHandleFromMigDeviceHandle(part, parent))
        };
        Ok(self.session().read_device("nvmlDeviceGetDeviceHandleFromMigDeviceHandle", fill)?)
    }

    /// This MIG device's part of its GPU.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetAttributes")]
    pub fn mig_attributes(&self) -> Result<MigAttributes> {
        let newest = get_record!(self, nvmlDeviceGetAttributes_v2());
        let newest = newest.map(|raw| MigAttributes {
            gpu_slice_count: Some(raw.gpuInstanceSliceCount),
            compute_slice_count: Some(raw.computeInstanceSliceCount),
            memory: units::mebibytes(raw.memorySizeMB),
            ..attributes!(raw)
        });
        Ok(newest.or_older(|| {
            get_record!(self, nvmlDeviceGetAttributes()).map(|raw| attributes!(raw))
        })?)
    }
}
