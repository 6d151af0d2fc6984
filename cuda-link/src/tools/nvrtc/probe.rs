//! Asking NVRTC what it supports.

use super::calls::{AcceptsJob, FactsJob};
use super::settings::{base_flags, check_raw};
use crate::exec::Memo;
use crate::tools::{Executor, Role, Runner, Tool, probe_methods};
use crate::{Arch, Result, Toolchain, Version};

/// One NVRTC library, to ask what it supports.
///
/// ```no_run
/// use cuda_link::{Toolchain, nvrtc::Probe};
///
/// let probe = Probe::find(&Toolchain::default())?;
/// println!("NVRTC {} has C++20: {}", probe.release()?, probe.supports("-std=c++20")?);
/// # Ok::<(), cuda_link::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Probe {
    tool: Tool,
    runner: Runner,
}

impl Probe {
    /// The NVRTC that a compile with this toolchain would use. Nothing is loaded yet.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::MissingLibrary`](crate::ErrorKind::MissingLibrary) if there is none.
    pub fn find(toolchain: &Toolchain) -> Result<Self> {
        Ok(Self { tool: toolchain.find(Role::Nvrtc, None)?, runner: Runner::default() })
    }

    probe_methods!();

    /// Its CUDA release.
    ///
    /// # Errors
    ///
    /// If the file does not tell, and the library can't be asked.
    #[doc(alias = "nvrtcVersion")]
    pub fn release(&self) -> Result<Version> {
        release(&self.tool, &self.runner.start(&[])?)
    }

    /// The architectures that it compiles for, as virtual ones.
    ///
    /// # Errors
    ///
    /// If the library can't be asked.
    #[doc(alias = "nvrtcGetSupportedArchs")]
    pub fn architectures(&self) -> Result<Vec<Arch>> {
        architectures(&self.tool, &self.runner.start(&[])?)
    }

    /// Whether it accepts this option.
    ///
    /// # Errors
    ///
    /// If the library can't be asked. An option that it refuses is `Ok(false)`.
    pub fn supports(&self, option: &str) -> Result<bool> {
        self.supports_all([option])
    }

    /// Whether it accepts these options together. Each question takes as long as a tiny compile.
    ///
    /// # Errors
    ///
    /// As for [`supports`](Self::supports), and for an option about precompiled or bundled headers,
    /// which would write files.
    pub fn supports_all(&self, options: impl IntoIterator<Item = impl AsRef<str>>) -> Result<bool> {
        let executor = &self.runner.start(&[])?;
        let options = Vec::from_iter(options.into_iter().map(|option| option.as_ref().to_owned()));
        let mut writing =
            options.iter().filter(|option| option.contains("pch") || option.contains("bundled"));
        writing.try_for_each(|option| check_raw(option))?;
        let flags = [base_flags(release(&self.tool, executor)?), options].concat();
        accepts(&self.tool, flags, executor)
    }
}

pub(super) fn release(nvrtc: &Tool, executor: &Executor) -> Result<Version> {
    nvrtc.found.release().map_or_else(|| Ok(facts(nvrtc, executor)?.0), Ok)
}

pub(super) fn architectures(nvrtc: &Tool, executor: &Executor) -> Result<Vec<Arch>> {
    let (_, numbers) = facts(nvrtc, executor)?;
    Ok(numbers.iter().filter_map(|number| format!("compute_{number}").parse().ok()).collect())
}

pub(super) fn accepts(nvrtc: &Tool, flags: Vec<String>, executor: &Executor) -> Result<bool> {
    Ok(executor.run(&nvrtc.file, AcceptsJob { flags }).map_err(|error| nvrtc.blame(error))?.0)
}

fn facts(nvrtc: &Tool, executor: &Executor) -> Result<(Version, Vec<i32>)> {
    static FACTS: Memo<(Version, Vec<i32>)> = Memo::new();
    let ask = || executor.run(&nvrtc.file, FactsJob).map_err(|error| nvrtc.blame(error));
    FACTS.get(&nvrtc.file, || Ok(ask()?.0))
}
