//! The GPUs and the driver of this machine.

use crate::driver::Driver;
use crate::{Arch, Result, Version};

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
