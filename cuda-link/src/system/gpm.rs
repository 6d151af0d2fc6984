//! The performance counters of Hopper and later GPUs.

use std::ptr;

use nvml_sys as sys;

use super::Device;
use super::call::known;
use super::fault::Fault;
use crate::{Error, Result};

open_enums! {
    /// What can be worked out from two [`GpmSample`]s. The rest are reached by `from_raw`.
    GpmMetric: nvmlGpmMetricId_t {
        /// The time in which any graphics or compute work ran.
        GRAPHICS_PERCENT = NVML_GPM_METRIC_GRAPHICS_UTIL,
        /// The multiprocessors that were busy.
        SM_PERCENT = NVML_GPM_METRIC_SM_UTIL,
        /// The resident warps, of the most that fit.
        SM_OCCUPANCY_PERCENT = NVML_GPM_METRIC_SM_OCCUPANCY,
        INTEGER_PERCENT = NVML_GPM_METRIC_INTEGER_UTIL,
        /// The time in which the tensor cores did anything.
        TENSOR_PERCENT = NVML_GPM_METRIC_ANY_TENSOR_UTIL,
        TENSOR_DFMA_PERCENT = NVML_GPM_METRIC_DFMA_TENSOR_UTIL,
        TENSOR_HMMA_PERCENT = NVML_GPM_METRIC_HMMA_TENSOR_UTIL,
        TENSOR_IMMA_PERCENT = NVML_GPM_METRIC_IMMA_TENSOR_UTIL,
        /// The memory bandwidth that was used.
        DRAM_PERCENT = NVML_GPM_METRIC_DRAM_BW_UTIL,
        FP64_PERCENT = NVML_GPM_METRIC_FP64_UTIL,
        FP32_PERCENT = NVML_GPM_METRIC_FP32_UTIL,
        FP16_PERCENT = NVML_GPM_METRIC_FP16_UTIL,
        PCIE_SENT_MIB_PER_SECOND = NVML_GPM_METRIC_PCIE_TX_PER_SEC,
        PCIE_RECEIVED_MIB_PER_SECOND = NVML_GPM_METRIC_PCIE_RX_PER_SEC,
        NVLINK_SENT_MIB_PER_SECOND = NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC,
        NVLINK_RECEIVED_MIB_PER_SECOND = NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC,
    }
}

/// A device's performance counters at one moment.
///
/// ```no_run
/// use cuda_link::system::{DeviceIndex, GpmMetric, Session};
///
/// let device = Session::open()?.device(DeviceIndex(0))?;
/// let before = device.gpm_sample()?;
/// std::thread::sleep(std::time::Duration::from_millis(200));
/// let metrics = [GpmMetric::SM_PERCENT, GpmMetric::TENSOR_PERCENT, GpmMetric::DRAM_PERCENT];
/// println!("{:?}", device.gpm_sample()?.metrics_since(&before, &metrics)?);
/// # Ok::<(), cuda_link::Error>(())
/// ```
#[derive(Debug)]
pub struct GpmSample {
    device: Device,
    handle: sys::nvmlGpmSample_t,
    /// The whole GPU, and the handle by which it was sampled, which NVML may have kept.
    source: (Device, sys::nvmlDevice_t),
}

// SAFETY: NVML is thread-safe, and a sample is only read once it is taken.
unsafe impl Send for GpmSample {}
// SAFETY: as above.
unsafe impl Sync for GpmSample {}

/// What fits the request of the first drivers with GPM. It has grown since, under one version.
const METRICS_PER_CALL: usize = 98;

const METRICS_GET: &str = "nvmlGpmMetricsGet";

impl Device {
    /// Whether [`gpm_sample`](Self::gpm_sample) works on this GPU.
    #[doc = reasons!()]
    #[doc(alias = "nvmlGpmQueryDeviceSupport")]
    pub fn is_gpm_supported(&self) -> Result<bool> {
        let version = sys::NVML_GPM_SUPPORT_VERSION;
        let raw = get_record!(self, nvmlGpmQueryDeviceSupport(), version)?;
        Ok(known("nvmlGpmQueryDeviceSupport", raw.isSupportedDevice)? != 0)
    }

    /// Reads the performance counters. For a MIG device, they are those of its GPU instance.
    #[doc = reasons!()]
    #[doc(
        alias = "nvmlGpmSampleAlloc",
        alias = "nvmlGpmSampleGet",
        alias = "nvmlGpmMigSampleGet",
        alias = "nvmlGpmSampleFree"
    )]
    pub fn gpm_sample(&self) -> Result<GpmSample> {
        let (gpu, instance) = match self.is_mig_device().unwrap_or(false) {
            true => (self.mig_parent()?, Some(self.gpu_instance()?)),
            false => (self.clone(), None),
        };
        let (session, hold, mut handle) = (self.session(), self.session().hold(), ptr::null_mut());
        let source = gpu.handle(&hold)?;
        // SAFETY: it writes one handle.
        unsafe { call!(session, nvmlGpmSampleAlloc(&mut handle)) }?;
        let sample = GpmSample { device: self.clone(), handle, source: (gpu, source) };
        // SAFETY: the GPU's handle is held, and the sample is new and from this library.
        unsafe {
            match instance {
                Some(instance) => call!(session, nvmlGpmMigSampleGet(source, instance, handle)),
                None => call!(session, nvmlGpmSampleGet(source, handle)),
            }
        }?;
        Ok(sample)
    }

    getters! {
        /// Whether the driver streams the counters, on Windows.
        #[doc(alias = "nvmlGpmQueryIfStreamingEnabled")]
        fn is_gpm_streaming() -> bool = nvmlGpmQueryIfStreamingEnabled();
    }

    setters! {
        /// Turns [streaming](Self::is_gpm_streaming) on or off.
        #[doc(alias = "nvmlGpmSetStreamingEnabled")]
        fn set_gpm_streaming(is_enabled: bool) = nvmlGpmSetStreamingEnabled(u32::from(is_enabled));
    }
}

impl GpmSample {
    /// These metrics over the time since an earlier sample, each with a result of its own.
    ///
    /// The samples should be more than 100 ms apart.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if they are of two devices or from
    /// before a reset, or one of the usual [reasons](crate::system#reasons).
    #[doc(alias = "nvmlGpmMetricsGet")]
    pub fn metrics_since(&self, earlier: &Self, metrics: &[GpmMetric]) -> Result<Vec<Result<f64>>> {
        if self.device != earlier.device {
            return Err(Error::invalid("the samples are of two devices"));
        }
        let hold = self.device.session().hold();
        for (gpu, sampled) in [&self.source, &earlier.source] {
            if gpu.handle(&hold)? != *sampled {
                return Err(Error::invalid("the GPU was reset after a sample was taken"));
            }
        }
        let mut values = Vec::with_capacity(metrics.len());
        for metrics in metrics.chunks(METRICS_PER_CALL) {
            // The spare records are room for a driver whose own has grown again.
            let mut records = vec![sys::nvmlGpmMetricsGet_t::default(); 4];
            let request = &mut records[0];
            request.version = sys::NVML_GPM_METRICS_GET_VERSION;
            request.numMetrics = metrics.len() as u32;
            (request.sample1, request.sample2) = (earlier.handle, self.handle);
            for (slot, metric) in request.metrics.iter_mut().zip(metrics) {
                (slot.metricId, slot.value) = (metric.0, f64::NAN);
            }
            // SAFETY: both samples are alive and from this library, and the count fits the record.
            unsafe { call!(self.device.session(), nvmlGpmMetricsGet(records.as_mut_ptr())) }?;
            values.extend(records[0].metrics.iter().take(metrics.len()).map(|slot| {
                Fault::check(METRICS_GET, slot.nvmlReturn)?;
                let value = Some(slot.value).filter(|value| value.is_finite());
                Ok(value.ok_or(Fault::no_value(METRICS_GET))?)
            }));
        }
        Ok(values)
    }
}

impl Drop for GpmSample {
    fn drop(&mut self) {
        // SAFETY: the sample is ours, and is not used again.
        let _ = unsafe { call!(self.device.session(), nvmlGpmSampleFree(self.handle)) };
    }
}
