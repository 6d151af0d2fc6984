//! Fetching one matched set of NVIDIA's wheels, with no Python. Only the command and the project's
//! own tooling may use this. `docs/install.md` is the guide.

mod folder;
mod index;
mod pins;

use std::path::PathBuf;

pub use self::folder::{Installed, Installs};
pub use self::index::Index;
pub use self::pins::{LIBRARIES, WORKING_SET, Wheel, releases};

/// The terms of what is fetched.
pub const LICENCE: &str = "https://docs.nvidia.com/cuda/eula/";

/// What an install is doing.
#[derive(Clone, Debug)]
pub enum Progress<'a> {
    /// Another process is working on this folder.
    Waiting(PathBuf),
    /// So many bytes of a wheel have come, of so many if the server says.
    Downloading(&'a Wheel, u64, Option<u64>),
    /// A wheel is being unpacked.
    Unpacking(&'a Wheel),
}

/// The newest release that this machine's driver and GPUs can run, and the reason in words.
///
/// # Errors
///
/// If the driver or a GPU is older than all of them.
#[cfg(feature = "link")]
pub fn fitting_release() -> crate::Result<(crate::Version, String)> {
    use crate::{Error, Version, targets};
    /// Its code runs on the most drivers of the newest major release.
    const WITHOUT_DRIVER: Version = Version::new(13, 0);
    let Some(driver) = targets::driver_release() else {
        return Ok((WITHOUT_DRIVER, "there is no driver, and it suits any from 580".into()));
    };
    let gpus = targets::present().unwrap_or_default();
    let serves =
        |release: &Version| gpus.iter().all(|&gpu| targets::nearest(gpu, *release).is_some());
    let mut machine = format!("this driver (for CUDA {driver})");
    machine.extend(gpus.iter().map(|gpu| format!(" and {gpu}")));
    let newest = releases().into_iter().rev().filter(|&release| release <= driver).find(serves);
    let none = Error::unsupported(format!("no CUDA from 12.0 on suits {machine}"))
        .with_fix("upgrade the driver, or name a release to build for other machines");
    Ok((newest.ok_or(none)?, format!("it is the newest for {machine}")))
}
