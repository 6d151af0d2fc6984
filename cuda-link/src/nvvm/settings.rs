//! The options of one compile, and the flags that they become.

use crate::engine::wire_struct;
use crate::{Arch, Error, ErrorKind, FastCompile, FloatOptions, Result, Version};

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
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
/// A cache key has it as `Debug` prints it.
#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub(super) emit: Emit,
    pub(super) opt_level: Option<u32>,
    pub(super) debug: bool,
    pub(super) forbids_numba_debug: bool,
    pub(super) line_info: bool,
    pub(super) float: FloatOptions,
    pub(super) fast_compile: Option<FastCompile>,
    pub(super) jump_table_density: Option<u32>,
    pub(super) ptx_version: Option<Version>,
    pub(super) nvvm_latest: bool,
    pub(super) forbids_libdevice: bool,
    pub(super) skips_verify: bool,
    pub(super) raw_options: Vec<String>,
    pub(super) optional: Vec<String>,
    /// In a link, the symbols that neither libNVVM nor LTO may remove.
    pub(super) kept_for_link: Option<Vec<String>>,
}

/// What libNVVM gets, and what it was spared.
#[derive(Clone, Debug, Default)]
pub(super) struct Flags {
    pub(super) passed: Vec<String>,
    pub(super) left_out: Vec<String>,
}

wire_struct!(Flags { passed, left_out });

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
        let invalid = |message: String| Err(Error::new(ErrorKind::InvalidArgument, message));
        let numbers = [
            ("opt_level", self.opt_level, 3),
            ("jump_table_density", self.jump_table_density, 101),
        ];
        for (name, value, most) in numbers {
            if let Some(value) = value.filter(|&value| value > most) {
                return invalid(format!("{name} must be 0 to {most}, not {value}"));
            }
        }
        if let Some(version) = self.ptx_version.filter(|version| version.minor() > 9) {
            return invalid(format!("there is no PTX {version}"));
        }
        if self.ptx_version.is_some() && arch.number() < NEWEST_NVVM_FROM {
            return invalid(format!("libNVVM ignores ptx_version for {arch}: it needs sm_100"));
        }
        let mut texts = self.raw_options.iter().chain(&self.optional);
        if let Some(text) = texts.find(|text| text.is_empty() || text.contains('\0')) {
            return invalid(format!("the option {text:?} is empty or holds a NUL"));
        }
        if self.debug && self.opt_level.is_some_and(|level| level > 0) {
            return invalid("debug needs opt_level 0; line_info goes with every level".into());
        }
        let is_lto_ir = self.emit == Emit::LtoIr;
        let for_the_link = [
            (matches!(self.opt_level, Some(1 | 2)), "opt_level 1 or 2"),
            (is_lto_ir && self.opt_level == Some(0) && !self.debug, "opt_level 0 for LTO-IR"),
            (is_lto_ir && self.fast_compile.is_some(), "fast_compile for LTO-IR"),
            (is_lto_ir && self.jump_table_density.is_some(), "jump_table_density for LTO-IR"),
        ];
        if let Some((_, option)) = for_the_link.into_iter().find(|(is_set, _)| *is_set) {
            return invalid(format!("libNVVM ignores {option}"))
                .map_err(|error| error.with_fix("give it to the link"));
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
        self.raw_options.iter().for_each(|option| set(&mut flags.passed, option));
        for option in &self.optional {
            flags.offer_openly(option, &accepts)?;
        }
        if flags.has(DEBUG) && !flags.has(NUMBA_DEBUG) && !self.forbids_numba_debug {
            let is_linkable = flags.links_with_newest_nvvm();
            flags.offer_openly(NUMBA_DEBUG, &|set| Ok(is_linkable && accepts(set)?))?;
        }
        if flags.has(FAST_COMPILE) && !flags.has(KEEP_NAMES) {
            flags.offer(KEEP_NAMES, &accepts)?;
        }
        Ok(flags)
    }

    fn typed(&self, arch: Arch) -> Vec<String> {
        let switch = |flag: &str, on: bool| on.then(|| flag.to_owned());
        let flags = [
            Some(format!("-arch={}", arch.to_virtual())),
            switch(LTO, self.emit == Emit::LtoIr),
            switch(DEBUG, self.debug),
            self.opt_level.or(self.debug.then_some(0)).map(|level| format!("-opt={level}")),
            switch("-generate-line-info", self.line_info),
            self.fast_compile.map(|level| format!("{FAST_COMPILE}={}", level.name())),
            self.jump_table_density.map(|percent| format!("-jump-table-density={percent}")),
            self.ptx_version.map(|it| format!("-ptx-version-target={}{}", it.major(), it.minor())),
            switch(NVVM_LATEST, self.nvvm_latest),
        ];
        flags.into_iter().flatten().chain(self.float.flags()).collect()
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
        let raw_options = raw.map(Into::into).into();
        let settings = Settings { raw_options, opt_level: Some(3), ..Settings::default() };
        assert_eq!(settings.flags(Arch::SM_90, |_| Ok(true)).unwrap().passed[1..], raw);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_option_is_passed_twice_or_lost(
            raw_options in prop::collection::vec("-(opt|ftz|arch|g|a)(=[01])?", 0..5),
            optional in prop::collection::vec("-(opt|ftz|g|new|numba-debug)(=[01])?", 0..5),
            debug: bool,
        ) {
            let float = FloatOptions::fast();
            let settings = Settings { raw_options, optional, debug, float, ..Settings::default() };
            let is_new = |flag: &String| flag.starts_with("-n");
            let flags = settings.flags(Arch::SM_90, |set| Ok(!set.iter().any(is_new))).unwrap();

            let names: HashSet<_> = flags.passed.iter().map(|flag| name(flag)).collect();
            prop_assert_eq!(names.len(), flags.passed.len());
            prop_assert!(flags.left_out.iter().all(is_new) && !flags.passed.iter().any(is_new));
            let mut seen = HashSet::new();
            for option in settings.raw_options.iter().chain(&settings.optional).rev() {
                if is_new(option) {
                    prop_assert!(flags.left_out.contains(option));
                } else if seen.insert(name(option)) {
                    prop_assert!(flags.passed.contains(option));
                }
            }
        }
    }
}
