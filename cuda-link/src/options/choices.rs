//! The options whose value is one of a few.

use std::fmt;

/// An edition of C++.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[non_exhaustive]
pub enum CppStandard {
    /// C++03.
    Cpp03,
    /// C++11.
    Cpp11,
    /// C++14.
    Cpp14,
    /// C++17, which is NVRTC's default.
    Cpp17,
    /// C++20.
    Cpp20,
    /// C++23, which only the newest releases have.
    Cpp23,
}

/// How much optimisation to give up for a quicker compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[doc(alias = "Ofc", alias = "Ofast-compile")]
#[non_exhaustive]
pub enum FastCompile {
    /// Trim only the most costly passes. From CUDA 12.9.
    Min,
    /// Skip the costly passes. From CUDA 12.9.
    Mid,
    /// Skip most passes. From CUDA 12.5.
    Max,
}

/// How the images of a fatbin are stored.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[doc(alias = "compress-mode")]
#[non_exhaustive]
pub enum Compression {
    /// LZ4, which every driver reads.
    #[default]
    Lz4,
    /// Zstandard, which is smaller. It needs driver 550 or later to load, and nvFatbin 12.6 to write.
    Zstd,
    /// As they are.
    None,
}

/// The words for a type's values, as the command and NVIDIA's flags have them.
pub(crate) trait Choice: Copy + Send + Sync + 'static {
    const WORDS: &[(&str, Self)];
    /// The word that leaves the option unset.
    const UNSET: Option<&str> = None;
}

macro_rules! choice {
    ($type:ty { $($variant:ident = $word:literal),* }) => {
        impl Choice for $type {
            const WORDS: &[(&str, Self)] = &[$(($word, Self::$variant)),*];
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $word),* })
            }
        }
    };
}

choice!(CppStandard { Cpp03 = "c++03", Cpp11 = "c++11", Cpp14 = "c++14", Cpp17 = "c++17", Cpp20 = "c++20", Cpp23 = "c++23" });
choice!(FastCompile { Min = "min", Mid = "mid", Max = "max" });
choice!(Compression { Lz4 = "lz4", Zstd = "zstd", None = "none" });
