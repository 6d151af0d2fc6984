//! The sizes into which MIG can cut a GPU.

use std::ops::Range;

use nvml_sys as sys;

use super::call::{filled, read_list};
use super::fault::Fallback;
use super::{Bytes, Device, units};
use crate::{ErrorKind, Result};

open_enums! {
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

/// A [`MigProfile`] from the fields that both of C's records have.
macro_rules! profile {
    ($kind:expr, $raw:expr) => {
        MigProfile {
            kind: $kind,
            id: $raw.id,
            name: None,
            instance_count: $raw.instanceCount,
            slice_count: $raw.sliceCount,
            multiprocessor_count: $raw.multiprocessorCount,
            copy_engine_count: $raw.copyEngineCount,
            decoder_count: $raw.decoderCount,
            encoder_count: $raw.encoderCount,
            jpeg_count: $raw.jpegCount,
            optical_flow_count: $raw.ofaCount,
            memory: units::mebibytes($raw.memorySizeMB),
            supports_p2p: $raw.isP2pSupported != 0,
        }
    };
}

impl Device {
    /// What a GPU instance of this size has.
    #[doc = reasons!()]
    #[doc(alias = "nvmlDeviceGetGpuInstanceProfileInfo")]
    pub fn mig_profile(&self, kind: MigProfileKind) -> Result<MigProfile> {
        const NAME: &str = "nvmlDeviceGetGpuInstanceProfileInfoV";
        let version = sys::nvmlGpuInstanceProfileInfo_v2;
        let newest = get_record!(self, nvmlDeviceGetGpuInstanceProfileInfoV(kind.0), version)
            .map(|raw| MigProfile { name: filled(NAME, &raw.name).ok(), ..profile!(kind, raw) });
        Ok(newest.or_older(|| {
            let raw = get_record!(self, nvmlDeviceGetGpuInstanceProfileInfo(kind.0))?;
            Ok(profile!(kind, raw))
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
    pub fn mig_placements(&self, id: u32) -> Result<Vec<Range<u32>>> {
        // SAFETY: the first call, with no buffer, gives the number of places, which is fixed for a
        // profile. The buffer of the second has room for that many.
        let places =
            read_list("nvmlDeviceGetGpuInstancePossiblePlacements", 0, |count, list| unsafe {
                call_on!(self, nvmlDeviceGetGpuInstancePossiblePlacements_v2(id, list, count))
                    .or_older(|| {
                        call_on!(self, nvmlDeviceGetGpuInstancePossiblePlacements(id, list, count))
                    })
            })?;
        Ok(places.iter().map(|raw| raw.start..raw.start.saturating_add(raw.size)).collect())
    }
}
