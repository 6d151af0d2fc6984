//! How busy a device is.

use std::time::{Duration, SystemTime};

use nvml_sys as sys;

use super::call::known;
use super::fault::Fallback;
use super::units::microseconds;
use super::{Device, Percent, Value, units};
use crate::Result;

/// A fixed-function unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// The video encoder.
    Encoder,
    /// The video decoder.
    Decoder,
    /// The JPEG decoder.
    Jpeg,
    /// The optical flow accelerator.
    OpticalFlow,
}

open_enums! {
    /// A series that the driver keeps recent samples of.
    SampleKind: nvmlSamplingType_t {
        POWER_MILLIWATTS = NVML_TOTAL_POWER_SAMPLES,
        MODULE_POWER_MILLIWATTS = NVML_MODULE_POWER_SAMPLES,
        GPU_PERCENT = NVML_GPU_UTILIZATION_SAMPLES,
        MEMORY_PERCENT = NVML_MEMORY_UTILIZATION_SAMPLES,
        ENCODER_PERCENT = NVML_ENC_UTILIZATION_SAMPLES,
        DECODER_PERCENT = NVML_DEC_UTILIZATION_SAMPLES,
        JPEG_PERCENT = NVML_JPG_UTILIZATION_SAMPLES,
        OPTICAL_FLOW_PERCENT = NVML_OFA_UTILIZATION_SAMPLES,
        /// In a unit that NVIDIA does not state.
        PROCESSOR_CLOCK = NVML_PROCESSOR_CLK_SAMPLES,
        /// In a unit that NVIDIA does not state.
        MEMORY_CLOCK = NVML_MEMORY_CLK_SAMPLES,
    }

    /// A part of the GPU whose load decides the performance state.
    LoadDomain: nvmlGpuUtilizationDomainId_t {
        GPU = NVML_GPU_UTILIZATION_DOMAIN_GPU,
        MEMORY = NVML_GPU_UTILIZATION_DOMAIN_FB,
        VIDEO = NVML_GPU_UTILIZATION_DOMAIN_VID,
        BUS = NVML_GPU_UTILIZATION_DOMAIN_BUS,
    }

    /// A video format.
    VideoCodec: nvmlEncoderType_t {
        H264 = NVML_ENCODER_QUERY_H264,
        HEVC = NVML_ENCODER_QUERY_HEVC,
        AV1 = NVML_ENCODER_QUERY_AV1,
    }
}

records! {
    /// How much of the last sampling period, a second at most, the GPU was at work.
    #[derive(Copy, Eq)]
    pub struct Utilization {
        /// The time in which any kernel ran, however small.
        pub gpu: Percent,
        /// The time in which memory was read or written.
        pub memory: Percent,
    }

    /// How busy an [`Engine`] was.
    #[derive(Copy, Eq)]
    pub struct EngineUtilization {
        /// The share of the period in which it was at work.
        pub busy: Percent,
        /// The period.
        pub period: Duration,
    }

    /// One reading in a series.
    #[derive(Copy)]
    pub struct Sample {
        /// When it was taken.
        pub time: SystemTime,
        /// What was read.
        pub value: Value,
    }

    /// A domain's load, and the loads at which the performance state changes.
    #[derive(Copy, Eq)]
    pub struct DomainLoad {
        /// The domain.
        pub domain: LoadDomain,
        /// Its load.
        pub busy: Percent,
        /// Above this, the GPU speeds up.
        pub raise_above: Percent,
        /// Below this, it slows down.
        pub lower_below: Percent,
    }

    /// The video encoder's sessions, taken together.
    #[derive(Copy, Eq)]
    pub struct EncoderStats {
        /// How many there are.
        pub session_count: u32,
        /// Their recent average rate.
        pub frames_per_second: u32,
        /// Their recent average time for a frame.
        pub latency: Duration,
    }

    /// One stream that is being encoded.
    #[derive(Copy, Eq)]
    pub struct EncoderSession {
        /// The driver's number for it.
        pub id: u32,
        /// The process that owns it.
        pub pid: u32,
        /// Its format.
        pub codec: VideoCodec,
        /// Its width in pixels.
        pub width: u32,
        /// Its height in pixels.
        pub height: u32,
        /// Its recent average rate.
        pub frames_per_second: u32,
        /// Its recent average time for a frame.
        pub latency: Duration,
    }
}

impl EncoderSession {
    pub(super) fn new(raw: &sys::nvmlEncoderSessionInfo_t) -> Self {
        Self {
            id: raw.sessionId,
            pid: raw.pid,
            codec: VideoCodec(raw.codecType.0),
            width: raw.hResolution,
            height: raw.vResolution,
            frames_per_second: raw.averageFps,
            latency: microseconds(raw.averageLatency),
        }
    }
}

impl Device {
    /// How much of the time the GPU and its memory were at work.
    ///
    /// For how much of the GPU that work filled, see [`gpm_sample`](Self::gpm_sample).
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetUtilizationRates")]
    #[inline]
    pub fn utilization(&self) -> Result<Utilization> {
        let raw = get_record!(self, nvmlDeviceGetUtilizationRates(), gpu = !0, memory = !0)?;
        let percent = |share: u32| known("nvmlDeviceGetUtilizationRates", share).map(Percent);
        Ok(Utilization { gpu: percent(raw.gpu)?, memory: percent(raw.memory)? })
    }

    /// How busy a fixed-function unit was.
    #[doc = reasons!()]
    #[doc(
        alias = "nvmlDeviceGetEncoderUtilization",
        alias = "nvmlDeviceGetDecoderUtilization",
        alias = "nvmlDeviceGetJpgUtilization",
        alias = "nvmlDeviceGetOfaUtilization"
    )]
    #[inline]
    pub fn engine_utilization(&self, engine: Engine) -> Result<EngineUtilization> {
        let (busy, period) = match engine {
            Engine::Encoder => get_pair!(self, nvmlDeviceGetEncoderUtilization()),
            Engine::Decoder => get_pair!(self, nvmlDeviceGetDecoderUtilization()),
            Engine::Jpeg => get_pair!(self, nvmlDeviceGetJpgUtilization()),
            Engine::OpticalFlow => get_pair!(self, nvmlDeviceGetOfaUtilization()),
        }?;
        Ok(EngineUtilization { busy: Percent(busy), period: microseconds(period) })
    }

    /// The samples that the driver took after `since`, and still has.
    ///
    /// Pass `UNIX_EPOCH` for all of them, and after that the time of the latest one.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetSamples")]
    pub fn samples(&self, kind: SampleKind, since: SystemTime) -> Result<Vec<Sample>> {
        let since = units::timestamp(since);
        let mut value_type = sys::nvmlValueType_t(u32::MAX);
        let samples = get_list!(self, nvmlDeviceGetSamples(kind.to_c(), since, &mut value_type));
        let sample = |raw: sys::nvmlSample_t| {
            // SAFETY: the record was zeroed before NVML filled it.
            let value = unsafe { Value::read(value_type, &raw.sampleValue) }?;
            Some(Sample { time: units::time(raw.timeStamp), value })
        };
        let newer = samples.or_empty()?.into_iter().filter(|raw| raw.timeStamp > since);
        Ok(newer.filter_map(sample).collect())
    }

    /// The loads that decide the performance state, for the domains that this GPU has.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetDynamicPstatesInfo")]
    pub fn domain_loads(&self) -> Result<Vec<DomainLoad>> {
        let raw = get_record!(self, nvmlDeviceGetDynamicPstatesInfo())?;
        let present = (0..).zip(raw.utilization).filter(|(_, load)| load.bIsPresent != 0);
        let loads = present.map(|(domain, load)| DomainLoad {
            domain: LoadDomain(domain),
            busy: Percent(load.percentage),
            raise_above: Percent(load.incThreshold),
            lower_below: Percent(load.decThreshold),
        });
        Ok(loads.collect())
    }

    getters! {
        /// How much of the video encoder is left for this format.
        #[doc(alias = "nvmlDeviceGetEncoderCapacity")]
        fn encoder_capacity(codec: VideoCodec) -> Percent =
            nvmlDeviceGetEncoderCapacity(codec.to_c());

        /// The streams that are being encoded.
        #[doc(alias = "nvmlDeviceGetEncoderSessions")]
        fn encoder_sessions() -> Vec<EncoderSession> = nvmlDeviceGetEncoderSessions();
    }

    /// The video encoder's sessions, taken together.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetEncoderStats")]
    pub fn encoder_stats(&self) -> Result<EncoderStats> {
        let mut count = u32::MAX;
        let (frames_per_second, latency) = get_pair!(self, nvmlDeviceGetEncoderStats(&mut count))?;
        let session_count = known("nvmlDeviceGetEncoderStats", count)?;
        Ok(EncoderStats { session_count, frames_per_second, latency: microseconds(latency) })
    }
}
