//! The wheel versions that stand for each CUDA release.

/// One CUDA release. NVIDIA numbers each component on its own.
pub(crate) struct Release {
    pub(crate) name: &'static str,
    nvjitlink: &'static str,
    compiler: &'static str,
    runtime: &'static str,
    /// Wheels that only some tests and the generator need.
    extras: &'static [&'static str],
}

const fn release(
    name: &'static str,
    [nvjitlink, compiler, runtime]: [&'static str; 3],
    extras: &'static [&'static str],
) -> Release {
    Release { name, nvjitlink, compiler, runtime, extras }
}

/// Oldest first.
#[rustfmt::skip]
pub(crate) const RELEASES: &[Release] = &[
    release("12.0", ["12.0.140", "12.0.140", "12.0.146"], &[]),
    release("12.1", ["12.1.105", "12.1.105", "12.1.105"], &[]),
    release("12.2", ["12.2.140", "12.2.140", "12.2.140"], &[]),
    release("12.3", ["12.3.101", "12.3.107", "12.3.101"], &[]),
    release("12.4", ["12.4.127", "12.4.131", "12.4.127"], &["nvidia-nvfatbin-cu12==12.4.127"]),
    release("12.5", ["12.5.82", "12.5.82", "12.5.82"], &["nvidia-nvfatbin-cu12==12.5.82"]),
    release("12.6", ["12.6.85", "12.6.85", "12.6.77"], &["nvidia-nvfatbin-cu12==12.6.77"]),
    release("12.8", ["12.8.93", "12.8.93", "12.8.90"], &["nvidia-nvfatbin-cu12==12.8.90"]),
    release("12.9", ["12.9.86", "12.9.86", "12.9.79"], &["nvidia-cuda-cccl-cu12==12.9.27", "nvidia-nvfatbin-cu12==12.9.82"]),
    release("13.0", ["13.0.88", "13.0.88", "13.0.96"], &["nvidia-cuda-cccl==13.0.85", "nvidia-nvfatbin==13.0.85"]),
    release("13.1", ["13.1.115", "13.1.115", "13.1.80"], &["nvidia-cuda-cccl==13.1.115", "nvidia-nvfatbin==13.1.115"]),
    release("13.2", ["13.2.86", "13.2.86", "13.2.86"], &["nvidia-cuda-cccl==13.2.86", "nvidia-nvfatbin==13.2.86"]),
    release("13.3", ["13.3.33", "13.3.33", "13.3.29"], &["nvidia-cuda-cccl==13.3.3.3.1", "nvidia-nvfatbin==13.3.29"]),
    release("13.4", ["13.4.92", "13.4.92", "13.4.92"], &["nvidia-cuda-cccl==13.3.4.3.1", "nvidia-nvfatbin==13.4.92"]),
    release("13.5", ["13.5.79", "13.5.79", "13.5.76"], &["nvidia-cuda-cccl==13.3.5.0.6", "nvidia-nvml-dev==13.5.79", "nvidia-nvfatbin==13.5.76", "nvidia-cuda-cuobjdump==13.5.76", "nvidia-cuda-tileiras==13.5.79", "nvidia-nvshmem-cu13==3.4.5"]),
];

impl Release {
    /// What to ask pip for.
    pub(crate) fn requirements(&self, is_windows: bool) -> Vec<String> {
        let Self { nvjitlink, compiler, runtime, .. } = *self;
        // NVRTC 12.4 has nvJitLink's number, and all others the compiler's.
        let nvrtc = if self.name == "12.4" { nvjitlink } else { compiler };
        let mut wheels = if self.name.starts_with("12.") {
            vec![
                format!("nvidia-nvjitlink-cu12=={nvjitlink}"),
                format!("nvidia-cuda-nvcc-cu12=={compiler}"),
                format!("nvidia-cuda-runtime-cu12=={runtime}"),
                format!("nvidia-cuda-nvrtc-cu12=={nvrtc}"),
            ]
        } else {
            // nvcc 13.5.79 is yanked, and not every index has its reissue.
            let nvcc = if compiler == "13.5.79" { "13.5.37" } else { compiler };
            vec![
                format!("nvidia-nvjitlink=={nvjitlink}"),
                format!("nvidia-nvvm=={compiler}"),
                format!("nvidia-cuda-crt=={compiler}"),
                format!("nvidia-cuda-nvcc=={nvcc}"),
                format!("nvidia-cuda-runtime=={runtime}"),
                format!("nvidia-cuda-nvrtc=={nvrtc}"),
            ]
        };
        let extras = self.extras.iter().filter(|wheel| !(is_windows && wheel.contains("nvshmem")));
        wheels.extend(extras.map(ToString::to_string));
        wheels
    }
}
