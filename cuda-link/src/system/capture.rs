//! Frame-buffer capture: programs that record the screen.

use std::time::Duration;

use nvml_sys as sys;

use super::Device;
use super::call::known;
use super::fault::Answer;
use super::units::microseconds;
use crate::Result;

open_enums! {
    /// Where captured frames go.
    CaptureKind: nvmlFBCSessionType_t {
        UNKNOWN = NVML_FBC_SESSION_TYPE_UNKNOWN,
        SYSTEM_MEMORY = NVML_FBC_SESSION_TYPE_TOSYS,
        CUDA = NVML_FBC_SESSION_TYPE_CUDA,
        VIDEO_MEMORY = NVML_FBC_SESSION_TYPE_VID,
        ENCODER = NVML_FBC_SESSION_TYPE_HWENC,
    }
}

flags! {
    /// How frames are captured.
    CaptureFlags {
        DIFFERENCE_MAP = NVML_NVFBC_SESSION_FLAG_DIFFMAP_ENABLED,
        CLASSIFICATION_MAP = NVML_NVFBC_SESSION_FLAG_CLASSIFICATIONMAP_ENABLED,
        NO_WAIT = NVML_NVFBC_SESSION_FLAG_CAPTURE_WITH_WAIT_NO_WAIT,
        WAIT_FOREVER = NVML_NVFBC_SESSION_FLAG_CAPTURE_WITH_WAIT_INFINITE,
        WAIT_WITH_TIMEOUT = NVML_NVFBC_SESSION_FLAG_CAPTURE_WITH_WAIT_TIMEOUT,
    }
}

records! {
    /// The capture sessions, taken together.
    #[derive(Copy, Eq)]
    pub struct CaptureStats {
        /// How many there are.
        pub session_count: u32,
        /// Their recent average rate.
        pub frames_per_second: u32,
        /// Their recent average time for a frame.
        pub latency: Duration,
    }

    /// One display that is being captured.
    #[derive(Copy, Eq)]
    pub struct CaptureSession {
        /// The driver's number for it.
        pub id: u32,
        /// The process that owns it.
        pub pid: u32,
        /// The [id](super::Vgpu::id) of the vGPU that owns it, on a vGPU host.
        pub vgpu: Option<u32>,
        /// The display's number.
        pub display: u32,
        /// Where its frames go.
        pub kind: CaptureKind,
        /// How they are captured.
        pub flags: CaptureFlags,
        /// The width and height of its frames in pixels. `None` before the first one.
        pub resolution: Option<(u32, u32)>,
        /// The largest width and height that it can capture.
        pub max_resolution: (u32, u32),
        /// Its recent average rate.
        pub frames_per_second: u32,
        /// Its recent average time for a frame.
        pub latency: Duration,
    }
}

impl CaptureStats {
    pub(super) fn new(function: &'static str, raw: sys::nvmlFBCStats_t) -> Answer<Self> {
        Ok(Self {
            session_count: known(function, raw.sessionsCount)?,
            frames_per_second: known(function, raw.averageFPS)?,
            latency: microseconds(known(function, raw.averageLatency)?),
        })
    }
}

impl CaptureSession {
    pub(super) fn new(raw: &sys::nvmlFBCSessionInfo_t) -> Self {
        Self {
            id: raw.sessionId,
            pid: raw.pid,
            vgpu: Some(raw.vgpuInstance).filter(|&id| id != 0),
            display: raw.displayOrdinal,
            kind: CaptureKind(raw.sessionType.0),
            flags: CaptureFlags(raw.sessionFlags.into()),
            resolution: Some((raw.hResolution, raw.vResolution)).filter(|&size| size != (0, 0)),
            max_resolution: (raw.hMaxResolution, raw.vMaxResolution),
            frames_per_second: raw.averageFPS,
            latency: microseconds(raw.averageLatency),
        }
    }
}

impl Device {
    /// The sessions that capture the frame buffer, taken together.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetFBCStats")]
    pub fn capture_stats(&self) -> Result<CaptureStats> {
        let raw = get_record!(self, nvmlDeviceGetFBCStats())?;
        Ok(CaptureStats::new("nvmlDeviceGetFBCStats", raw)?)
    }

    getters! {
        /// The sessions that capture the frame buffer.
        #[doc(alias = "nvmlDeviceGetFBCSessions")]
        fn capture_sessions() -> Vec<CaptureSession> = nvmlDeviceGetFBCSessions();
    }
}
