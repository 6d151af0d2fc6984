//! What the linker and the C++ compiler share: how a source is read, and what is learnt of it.

use std::fmt;
use std::path::PathBuf;

use super::cache::Moves;
use super::input::Input;
use super::wire::wire_struct;
use crate::{Error, ErrorKind, Result};

/// The functions to which NVRTC gives other types than nvcc does. `mistyped.h` tells how we cope.
pub(crate) const MISTYPED: [&str; 5] = ["pow", "isfinite", "isinf", "isnan", "signbit"];

/// An edition of C++.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[cfg_attr(not(feature = "nvrtc"), allow(unreachable_pub))]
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

impl CppStandard {
    pub(crate) fn year(self) -> &'static str {
        match self {
            Self::Cpp03 => "03",
            Self::Cpp11 => "11",
            Self::Cpp14 => "14",
            Self::Cpp17 => "17",
            Self::Cpp20 => "20",
            Self::Cpp23 => "23",
        }
    }
}

/// A cache key has it as `Debug` prints it.
#[derive(Clone, Debug, Default)]
pub(crate) struct CppSettings {
    pub(crate) folders: Folders,
    pub(crate) headers: Vec<Header>,
    pub(crate) pre_includes: Vec<String>,
    /// Names and values.
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) standard: Option<CppStandard>,
    pub(crate) fast_math: bool,
    pub(crate) expressions: Vec<String>,
    pub(crate) raw_options: Vec<String>,
    /// The Rust triple of the program that will launch the kernels, if that may not be this one.
    pub(crate) host_target: Option<String>,
}

/// What the types of a kernel's arguments depend on. They must be those of the program that
/// launches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DataModel {
    /// There `long` has 4 bytes, and `wchar_t` has 2.
    pub(crate) is_windows: bool,
    /// There `wchar_t` is unsigned, and `long double` has 113 digits.
    pub(crate) is_arm_linux: bool,
    pub(crate) has_unsigned_char: bool,
}

impl DataModel {
    /// This program's, and so that of the NVRTC that it loads.
    pub(crate) const NATIVE: Self = Self {
        is_windows: cfg!(windows),
        is_arm_linux: cfg!(all(target_arch = "aarch64", not(windows))),
        has_unsigned_char: std::ffi::c_char::MIN == 0,
    };

    /// `None` unless the target is a known one with pointers of 64 bits and the GPU's byte order.
    pub(crate) fn of_target(triple: &str) -> Option<Self> {
        let is_windows = triple.contains("-windows");
        let follows_processor = !is_windows && !triple.contains("-apple");
        let (is_arm, prefers_unsigned) = match triple.split('-').next()? {
            _ if triple.ends_with("x32") || triple.ends_with("ilp32") => return None,
            "x86_64" => (false, false),
            "aarch64" | "arm64ec" => (true, true),
            "powerpc64le" | "riscv64gc" => (false, true),
            _ => return None,
        };
        Some(Self {
            is_windows,
            is_arm_linux: is_arm && follows_processor,
            has_unsigned_char: prefers_unsigned && follows_processor,
        })
    }
}

impl CppSettings {
    /// A target that has none is refused before this is asked.
    pub(crate) fn data_model(&self) -> DataModel {
        self.host_target.as_deref().and_then(DataModel::of_target).unwrap_or(DataModel::NATIVE)
    }

    /// The name of an option that is set.
    pub(crate) fn some_option(&self) -> Option<&'static str> {
        let options = [
            (!self.folders.0.is_empty(), "include_folder"),
            (!self.headers.is_empty(), "header"),
            (!self.pre_includes.is_empty(), "pre_include"),
            (!self.defines.is_empty(), "define"),
            (self.standard.is_some(), "cpp_standard"),
            (self.fast_math, "fast_math"),
            (!self.expressions.is_empty(), "instantiate"),
            (!self.raw_options.is_empty(), "nvrtc_option"),
        ];
        options.into_iter().find_map(|(is_set, name)| is_set.then_some(name))
    }
}

/// The caller's include folders. A key has what is read from them, and not where they are.
#[derive(Clone, Default)]
pub(crate) struct Folders(pub(crate) Vec<PathBuf>);

impl fmt::Debug for Folders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} folders", self.0.len())
    }
}

/// A header in memory.
#[derive(Clone)]
pub(crate) struct Header(pub(crate) Input);

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.0.name(), blake3::Hash::from_bytes(self.0.digest()))
    }
}

/// What compiling some sources has told of them.
#[derive(Clone, Debug, Default)]
pub(crate) struct SourceFacts {
    /// Each expression, with its name in the code.
    pub(crate) real_names: Vec<(String, String)>,
    pub(crate) included_files: Vec<PathBuf>,
}

wire_struct!(SourceFacts { real_names, included_files });

impl SourceFacts {
    pub(crate) fn real_name(&self, expression: &str) -> Option<&str> {
        let letters = |text: &str| text.replace(char::is_whitespace, "");
        let is_it = |(known, _): &&(String, String)| letters(known) == letters(expression);
        self.real_names.iter().find(is_it).map(|(_, name)| &**name)
    }

    pub(crate) fn relocate(&mut self, moves: &Moves) {
        self.included_files.iter_mut().for_each(|file| moves.path(file));
        self.included_files.sort();
    }

    pub(crate) fn add(&mut self, more: &Self) {
        let new = more.real_names.iter().filter(|it| !self.real_names.contains(it));
        self.real_names.extend(Vec::from_iter(new.cloned()));
        self.included_files.extend_from_slice(&more.included_files);
        self.included_files.sort();
        self.included_files.dedup();
    }
}

/// Fails if a kernel in this PTX or cubin has lost its name to the macro for `pow` or its like.
pub(crate) fn check_kernel_names(image: &[u8]) -> Result<()> {
    // Only a kernel has one of these before its name.
    let starts = [&b".entry "[..], b".nv.constant0."]
        .into_iter()
        .flat_map(|mark| memchr::memmem::find_iter(image, mark).map(move |at| at + mark.len()));
    let mut names =
        starts.filter_map(|at| image.get(at..)?.split(|byte| b"(\0\n".contains(byte)).next());
    names.try_for_each(|name| check_symbol_name(&String::from_utf8_lossy(name)))
}

/// Fails if `symbol` has lost its name to the macro for `pow` or its like.
pub(crate) fn check_symbol_name(symbol: &str) -> Result<()> {
    let is_renamed = |function: &&str| symbol.contains(&format!("__cuda_link_{function}"));
    let Some(function) = MISTYPED.into_iter().find(is_renamed) else { return Ok(()) };
    let message = format!(
        "the source calls the global {function}, which takes a macro to get nvcc's type from NVRTC, \
         and that macro would rename its own {function} to {symbol}"
    );
    Err(Error::new(ErrorKind::NotSupported, message)
        .with_fix(format!("call std::{function} instead of the global one")))
}

/// The builder methods of a type with `settings.cpp` and `runner` fields.
macro_rules! cpp_methods {
    () => {
        /// Looks for headers in `folder`, after those in memory and before CUDA's own.
        #[doc(alias = "include-path", alias = "include_dir")]
        pub fn include_folder(mut self, folder: impl Into<std::path::PathBuf>) -> Self {
            let folder = folder.into();
            self.settings.cpp.folders.0.push(std::path::absolute(&folder).unwrap_or(folder));
            self
        }

        /// Adds a header from memory, or replaces the one of this name.
        ///
        /// `name` is what `#include` spells, such as `util/math.cuh`. Such headers find each other
        /// by relative names too.
        pub fn header(mut self, name: impl Into<String>, text: impl AsRef<[u8]>) -> Self {
            let header = $crate::Input::cuda_cpp(name, text);
            self.settings.cpp.headers.retain(|old| old.0.name() != header.name());
            self.settings.cpp.headers.push($crate::engine::cpp::Header(header));
            self
        }

        /// Adds several, such as a set that is embedded with `include_str!`.
        pub fn headers(
            self,
            headers: impl IntoIterator<Item = (impl Into<String>, impl AsRef<[u8]>)>,
        ) -> Self {
            headers.into_iter().fold(self, |builder, (name, text)| builder.header(name, text))
        }

        /// Acts as if each source started with `#include <name>`.
        pub fn pre_include(mut self, name: impl Into<String>) -> Self {
            self.settings.cpp.pre_includes.push(name.into());
            self
        }

        /// Defines a macro, as `-Dname=value` does, or replaces the one of this name.
        pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
            let name = name.into();
            self.settings.cpp.defines.retain(|(old, _)| *old != name);
            self.settings.cpp.defines.push((name, value.into()));
            self
        }

        /// The edition of C++. The default is C++17.
        #[doc(alias = "std")]
        pub fn cpp_standard(mut self, standard: $crate::nvrtc::CppStandard) -> Self {
            self.settings.cpp.standard = Some(standard);
            self
        }

        /// Gives `long`, `char` and the like the meaning that they have for this Rust target.
        #[allow(dead_code, reason = "only a build script has another target")]
        pub(crate) fn host_target(mut self, triple: &str) -> Self {
            use $crate::engine::cpp::DataModel;
            let differs = DataModel::of_target(triple) != Some(DataModel::NATIVE);
            self.settings.cpp.host_target = differs.then(|| triple.into());
            self
        }

        /// Uses approximate forms of `sinf` and the like, and
        /// [`FloatOptions::fast`](crate::FloatOptions::fast) for what [`float`](Self::float) leaves unset.
        #[doc(alias = "use_fast_math")]
        pub fn fast_math(mut self, on: bool) -> Self {
            self.settings.cpp.fast_math = on;
            self
        }

        /// Instantiates a kernel such as `scale<float, 4>`, or a variable such as `&table<int>`.
        ///
        /// The result's `real_name` tells what it is called in the code. That works for a kernel
        /// that is no template too.
        #[doc(alias = "nvrtcAddNameExpression")]
        pub fn instantiate(mut self, expression: impl Into<String>) -> Self {
            self.settings.cpp.expressions.push(expression.into());
            self
        }

        /// Whether headers that several sources start with are parsed only once. By default they are,
        /// on Linux from CUDA 12.8. Turn it off where a process compiles only one source.
        #[doc(alias = "pch")]
        pub fn precompiled_headers(mut self, on: bool) -> Self {
            self.runner.forbids_precompiling = !on;
            self
        }
    };
}

pub(crate) use cpp_methods;
