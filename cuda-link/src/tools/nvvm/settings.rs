//! The options of one compile, and the flags that they become.

use crate::options::{Form, Options};
use crate::{Arch, Error, Result};

const LTO: &str = "-gen-lto";
const DEBUG: &str = "-g";
const NUMBA_DEBUG: &str = "-numba-debug";
const NVVM_LATEST: &str = "-nvvm-latest";
/// The first architecture whose default is the newest NVVM.
const NEWEST_NVVM_FROM: u32 = 100;
const FAST_COMPILE: &str = "-Ofast-compile";
/// From CUDA 13.4 a fast compile discards names, and then can't read text.
const KEEP_NAMES: &str = "-discard-value-names=0";

/// What a compile produces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize)]
#[non_exhaustive]
pub enum Emit {
    /// PTX, which can be loaded or linked.
    #[default]
    Ptx,
    /// LTO-IR, for a link with link-time optimisation.
    #[doc(alias = "gen-lto")]
    LtoIr,
}

/// Everything about a compile that shapes its result, besides its inputs and CUDA's files.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub(crate) struct Settings {
    pub(crate) emit: Emit,
    pub(crate) options: Options,
    /// In a link, the symbols that neither libNVVM nor LTO may remove.
    pub(crate) kept_for_link: Option<Vec<String>>,
}

/// What libNVVM gets, and what it was spared.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Flags {
    pub(super) passed: Vec<String>,
    pub(super) left_out: Vec<String>,
}

fn name(flag: &str) -> &str {
    flag.split_once('=').map_or(flag, |(name, _)| name)
}

/// libNVVM refuses a repeated option, so the later one replaces the earlier.
fn set(flags: &mut Vec<String>, flag: &str) {
    // An `-X` option and the word after it are meant for one of libNVVM's stages.
    let is_passed_on = |flags: &[String]| flags.last().is_some_and(|last| last.starts_with("-X"));
    if !flag.starts_with("-X") && !is_passed_on(flags) {
        let mut is_argument = false;
        flags.retain(|old| {
            std::mem::replace(&mut is_argument, old.starts_with("-X")) || name(old) != name(flag)
        });
    }
    flags.push(flag.into());
}

impl Flags {
    fn has(&self, wanted: &str) -> bool {
        self.passed.iter().any(|flag| name(flag) == name(wanted))
    }

    /// A raw option may have replaced the typed one.
    pub(super) fn emit(&self) -> Emit {
        if self.has(LTO) { Emit::LtoIr } else { Emit::Ptx }
    }

    pub(super) fn arch(&self) -> Option<Arch> {
        self.passed.iter().find_map(|flag| flag.strip_prefix("-arch=")?.parse().ok())
    }

    /// Whether libNVVM reads with its newest LLVM, and not with LLVM 7.
    pub(super) fn use_newest_nvvm(&self) -> bool {
        let is_default = self.arch().is_some_and(|arch| arch.number() >= NEWEST_NVVM_FROM);
        is_default || self.has(NVVM_LATEST) || self.has(NUMBA_DEBUG)
    }

    /// These with the newest NVVM, if they lack it and can have it.
    pub(super) fn with_newest_nvvm(
        &self,
        accepts: impl Fn(&[String]) -> Result<bool>,
    ) -> Result<Option<Self>> {
        let mut flags = self.clone();
        Ok((!self.use_newest_nvvm() && flags.offer(NVVM_LATEST, &accepts)?).then_some(flags))
    }

    /// `-numba-debug` selects the newest NVVM, whose LTO-IR a link for an older GPU can't read.
    fn links_with_newest_nvvm(&self) -> bool {
        let is_default = self.arch().is_some_and(|arch| arch.number() >= NEWEST_NVVM_FROM);
        self.emit() == Emit::Ptx || is_default || self.has(NVVM_LATEST)
    }

    /// Sets `flag` if it is accepted beside the others, and tells whether it was.
    fn offer(&mut self, flag: &str, accepts: &impl Fn(&[String]) -> Result<bool>) -> Result<bool> {
        let mut with_it = self.passed.clone();
        set(&mut with_it, flag);
        let is_accepted = accepts(&with_it)?;
        if is_accepted {
            self.passed = with_it;
        }
        Ok(is_accepted)
    }

    fn offer_openly(
        &mut self,
        flag: &str,
        accepts: &impl Fn(&[String]) -> Result<bool>,
    ) -> Result<()> {
        if !self.offer(flag, accepts)? && !self.left_out.iter().any(|known| known == flag) {
            self.left_out.push(flag.into());
        }
        Ok(())
    }
}

impl Settings {
    /// Refuses values and combinations that no release can honour.
    pub(super) fn validate(&self, arch: Arch) -> Result<()> {
        self.options.check(if self.emit == Emit::LtoIr { Form::LtoIr } else { Form::Ptx })?;
        let Some(version) = self.options.ptx_version else { return Ok(()) };
        if version.minor() > 9 {
            return Err(Error::invalid(format!("there is no PTX {version}")));
        }
        if arch.number() < NEWEST_NVVM_FROM {
            return Err(Error::invalid(format!(
                "libNVVM ignores ptx_version for {arch}: it needs sm_100"
            )));
        }
        Ok(())
    }

    /// `accepts` probes a set of flags. It is called only for options that may be left out.
    pub(super) fn flags(
        &self,
        arch: Arch,
        accepts: impl Fn(&[String]) -> Result<bool>,
    ) -> Result<Flags> {
        let mut flags = Flags { passed: self.typed(arch), left_out: Vec::new() };
        self.options.raw_option.iter().for_each(|option| set(&mut flags.passed, option));
        for option in &self.options.option_if_supported {
            flags.offer_openly(option, &accepts)?;
        }
        if flags.has(DEBUG) && !flags.has(NUMBA_DEBUG) && !self.options.numba_debug.is_off {
            let is_linkable = flags.links_with_newest_nvvm();
            flags.offer_openly(NUMBA_DEBUG, &|set| Ok(is_linkable && accepts(set)?))?;
        }
        if flags.has(FAST_COMPILE) && !flags.has(KEEP_NAMES) {
            flags.offer(KEEP_NAMES, &accepts)?;
        }
        Ok(flags)
    }

    fn typed(&self, arch: Arch) -> Vec<String> {
        let mut typed = self.options.only(|row| row.nvvm != "{}");
        typed.opt_level = typed.opt_level.or(typed.debug.then_some(0));
        let mut flags = vec![format!("-arch={}", arch.to_virtual())];
        flags.extend((self.emit == Emit::LtoIr).then(|| LTO.into()));
        flags.extend(typed.flags(|row| row.nvvm));
        flags
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn what_follows_an_x_option_is_left_alone() {
        let raw = ["-Xopt", "-opt=1", "-Xopt", "-opt=1", "-opt=0"];
        let raw_option = raw.map(Into::into).into();
        let options = Options { raw_option, opt_level: Some(3), ..Options::default() };
        let settings = Settings { options, ..Settings::default() };
        assert_eq!(settings.flags(Arch::SM_90, |_| Ok(true)).unwrap().passed[1..], raw);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_option_is_passed_twice_or_lost(
            raw_option in prop::collection::vec("-(opt|ftz|arch|g|a)(=[01])?", 0..5),
            option_if_supported in prop::collection::vec("-(opt|ftz|g|new|numba-debug)(=[01])?", 0..5),
            debug: bool,
        ) {
            let options = Options { raw_option, option_if_supported, debug, ..Options::default() };
            let settings = Settings { options: options.with_float(crate::FloatOptions::fast()), ..Settings::default() };
            let is_new = |flag: &String| flag.starts_with("-n");
            let flags = settings.flags(Arch::SM_90, |set| Ok(!set.iter().any(is_new))).unwrap();

            let names: HashSet<_> = flags.passed.iter().map(|flag| name(flag)).collect();
            prop_assert_eq!(names.len(), flags.passed.len());
            prop_assert!(flags.left_out.iter().all(is_new) && !flags.passed.iter().any(is_new));
            let mut seen = HashSet::new();
            for option in settings.options.raw_option.iter().chain(&settings.options.option_if_supported).rev() {
                if is_new(option) {
                    prop_assert!(flags.left_out.contains(option));
                } else if seen.insert(name(option)) {
                    prop_assert!(flags.passed.contains(option));
                }
            }
        }
    }
}
