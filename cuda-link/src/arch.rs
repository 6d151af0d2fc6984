//! GPU architectures.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// A GPU architecture: `sm_90`, `sm_90a`, `sm_100f` or the virtual `compute_90`.
///
/// Numbers that this crate does not know are kept, and left for CUDA to judge.
///
/// ```
/// use cuda_link::Arch;
///
/// for spelling in ["sm_90", "SM_90", "sm90", "90", "9.0"] {
///     assert_eq!(spelling.parse::<Arch>()?, Arch::SM_90);
/// }
/// assert_eq!(Arch::SM_90.specific().to_virtual().to_string(), "compute_90a");
/// # Ok::<(), cuda_link::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    number: u32,
    features: Features,
    is_virtual: bool,
}

/// Which GPUs may run the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Features {
    /// No suffix: this GPU and later ones.
    Baseline,
    /// Suffix `f`: later GPUs of the same family.
    Family,
    /// Suffix `a`: this GPU alone.
    Specific,
}

macro_rules! named {
    ($($name:ident = $number:literal),* $(,)?) => {$(
        #[doc = concat!("`sm_", $number, "`.")]
        pub const $name: Self = Self::sm($number);
    )*};
}

impl Arch {
    named! {
        SM_50 = 50, SM_52 = 52, SM_53 = 53, SM_60 = 60, SM_61 = 61, SM_62 = 62, SM_70 = 70,
        SM_72 = 72, SM_75 = 75, SM_80 = 80, SM_86 = 86, SM_87 = 87, SM_88 = 88, SM_89 = 89,
        SM_90 = 90, SM_100 = 100, SM_101 = 101, SM_103 = 103, SM_107 = 107, SM_110 = 110,
        SM_120 = 120, SM_121 = 121,
    }

    /// `sm_<number>`, where the number is ten times the compute capability.
    pub const fn sm(number: u32) -> Self {
        Self { number, features: Features::Baseline, is_virtual: false }
    }

    /// With the suffix `a`: code for exactly this GPU.
    #[must_use]
    pub const fn specific(self) -> Self {
        Self { features: Features::Specific, ..self }
    }

    /// With the suffix `f`: code for this GPU's family.
    #[must_use]
    pub const fn family(self) -> Self {
        Self { features: Features::Family, ..self }
    }

    /// The `compute_` form.
    #[must_use]
    pub const fn to_virtual(self) -> Self {
        Self { is_virtual: true, ..self }
    }

    /// The `sm_` form.
    #[must_use]
    pub const fn to_real(self) -> Self {
        Self { is_virtual: false, ..self }
    }

    /// Whether this is a `compute_` form.
    pub const fn is_virtual(self) -> bool {
        self.is_virtual
    }

    /// 90 for `sm_90a`.
    pub const fn number(self) -> u32 {
        self.number
    }

    /// The compute capability's first number: 8 for `sm_86`.
    pub const fn major(self) -> u32 {
        self.number / 10
    }

    /// The compute capability's second number: 6 for `sm_86`.
    pub const fn minor(self) -> u32 {
        self.number % 10
    }

    pub(crate) const fn features(self) -> Features {
        self.features
    }

    /// The name that this GPU has from CUDA 13, if that is another.
    pub(crate) fn renamed(self) -> Option<Self> {
        (self.number == 101).then_some(Self { number: 110, ..self })
    }

    /// This name, and the other that the GPU has in some releases.
    pub(crate) fn names(self) -> impl Iterator<Item = Self> {
        let former = (self.number == 110).then_some(Self { number: 101, ..self });
        [Some(self), self.renamed(), former].into_iter().flatten()
    }

    pub(crate) fn is_tegra(self) -> bool {
        [53, 62, 72, 87, 88, 101].contains(&self.number)
    }

    /// Whether the driver of `gpu` loads a cubin of this architecture, or PTX if it is virtual.
    pub(crate) fn runs_on(self, gpu: Self) -> bool {
        let is_no_newer = self.number <= gpu.number;
        let is_of_family = is_no_newer && self.major() == gpu.major();
        gpu.names().any(|name| name.number == self.number)
            || match (self.features, self.is_virtual) {
                (Features::Specific, _) => false,
                (Features::Baseline, true) => is_no_newer,
                _ => is_of_family && !self.is_tegra() && !gpu.is_tegra(),
            }
    }

    /// What to do where a release from 13.0 refuses this architecture for its old name.
    pub(crate) fn renaming_advice(self) -> Option<String> {
        self.renamed().map(|new| format!("use {new}, which is what CUDA 13 calls {self}"))
    }

    fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        let (is_virtual, rest) = match text.strip_prefix("compute") {
            Some(rest) => (true, Some(rest)),
            None => (false, text.strip_prefix("sm")),
        };
        let rest = rest.map_or(&*text, |rest| rest.strip_prefix(['_', '-']).unwrap_or(rest));
        let (features, digits) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
            (Some(digits), _) => (Features::Specific, digits),
            (_, Some(digits)) => (Features::Family, digits),
            _ => (Features::Baseline, rest),
        };
        let digits = match digits.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}"),
            _ => digits.to_owned(),
        };
        let is_number = digits.bytes().all(|byte| byte.is_ascii_digit());
        let number = digits.parse().ok().filter(|&number| is_number && number >= 10)?;
        Some(Self { number, features, is_virtual })
    }
}

impl FromStr for Arch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| {
            Error::invalid(format!("{text:?} is not a GPU architecture"))
                .with_fix("write it as sm_90, sm_90a, sm_100f, compute_90, 90 or 9.0")
        })
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.is_virtual { "compute" } else { "sm" };
        let suffix = match self.features {
            Features::Baseline => "",
            Features::Family => "f",
            Features::Specific => "a",
        };
        f.pad(&format!("{prefix}_{}{suffix}", self.number))
    }
}

impl fmt::Debug for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Arch {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for Arch {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn spellings() {
        for (text, name) in [
            ("sm_90a", "sm_90a"),
            (" SM100F ", "sm_100f"),
            ("compute_90", "compute_90"),
            ("12.1", "sm_121"),
            ("9.0a", "sm_90a"),
            ("sm_230", "sm_230"),
        ] {
            assert_eq!(text.parse::<Arch>().unwrap().to_string(), name);
        }
    }

    #[test]
    fn what_would_make_nvjitlink_exit_is_refused() {
        for text in ["", "native", "sm_9", "9", "sm_", "9.10", "sm_+90", "sm_90 -lto", "_90", ".9"]
        {
            let error = text.parse::<Arch>().unwrap_err();
            assert_eq!(error.kind(), crate::ErrorKind::InvalidArgument, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn whatever_parses_prints_as_itself(text in "(sm|SM|compute|)[_.-]?[0-9.]{0,12}[afx]?") {
            if let Ok(arch) = text.parse::<Arch>() {
                prop_assert_eq!(arch.to_string().parse::<Arch>().unwrap(), arch);
            }
        }
    }
}
