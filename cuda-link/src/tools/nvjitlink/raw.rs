//! What we know of the options that are passed through as text.

use crate::options::{Options, Stage, option_name};
use crate::{Error, FloatOptions, Result};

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
        Err(Error::invalid(format!(
            "nvJitLink has no option {option}, and would take it for {switch}"
        ))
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
            Some((_, typed)) => Err(Error::invalid(format!("{option} can't be passed through"))
                .with_fix(format!("set {typed} instead"))),
            None => Ok(()),
        },
    )
}

/// Refuses text that would get past our guards, or that nvJitLink would misread.
pub(crate) fn check(options: &Options) -> Result<()> {
    for (prefix, texts) in [("-Xptxas=", &options.ptxas_option), ("-Xnvvm=", &options.nvvm_option)]
    {
        let raw = options.raw_option.iter().filter_map(|option| option.strip_prefix(prefix));
        refuse_reserved(raw.chain(texts.iter().map(String::as_str)), RESERVED_FOR_COMPILERS)?;
    }
    refuse_reserved(options.raw_option.iter().map(String::as_str), RESERVED)?;
    options.raw_option.iter().try_for_each(|option| refuse_misread(option))
}

/// What a raw option acts on.
pub(crate) fn stage(option: &str) -> Stage {
    match option_name(option) {
        name if FOR_LTO.contains(&name) => Stage::Lto,
        name if FOR_COMPILING.contains(&name) => Stage::Compile,
        _ => Stage::Tool,
    }
}

/// The texts that reach the LTO compiler.
pub(super) fn for_lto(options: &Options) -> impl Iterator<Item = &str> {
    let raw = options.raw_option.iter().map(|raw| raw.strip_prefix("-Xnvvm=").unwrap_or(raw));
    raw.chain(options.nvvm_option.iter().map(String::as_str))
}

/// The float options that LTO applies to all IR, whether they are typed or passed through.
pub(crate) fn lto_floats(options: &Options) -> FloatOptions {
    options.float().or(FloatOptions::of_flags(for_lto(options)))
}
