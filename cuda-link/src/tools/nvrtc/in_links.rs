//! Which of NVRTC's raw options still take effect once a link has made machine code.

use crate::options::{Options, option_name};

/// How the names of the NVRTC options start that have done their work once there is LTO-IR.
const FOR_FRONT_END: &[&str] = &[
    "D",
    "U",
    "W",
    "builtin-",
    "default-device",
    "define-",
    "device-float128",
    "device-int128",
    "diag-",
    "disable-warnings",
    "minimal",
    "std",
    "undefine-",
    "w",
];

/// NVRTC options that the link's later stages must know of too, and what to set in their place.
const TYPED: &[(&[&str], &str)] = &[
    (&["fmad", "ftz", "prec-div", "prec-sqrt"], "float"),
    (&["use_fast_math"], "fast_math"),
    (&["maxrregcount"], "max_registers"),
    (&["G", "device-debug"], "debug"),
    (&["lineinfo", "generate-line-info"], "line_info"),
    (&["Xptxas", "ptxas-options"], "ptxas_option"),
    (&["Ofc", "Ofast-compile"], "fast_compile"),
    (&["device-stack-protector"], "stack_protector"),
    (&["split-compile"], "split_compile"),
    (&["ewp", "extensible-whole-program"], "relocatable_code"),
];

/// Whether LTO-IR keeps the effect of this option.
pub(crate) fn is_for_front_end(option: &str) -> bool {
    FOR_FRONT_END.iter().any(|start| option_name(option).starts_with(start))
}

/// Whether LTO-IR keeps the effect of all the caller's options, and of those that NVRTC reads by itself.
pub(crate) fn survives_lto(options: &Options) -> bool {
    let appended = std::env::var("NVRTC_APPEND_FLAGS").unwrap_or_default();
    let appended = appended.split_whitespace().filter(|word| word.starts_with('-'));
    options.nvrtc_option.iter().map(String::as_str).chain(appended).all(is_for_front_end)
}

/// The option to set in place of this one, which the link's later stages would not know of.
pub(crate) fn typed_form(option: &str) -> Option<&'static str> {
    TYPED.iter().find(|(names, _)| names.contains(&option_name(option))).map(|&(_, typed)| typed)
}
