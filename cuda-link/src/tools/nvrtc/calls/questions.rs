//! The jobs that compile nothing of the user's.

use std::path::PathBuf;
use std::ptr;

use nvrtc_sys::NVRTC_INSTALL_HEADERS_SKIP_IF_EXISTS;

use super::program::{Program, Unit, c_string, check, load};
use crate::error::require;
use crate::exec::{Job, ToolFile, on_deep_stack};
use crate::{Result, Version};

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct FactsJob;

impl Job for FactsJob {
    /// The release, and the numbers of its architectures.
    type Output = (Version, Vec<i32>);
    const NAME: &'static str = "nvrtc-facts";

    fn run(&self, library: &ToolFile) -> Result<Self::Output> {
        let (api, mut count, what) = (load(library)?, 0, "could not list its architectures");
        // SAFETY: the pointer is to a live integer.
        check(unsafe { require!(api, nvrtcGetNumSupportedArchs)?.call(&mut count) }, what)?;
        let mut numbers = vec![0; count.try_into().unwrap_or(0)];
        // SAFETY: the list has room for as many as NVRTC counted.
        check(unsafe { require!(api, nvrtcGetSupportedArchs)?.call(numbers.as_mut_ptr()) }, what)?;
        let [mut major, mut minor] = [0; 2];
        // SAFETY: each pointer is to a live integer.
        let result = unsafe { require!(api, nvrtcVersion)?.call(&mut major, &mut minor) };
        check(result, "could not tell its version")?;
        Ok((Version::new(major.unsigned_abs(), minor.unsigned_abs()), numbers))
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct AcceptsJob {
    pub(crate) flags: Vec<String>,
}

impl Job for AcceptsJob {
    type Output = bool;
    const NAME: &'static str = "nvrtc-accepts";

    /// Options for `ptxas` are checked only where there is a kernel to compile.
    fn run(&self, library: &ToolFile) -> Result<bool> {
        let text = "__global__ void probe() {}\n";
        let unit = Unit { path: "probe.cu".into(), text: text.into(), ..Unit::default() };
        match Program::new(load(library)?, &unit, &[])?.compile(self.flags.iter()) {
            // Only what NVRTC itself says has a code.
            Err(error) if error.code().is_none() => Err(error),
            result => Ok(result.is_ok()),
        }
    }

    fn run_in_host(self, library: ToolFile) -> Result<bool> {
        on_deep_stack(move || self.run(&library))
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct InstallHeadersJob {
    #[serde(with = "crate::any_path")]
    pub(crate) folder: PathBuf,
}

impl Job for InstallHeadersJob {
    type Output = ();
    const NAME: &'static str = "nvrtc-install-headers";

    /// NVRTC makes processes that do this at once take turns.
    fn run(&self, library: &ToolFile) -> Result<()> {
        let install = require!(load(library)?, nvrtcInstallBundledHeaders)?;
        let folder = c_string(self.folder.as_os_str().as_encoded_bytes())?;
        let flags = NVRTC_INSTALL_HEADERS_SKIP_IF_EXISTS;
        // SAFETY: the string outlives the call, and the log's pointer may be null.
        let result = unsafe { install.call(folder.as_ptr(), flags, ptr::null_mut()) };
        check(result, "could not unpack its headers")
    }
}
