//! The flags and the results that `link` and `compile` have for CUDA C++.

use std::path::PathBuf;

use clap::ValueEnum;
use cuda_link::nvrtc::CppStandard;
use serde_json::Value;

use crate::output::{self, Output};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "CUDA C++")]
pub(crate) struct CppFlags {
    /// A folder of headers; may be repeated
    #[arg(short = 'I', long, value_name = "DIR")]
    pub(crate) include_folder: Vec<PathBuf>,
    /// Define a macro, as 1 if no value is given; may be repeated
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    pub(crate) define: Vec<String>,
    /// A header that each source starts with; may be repeated
    #[arg(long, value_name = "NAME")]
    pub(crate) pre_include: Vec<String>,
    /// The edition of C++ [default: c++17]
    #[arg(long)]
    pub(crate) std: Option<StandardFlag>,
    /// Approximate sinf and the like, division and square root, and flush denormals
    #[arg(long, alias = "use_fast_math")]
    pub(crate) fast_math: bool,
    /// Instantiate a template, such as 'k<float, 4>', and show its real name; may be repeated
    #[arg(long, value_name = "EXPRESSION")]
    pub(crate) instantiate: Vec<String>,
    /// An option for NVRTC itself; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    pub(crate) nvrtc_option: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum StandardFlag {
    #[value(name = "c++03", alias = "03")]
    Cpp03,
    #[value(name = "c++11", alias = "11")]
    Cpp11,
    #[value(name = "c++14", alias = "14")]
    Cpp14,
    #[value(name = "c++17", alias = "17")]
    Cpp17,
    #[value(name = "c++20", alias = "20")]
    Cpp20,
    #[value(name = "c++23", alias = "23")]
    Cpp23,
}

impl From<StandardFlag> for CppStandard {
    fn from(flag: StandardFlag) -> Self {
        match flag {
            StandardFlag::Cpp03 => Self::Cpp03,
            StandardFlag::Cpp11 => Self::Cpp11,
            StandardFlag::Cpp14 => Self::Cpp14,
            StandardFlag::Cpp17 => Self::Cpp17,
            StandardFlag::Cpp20 => Self::Cpp20,
            StandardFlag::Cpp23 => Self::Cpp23,
        }
    }
}

/// Sets all the flags but `nvrtc_option` on a linker or a compiler.
macro_rules! apply {
    ($flags:expr, $Builder:ty, $builder:expr) => {
        $builder
            .optionally(&$flags.include_folder, <$Builder>::include_folder)
            .optionally(&$flags.define, |builder, definition| {
                let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
                builder.define(name, value)
            })
            .optionally(
                $flags.pre_include.iter().map(|it| $crate::cpp::anchored(it)),
                <$Builder>::pre_include,
            )
            .optionally($flags.std.map(Into::into), <$Builder>::cpp_standard)
            .fast_math($flags.fast_math)
            .optionally(&$flags.instantiate, <$Builder>::instantiate)
            .precompiled_headers(false)
    };
}

pub(crate) use apply;

/// The absolute path of a header that is named from the working directory, or else its `name`.
pub(crate) fn anchored(name: &str) -> String {
    let file = std::path::absolute(name).ok().filter(|file| file.is_file());
    file.map_or(name.into(), |file| file.to_string_lossy().into())
}

/// Expressions, each with its name in the code.
type Names<'a> = Vec<(&'a str, &'a str)>;

impl CppFlags {
    pub(crate) fn is_set(&self) -> bool {
        *self != Self::default()
    }

    pub(crate) fn real_names<'a>(&'a self, find: impl Fn(&str) -> Option<&'a str>) -> Names<'a> {
        self.instantiate.iter().filter_map(|it| Some((&**it, find(it)?))).collect()
    }
}

pub(crate) fn show(names: &Names, output: &Output) {
    for (expression, name) in names.iter().filter(|_| !output.is_json()) {
        output.note(&format!("{expression} is {name}"));
    }
}

pub(crate) fn described(mut json: Value, names: &Names, files: &[PathBuf]) -> Value {
    json["real_names"] = names.iter().copied().collect();
    json["included_files"] = files.iter().map(|file| output::path(file)).collect();
    json
}
