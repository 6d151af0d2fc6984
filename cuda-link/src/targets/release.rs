//! What one release of CUDA can build.

use cuda_dyn::{Component, Found, catalog};

use crate::arch::Features;
use crate::options::releases::{Backend, advice_if_unsupported, architectures};
use crate::{Arch, Error, Result, Version};

/// The library whose release decides what a link can build.
pub(crate) fn leader(has_cpp: bool) -> &'static Component {
    if has_cpp { &catalog::NVRTC } else { &catalog::NVJITLINK }
}

pub(crate) fn release_of(found: &Found) -> Result<Version> {
    found.release().ok_or_else(|| {
        Error::unsupported(format!("the release of {} is not known", found.path().display()))
            .with_fix("name each architecture")
    })
}

/// Why the compilers of `release` can't make code for `arch`, as an error with the fix.
pub(crate) fn check(arch: Arch, release: Version) -> Result<()> {
    advice_if_unsupported(arch, Backend::NvJitLink, release).map_or(Ok(()), |fix| {
        Err(Error::unsupported(format!("CUDA {} can't build for {arch}", release.without_patch()))
            .with_fix(fix))
    })
}

/// The best that `release` can make for a GPU: its own cubin, that of an earlier GPU of its
/// generation, or else PTX.
pub(crate) fn nearest(gpu: Arch, release: Version) -> Option<Arch> {
    if let Some(own) = gpu.names().find(|&name| check(name, release).is_ok()) {
        return Some(own);
    }
    let earlier = known_to(release).filter(|arch| arch.number() < gpu.number());
    let cubin = earlier.clone().filter(|arch| arch.runs_on(gpu)).max();
    let ptx = || earlier.filter(|arch| !arch.is_tegra()).max().map(Arch::to_virtual);
    cubin.or_else(ptx).filter(|_| gpu.features() == Features::Baseline)
}

pub(super) fn known_to(release: Version) -> impl Iterator<Item = Arch> + Clone {
    architectures().filter(move |&arch| check(arch, release).is_ok())
}

#[test]
fn a_gpu_gets_the_nearest_target_that_runs_on_it() {
    for (gpu, release, expected) in [
        ("sm_121", "12.8", Some("sm_120")),
        ("sm_121", "12.9", Some("sm_121")),
        ("sm_103", "12.8", Some("sm_100")),
        ("sm_120", "12.6", Some("compute_90")),
        ("sm_110", "12.9", Some("sm_101")),
        ("sm_130", "13.0", Some("compute_121")),
        ("sm_70", "13.0", None),
        ("sm_121a", "12.8", None),
    ] {
        let nearest = nearest(gpu.parse().unwrap(), release.parse().unwrap());
        assert_eq!(nearest.map(|arch| arch.to_string()).as_deref(), expected, "{gpu}, {release}");
    }
}
