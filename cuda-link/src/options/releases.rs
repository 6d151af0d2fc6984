//! What differs between the backends and between CUDA's releases, as data.

use std::fmt;

use crate::arch::Features;
use crate::{Arch, Version};

/// What does the linking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// The nvJitLink library and its `ptxas`, or for a lone module `ptxas` alone. Needs no GPU.
    NvJitLink,
    /// The driver's linker. Uses the current context, or else the first GPU's primary one.
    #[doc(alias = "cuLink")]
    Driver,
    /// NVIDIA's assembler for Tile IR, which takes that and nothing else. Needs no GPU.
    TileIras,
}

impl Backend {
    /// Whether this backend has `feature` in that CUDA release.
    pub fn supports(self, feature: Feature, release: Version) -> bool {
        feature.releases(self).contains(release)
    }

    pub(crate) fn other(self) -> Self {
        match self {
            Self::NvJitLink => Self::Driver,
            Self::Driver | Self::TileIras => Self::NvJitLink,
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NvJitLink => "nvJitLink",
            Self::Driver => "the driver",
            Self::TileIras => "tileiras",
        })
    }
}

/// The newest release that these tables describe. Later ones get the benefit of the doubt.
const NEWEST: Version = Version::new(13, 5);

/// The releases that have something.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Releases {
    since: Version,
    gap: Option<Version>,
}

pub(crate) const fn since(major: u32, minor: u32) -> Releases {
    Releases { since: Version::new(major, minor), gap: None }
}

const NEVER: Releases = since(u32::MAX, 0);

impl Releases {
    const fn except(self, major: u32, minor: u32) -> Self {
        Self { gap: Some(Version::new(major, minor)), ..self }
    }

    /// The oldest of these releases that is not older than `release`.
    pub(crate) fn first_from(self, release: Version) -> Option<Version> {
        let first = self.since.max(release.without_patch());
        let first = match self.gap {
            Some(gap) if gap == first => Version::new(gap.major(), gap.minor() + 1),
            _ => first,
        };
        (self.since != NEVER.since).then_some(first)
    }

    /// The advice for one who has `release`, which is too old.
    pub(crate) fn upgrade_from(self, release: Version) -> String {
        format!("use CUDA {} or later", self.first_from(release).unwrap_or(NEWEST))
    }

    pub(crate) fn contains(self, release: Version) -> bool {
        self.first_from(release) == Some(release.without_patch())
    }
}

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident => $nvjitlink:expr, $driver:expr;)*) => {
        /// Something that only some backends or releases can do.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Feature {
            $($(#[$doc])* $name,)*
        }

        impl Feature {
            /// Every feature.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub(crate) fn releases(self, backend: Backend) -> Releases {
                match (self, backend) {
                    $(
                        (Self::$name, Backend::NvJitLink) => $nvjitlink,
                        (Self::$name, Backend::Driver) => $driver,
                    )*
                    (_, Backend::TileIras) => NEVER,
                }
            }
        }
    };
}

features! {
    /// Link-time optimisation, and the options that act on IR.
    Lto => since(12, 0), NEVER;
    /// [`Emit::Ptx`](crate::link::Emit::Ptx).
    EmitPtx => since(12, 0), NEVER;
    /// [`Emit::LtoIr`](crate::link::Emit::LtoIr).
    EmitLtoIr => since(13, 4), NEVER;
    /// Split links and [`Emit::Relocatable`](crate::link::Emit::Relocatable). Both need `ptxas` too.
    Split => since(12, 0), NEVER;
    /// Turning fused multiply-add off.
    NoFma => since(12, 0), NEVER;
    /// Keeping only named kernels.
    Trimming => since(12, 0), NEVER;
    /// Keeping only named kernels and variables with LTO, which crashes CUDA 12.1.
    TrimmingWithLto => since(12, 0).except(12, 1), NEVER;
    /// `ptxas` options and raw options.
    PassThrough => since(12, 0), NEVER;
    /// Optimising IR on several threads.
    SplitCompileLto => since(12, 3), NEVER;
    /// Compiling one PTX module on several threads.
    SplitCompilePtx => since(12, 8), since(13, 0);
    /// Setting the jump-table density.
    JumpTableDensity => since(12, 3), NEVER;
    /// Passing on an input of a kind that this crate does not know.
    UnknownInputs => since(12, 4), NEVER;
    /// Linking without the driver's cache, and so without initialising the driver.
    NoDriverCache => since(12, 5), NEVER;
    /// [`FastCompile::Max`](crate::FastCompile::Max).
    FastCompileMax => since(12, 5), NEVER;
    /// [`FastCompile::Min`](crate::FastCompile::Min) and [`Mid`](crate::FastCompile::Mid).
    FastCompileMinMid => since(12, 9), NEVER;
    /// Stack canaries.
    StackProtector => since(12, 6), NEVER;
    /// The newest NVVM on every architecture.
    NvvmLatest => since(13, 5), NEVER;
}

/// The suffix `f` is known.
const FAMILY_SUFFIX: Releases = since(12, 9);

/// Architectures, the releases that brought them, and the major that dropped them.
const ARCHITECTURES: &[(&[u32], Releases, Option<u32>)] = &[
    (&[50, 52, 53, 60, 61, 62, 70, 72], since(12, 0), Some(13)),
    (&[75, 80, 86, 87, 89, 90], since(12, 0), None),
    (&[100, 120], since(12, 8), None),
    (&[101], since(12, 8), Some(13)),
    (&[103, 121], since(12, 9), None),
    (&[88, 110], since(13, 0), None),
    (&[107], since(13, 4), None),
];

/// Every GPU that one of the releases knows.
pub(crate) fn architectures() -> impl Iterator<Item = Arch> + Clone {
    ARCHITECTURES.iter().flat_map(|row| row.0).map(|&number| Arch::sm(number))
}

/// Whether only CUDA 12 knows `arch`.
pub(crate) fn is_dropped(arch: Arch) -> bool {
    ARCHITECTURES
        .iter()
        .any(|(numbers, _, dropped)| dropped.is_some() && numbers.contains(&arch.number()))
}

/// The release that brought `arch`, if that is known.
pub(crate) fn first_release_with(arch: Arch) -> Option<Version> {
    let (_, brought, _) = ARCHITECTURES.iter().find(|row| row.0.contains(&arch.number()))?;
    let suffix = if arch.features() == Features::Family { FAMILY_SUFFIX } else { *brought };
    Some(brought.since.max(suffix.since))
}

/// If the backend can't make code for `arch`, what to do about it.
pub(crate) fn advice_if_unsupported(
    arch: Arch,
    backend: Backend,
    release: Version,
) -> Option<String> {
    let number = arch.number();
    let least = match arch.features() {
        Features::Baseline => 50,
        Features::Specific => 90,
        Features::Family => 100,
    };
    if number < least {
        return Some(format!("check the name: no CUDA from 12.0 on has {arch}"));
    }
    let Some((.., dropped)) = ARCHITECTURES.iter().find(|row| row.0.contains(&number)) else {
        let is_known = backend == Backend::NvJitLink && release.without_patch() <= NEWEST;
        return is_known.then(|| format!("check the name, or use a CUDA newer than {NEWEST}"));
    };
    let first = first_release_with(arch)?;
    match dropped {
        _ if release < first && number == 110 && release >= Version::new(12, 8) => Some(format!(
            "use CUDA {first} or later, or sm_101, which is this GPU's name before that"
        )),
        _ if release < first => Some(format!("use CUDA {first} or later")),
        // A driver goes on serving GPUs that its toolkit has dropped.
        Some(major) if release.major() >= *major && backend == Backend::NvJitLink => {
            let dropped = || format!("use CUDA {}.x: CUDA {major} dropped {arch}", major - 1);
            Some(arch.renaming_advice().unwrap_or_else(dropped))
        }
        _ => None,
    }
}
