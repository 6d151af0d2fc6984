//! A compile that is ready for libNVVM.

use super::probe::{FIRST_NEWER_LLVM, OLDER_LLVM, Probe};
use super::settings::{Flags, Settings};
use super::sources::Sources;
use crate::tools::Executor;
use crate::{Arch, Result};

/// Checked modules, the library for them, and its flags.
pub(super) struct Prepared<'a> {
    pub(super) settings: &'a Settings,
    pub(super) executor: &'a Executor<'a>,
    pub(super) sources: Sources,
    pub(super) library: Probe,
    pub(super) flags: Flags,
    /// Whether the flags select the newest NVVM because the IR needs it.
    pub(super) has_changed_dialect: bool,
}

impl Prepared<'_> {
    /// The newest release of LLVM whose IR the library surely reads with these flags.
    pub(super) fn llvm_release(&self) -> Result<u32> {
        let Self { flags, library, executor, .. } = self;
        let newer = Arch::SM_100.to_virtual();
        if !flags.use_newest_nvvm() || !library.accepts(&[format!("-arch={newer}")], executor)? {
            return Ok(OLDER_LLVM);
        }
        Ok(library.facts(Some(newer), executor)?.llvm.unwrap_or(FIRST_NEWER_LLVM))
    }
}
