//! Version numbers.

use std::fmt;

/// A version such as `12.9` or `12.9.86`.
///
/// `12.9` orders before every `12.9.x`, so `version >= Version::new(12, 9)` means "12.9 or later".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    major: u32,
    minor: u32,
    patch: Option<u32>,
}

impl Version {
    /// `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor, patch: None }
    }

    /// This version with a third number.
    #[must_use]
    pub const fn with_patch(self, patch: u32) -> Self {
        Self { patch: Some(patch), ..self }
    }

    /// This version without its third number.
    #[must_use]
    pub const fn without_patch(self) -> Self {
        Self { patch: None, ..self }
    }

    /// Decodes the number that CUDA's version calls return: 12090 is 12.9.
    pub const fn from_cuda_number(number: u32) -> Self {
        Self::new(number / 1000, number % 1000 / 10)
    }

    /// Reads two or three numbers with dots between. Anything after a third dot is ignored.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split('.').map(|number| number.parse().ok());
        let (major, minor) = (numbers.next()??, numbers.next()??);
        Some(Self { major, minor, patch: numbers.next().flatten() })
    }

    /// The first number.
    pub const fn major(self) -> u32 {
        self.major
    }

    /// The second number.
    pub const fn minor(self) -> u32 {
        self.minor
    }

    /// The third number, where it is known.
    pub const fn patch(self) -> Option<u32> {
        self.patch
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(f, ".{patch}"))
    }
}

/// Text that is not a [`Version`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a version such as 12.9 or 12.9.86")]
#[non_exhaustive]
pub struct ParseVersionError;

/// ```
/// use cuda_dyn::Version;
///
/// assert_eq!("12.9.86".parse(), Ok(Version::new(12, 9).with_patch(86)));
/// assert!(["12", "12.9.x", "1.2.3.4"].iter().all(|text| text.parse::<Version>().is_err()));
/// ```
impl std::str::FromStr for Version {
    type Err = ParseVersionError;

    fn from_str(text: &str) -> Result<Self, ParseVersionError> {
        let is_whole =
            |version: &Self| text.split('.').count() == 2 + usize::from(version.patch.is_some());
        Self::parse(text).filter(is_whole).ok_or(ParseVersionError)
    }
}
