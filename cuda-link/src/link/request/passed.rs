//! What we know of the options that are passed through as text.

use super::settings::{Settings, invalid};
use crate::engine::options::option_name;
use crate::{FloatOptions, Result};

/// Raw options that nvJitLink accepts without LTO, and then ignores.
const FOR_LTO: &[&str] = &[
    "ftz",
    "prec-div",
    "prec-sqrt",
    "fma",
    "Xnvvm",
    "jump-table-density",
    "optimize-unused-variables",
    "nvvm-latest",
];

/// Raw options that it ignores when it has nothing to compile.
const FOR_COMPILING: &[&str] = &["maxrregcount", "Xptxas", "O0", "O3", "Ofc"];

/// Raw options that would get past our guards, and the typed option for each.
const RESERVED: &[(&str, &str)] = &[
    ("arch", "the architecture"),
    ("r", "emit"),
    ("ptx", "emit"),
    ("lto", "lto"),
    ("dlto", "lto"),
    ("split-compile-extended", "split_compile_extended"),
    ("kernels-used", "kernel_used"),
    ("variables-used", "variable_used"),
];

const RESERVED_FOR_COMPILERS: &[(&str, &str)] =
    &[("arch", "the architecture"), ("gpu-name", "the architecture")];

/// nvJitLink takes any option that starts with one of these for that switch: `-rubbish` is `-r`.
const MATCHED_BY_START: &[&str] = &[
    "-r",
    "-lto",
    "-dlto",
    "-time",
    "-verbose",
    "-lineinfo",
    "-no-cache",
    "-optimize-unused-variables",
    "-nvvm-latest",
];

fn refuse_misread(option: &str) -> Result<()> {
    let is_misread = |switch: &&&str| option.starts_with(**switch) && option != **switch;
    MATCHED_BY_START.iter().find(is_misread).map_or(Ok(()), |switch| {
        Err(invalid(format!("nvJitLink has no option {option}, and would take it for {switch}"))
            .with_fix("check its spelling; the compilers take ptxas_option and nvrtc_option"))
    })
}

fn refuse_reserved<'a>(
    options: impl Iterator<Item = &'a str>,
    reserved: &[(&str, &str)],
) -> Result<()> {
    // NVIDIA's tools split an option at blanks.
    options.flat_map(str::split_whitespace).filter(|word| word.starts_with('-')).try_for_each(
        |option| match reserved.iter().find(|(reserved, _)| *reserved == option_name(option)) {
            Some((_, typed)) => Err(invalid(format!("{option} can't be passed through"))
                .with_fix(format!("set {typed} instead"))),
            None => Ok(()),
        },
    )
}

impl Settings {
    pub(super) fn check_passed_through(&self) -> Result<()> {
        for (prefix, options) in
            [("-Xptxas=", &self.ptxas_options), ("-Xnvvm=", &self.nvvm_options)]
        {
            let raw = self.raw_options.iter().filter_map(|option| option.strip_prefix(prefix));
            refuse_reserved(raw.chain(options.iter().map(String::as_str)), RESERVED_FOR_COMPILERS)?;
        }
        refuse_reserved(self.raw_options.iter().map(String::as_str), RESERVED)?;
        self.raw_options.iter().try_for_each(|option| refuse_misread(option))
    }

    fn has_raw_option(&self, names: &[&str]) -> bool {
        self.raw_options.iter().any(|option| names.contains(&option_name(option)))
    }

    pub(super) fn has_raw_option_for_lto(&self) -> bool {
        self.has_raw_option(FOR_LTO)
    }

    pub(super) fn has_raw_option_for_compiling(&self) -> bool {
        self.has_raw_option(FOR_COMPILING)
    }

    /// The texts that reach the LTO compiler.
    pub(super) fn passed_to_lto(&self) -> impl Iterator<Item = &str> {
        let raw = self.raw_options.iter().map(|raw| raw.strip_prefix("-Xnvvm=").unwrap_or(raw));
        raw.chain(self.nvvm_options.iter().map(String::as_str))
    }

    /// The float options that LTO applies to all IR, whether they are typed or passed through.
    pub(crate) fn asked_floats(&self) -> FloatOptions {
        self.float.or(FloatOptions::of_flags(self.passed_to_lto()))
    }
}
