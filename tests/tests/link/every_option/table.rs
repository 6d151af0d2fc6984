//! The routes of `link` and `compile`, and what each option does.

use super::effects;
use super::stage::Stage;

/// The words that lead to each route, and what the report then says of it.
pub(super) const LINK_ROUTES: &[(&str, &str)] = &[
    // `ptxas` alone, and on the pieces of a module.
    ("link whole.ptx", "nvjitlink whole_program"),
    ("link large.ptx", "nvjitlink split whole_program"),
    // nvJitLink on PTX, on whole programs beside PTX, and on a cubin.
    ("link whole.ptx --relocatable-code", "nvjitlink relocatable"),
    ("link whole.ptx kernel.ptx twice.ptx", "nvjitlink split whole_program"),
    ("link whole.cubin", "nvjitlink precompiled"),
    // One LTO link, and LTO in shares.
    ("link small.ltoir", "nvjitlink lto lto"),
    ("link large.ltoir", "nvjitlink lto split lto"),
    // C++ through LTO, in shares and through PTX. NVVM IR through PTX and LTO.
    ("link kernels.cu", "nvjitlink lto lto"),
    ("link kernels.cu -DLARGE", "nvjitlink lto split lto"),
    ("link kernels.cu --lto=false", "nvjitlink whole_program"),
    ("link kernels.ll --lto=false", "nvjitlink whole_program"),
    ("link kernels.ll --lto", "nvjitlink lto lto"),
    // The other outputs.
    ("link kernels.cu --emit ptx", "nvjitlink lto lto"),
    ("link kernels.cu --emit ltoir", "nvjitlink lto lto"),
    ("link kernels.cu --emit relocatable", "nvjitlink split relocatable"),
    ("link kernels.cu --emit fatbin", "nvjitlink lto lto"),
];

pub(super) const DRIVER_ROUTES: &[(&str, &str)] =
    &[("link kernel.ptx twice.ptx --backend driver", "driver relocatable")];

/// With CUDA 13.5.
pub(super) const TILE_ROUTES: &[(&str, &str)] = &[("link vadd.tilebc", "tileiras whole_program")];

pub(super) const COMPILE_ROUTES: &[(&str, &str)] = &[
    ("compile kernels.cu", ""),
    ("compile kernels.cu --emit ltoir", ""),
    ("compile kernels.cu --emit cubin", ""),
    ("compile kernels.cu --emit optixir", ""),
    ("compile kernels.ll", ""),
    ("compile kernels.ll --emit ltoir", ""),
];

/// The few cases in which the output is as the option asks with or without it.
pub(super) const ALREADY_SO: &[&str] = &[
    // These outputs are relocatable.
    "link kernels.cu --emit relocatable --relocatable-code",
    "compile kernels.cu --emit ltoir --relocatable-code",
    "link kernel.ptx twice.ptx --backend driver --relocatable-code",
    // A cubin is one group of kernels.
    "link whole.cubin --kernel=second",
    // LTO-IR with no note may have been compiled so, and the link only warns.
    "link small.ltoir --prec-sqrt=false",
    "link large.ltoir --prec-sqrt=false",
    // libNVVM keeps whatever line and debug information the IR has.
    "compile kernels.ll --line-info",
    "compile kernels.ll --emit ltoir --line-info",
    "compile kernels.ll --emit ltoir --debug",
];

pub(super) enum Effect {
    /// With each of these values, on every route, the output changes or the option is refused.
    Code(&'static [&'static str]),
    /// It chooses a route: these values never give one and the same route.
    Route([&'static str; 2]),
    /// It shapes how NVIDIA's tools work and need not change the code. So on every route the flags
    /// that they get change, or the option is refused.
    Flags(&'static str),
    /// This function checks what it does. It gets the name of the command.
    Other(fn(&Stage, &str)),
}

use Effect::{Code, Flags, Other, Route};

const ON: Effect = Code(&[""]);

/// Each option, its effect, and the words that a refusal may have in place of the option's name.
pub(super) const OPTIONS: &[(&str, Effect, &[&str])] = &[
    ("arch", Code(&["=sm_100"]), &["can't be linked for sm_100"]),
    ("emit", Other(effects::emit), &[]),
    ("keep-lto-ir", Code(&["=sm_90"]), &["module of LTO-IR", "keeping LTO-IR"]),
    ("compression", Code(&["=zstd", "=none"]), &[]),
    ("kernel", Code(&["=second"]), &["kernels on demand", "kernel by kernel"]),
    ("library", Other(effects::library), &[]),
    ("no-verify", Other(effects::no_verify), &[]),
    ("no-libdevice", ON, &[]),
    ("no-numba-debug", Other(effects::no_numba_debug), &[]),
    ("ptx-version", Other(effects::ptx_version), &[]),
    ("nvvm-latest", Other(effects::nvvm_latest), &[]),
    ("backend", Other(effects::backend), &[]),
    ("split", Route(["=true", "=false"]), &[]),
    ("lto", Route(["=true", "=false"]), &[]),
    ("relocatable-code", ON, &[]),
    ("opt-level", Code(&["=0", "=1"]), &[]),
    ("debug", ON, &[]),
    ("line-info", ON, &[]),
    ("fast-compile", Code(&["=max"]), &[]),
    ("jump-table-density", Code(&["=10"]), &[]),
    ("max-registers", Code(&["=32"]), &[]),
    ("kernel-used", Code(&["=second"]), &[]),
    ("variable-used", Code(&["=kept"]), &[]),
    ("remove-unused-variables", ON, &[]),
    ("stack-protector", ON, &[]),
    ("split-compile", Flags("=2"), &[]),
    ("split-compile-extended", Flags("=2"), &[]),
    ("ptxas-option", Code(&["=-O0"]), &[]),
    ("nvvm-option", Code(&["=-ftz=1"]), &[]),
    ("raw-option", Code(&["=-ftz=1", "=--ftz=true", "=-rubbish"]), &["-ftz", "-rubbish"]),
    ("option-if-supported", Other(effects::option_if_supported), &[]),
    ("include-folder", Code(&["=include"]), &[]),
    ("define", Code(&["=SCALE=7"]), &[]),
    ("pre-include", Code(&["=include/value.h"]), &[]),
    ("std", Code(&["=c++20"]), &["cpp_standard"]),
    ("fast-math", ON, &[]),
    ("instantiate", Code(&["=instance<2>"]), &[]),
    ("nvrtc-option", Code(&["=-restrict"]), &["-restrict"]),
    ("ftz", ON, &[]),
    ("prec-div", Code(&["=false"]), &[]),
    ("prec-sqrt", Code(&["=false"]), &[]),
    ("fma", Code(&["=false"]), &[]),
    ("jobs", Other(effects::jobs), &[]),
    ("max-memory", Other(effects::max_memory), &[]),
    ("driver-cache", Other(effects::driver_cache), &[]),
    ("no-cache", Other(effects::no_cache), &[]),
    ("timeout", Other(effects::timeout), &[]),
    ("max-input-size", Other(effects::max_input_size), &[]),
    ("max-input-count", Other(effects::max_input_count), &[]),
    ("max-decompressed-size", Other(effects::max_decompressed_size), &[]),
    ("max-nesting", Other(effects::max_nesting), &[]),
    ("max-include-depth", Other(effects::max_include_depth), &[]),
    ("output", Other(effects::output), &[]),
    ("verbose", Other(effects::verbose), &[]),
    ("time", Other(effects::time), &[]),
    ("json", Other(effects::json), &[]),
    ("help", Other(effects::help), &[]),
];
