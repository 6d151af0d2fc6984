//! Which GPUs to build for: lists as people spell them, this machine's, and what a release can do.

mod list;

pub(crate) use self::list::{List, Spelling, check_distinct};
use crate::arch::Features;
use crate::driver::Driver;
use crate::options::releases::{Backend, advice_if_unsupported, architectures};
use crate::{Arch, Error, Result, Version};

/// Each kind of GPU that CUDA sees here, lowest first.
pub(crate) fn present() -> Result<Vec<Arch>> {
    let driver = Driver::shared()?;
    driver.init()?;
    // Asking for the first of none gives the driver's own error.
    let all =
        (0..driver.device_count()?.max(1)).map(|ordinal| driver.arch(driver.device(ordinal)?));
    Ok(all.collect::<Result<std::collections::BTreeSet<_>>>()?.into_iter().collect())
}

/// The newest CUDA that this machine's driver runs, if it has one.
pub(crate) fn driver_release() -> Option<Version> {
    Driver::shared().and_then(Driver::release).ok()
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

fn known_to(release: Version) -> impl Iterator<Item = Arch> + Clone {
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
