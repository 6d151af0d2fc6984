//! The sizes into which MIG can cut a GPU.

use std::ops::Range;

use nvml_sys as sys;

use super::call::{filled, read_list};
use super::fault::Fallback;
use super::{Bytes, Device, units};
use crate::{ErrorKind, Result};

open_enum! {
    /// A size of GPU instance, by its slices. The variants of newer GPUs are reached by `from_raw`.
    MigProfileKind {
        SLICES_1 = NVML_GPU_INSTANCE_PROFILE_1_SLICE,
        SLICES_2 = NVML_GPU_INSTANCE_PROFILE_2_SLICE,
        SLICES_3 = NVML_GPU_INSTANCE_PROFILE_3_SLICE,
        SLICES_4 = NVML_GPU_INSTANCE_PROFILE_4_SLICE,
        SLICES_6 = NVML_GPU_INSTANCE_PROFILE_6_SLICE,
        SLICES_7 = NVML_GPU_INSTANCE_PROFILE_7_SLICE,
        SLICES_8 = NVML_GPU_INSTANCE_PROFILE_8_SLICE,
        SLICES_1_REVISION_1 = NVML_GPU_INSTANCE_PROFILE_1_SLICE_REV1,
        SLICES_1_REVISION_2 = NVML_GPU_INSTANCE_PROFILE_1_SLICE_REV2,
        SLICES_2_REVISION_1 = NVML_GPU_INSTANCE_PROFILE_2_SLICE_REV1,
    }
}

records! {
    /// What a GPU instance of one size has.
    #[derive(Eq)]
    pub struct MigProfile {
        /// Which size it is.
        pub kind: MigProfileKind,
        /// This GPU's number for it, as `nvidia-smi mig` shows it.
        pub id: u32,
        /// Its name, such as `MIG 1g.10gb`. The first drivers with MIG don't tell.
        pub name: Option<String>,
        /// How many of them fit the GPU.
        pub instance_count: u32,
        /// Its slices.
        pub slice_count: u32,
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
        /// Its memory.
        pub memory: Option<Bytes>,
        /// Whether it can reach another device's memory.
        pub supports_p2p: bool,
    }
}

/// What both of C's records have.
macro_rules! profile {
    ($kind:expr, $c:expr) => {
        MigProfile {
            kind: $kind,
            id: $c.id,
            name: None,
            instance_count: $c.instanceCount,
            slice_count: $c.sliceCount,
            multiprocessor_count: $c.multiprocessorCount,
            copy_engine_count: $c.copyEngineCount,
            decoder_count: $c.decoderCount,
            encoder_count: $c.encoderCount,
            jpeg_count: $c.jpegCount,
            optical_flow_count: $c.ofaCount,
            memory: units::mebibytes($c.memorySizeMB),
            supports_p2p: $c.isP2pSupported != 0,
        }
    };
}

impl Device {
    /// What a GPU instance of this size has.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetGpuInstanceProfileInfo")]
    pub fn mig_profile(&self, kind: MigProfileKind) -> Result<MigProfile> {
        const NAME: &str = "nvmlDeviceGetGpuInstanceProfileInfoV";
        let newest = get_record!(
            self,
            nvmlDeviceGetGpuInstanceProfileInfoV(kind.0),
            nvmlGpuInstanceProfileInfo_v2_t { version: sys::nvmlGpuInstanceProfileInfo_v2 }
        );
        let newest =
            newest.map(|c| MigProfile { name: filled(NAME, &c.name).ok(), ..profile!(kind, c) });
        Ok(newest.or_older(|| {
            get_record!(
                self,
                nvmlDeviceGetGpuInstanceProfileInfo(kind.0),
                nvmlGpuInstanceProfileInfo_t {}
            )
            .map(|c| profile!(kind, c))
        })?)
    }

    /// Every size that this GPU offers. A GPU that offers none gives the reason.
    #[doc = reasons!()]
    pub fn mig_profiles(&self) -> Result<Vec<MigProfile>> {
        let is_offered = |profile: &Result<MigProfile>| {
            let reason = profile.as_ref().err().map(|error| error.kind());
            !matches!(reason, Some(ErrorKind::NotSupported | ErrorKind::InvalidArgument))
        };
        let kinds = (0..sys::NVML_GPU_INSTANCE_PROFILE_COUNT).map(MigProfileKind);
        let (offered, refused): (Vec<_>, _) =
            kinds.map(|kind| self.mig_profile(kind)).partition(is_offered);
        let reason = refused.into_iter().take(usize::from(offered.is_empty()));
        offered.into_iter().chain(reason).collect()
    }

    /// The memory slices at which an instance can lie, for the profile with this
    /// [id](MigProfile::id).
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetGpuInstancePossiblePlacements")]
    pub fn mig_placements(&self, profile_id: u32) -> Result<Vec<Range<u32>>> {
        // SAFETY: the first call, with no buffer, gives the number of places, which is fixed for a
        // profile. The buffer of the second has room for that many.
        let fill = |count: &mut u32, buffer| unsafe {
            call_on!(self, nvmlDeviceGetGpuInstancePossiblePlacements_v2(profile_id, buffer, count))
                .or_older(|| {
                    call_on!(
                        self,
                        nvmlDeviceGetGpuInstancePossiblePlacements(profile_id, buffer, count)
                    )
                })
        };
        let places =
            read_list("nvmlDeviceGetGpuInstancePossiblePlacements", 0, Default::default(), fill)?;
        Ok(places.iter().map(|c| c.start..c.start.saturating_add(c.size)).collect())
    }
}
