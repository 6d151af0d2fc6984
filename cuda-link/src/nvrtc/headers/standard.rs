//! Our own small versions of the standard headers, of which NVRTC has none.

use super::Toolkit;
use crate::Error;
use crate::nvrtc::Settings;
use crate::nvrtc::listing::operand_of;

/// Each text, under the name that the others include it by, and its further names.
const STANDARD: &[(&str, &str, &[&str])] = &[
    ("float.h", include_str!("include/float.h"), &["cfloat"]),
    ("limits", include_str!("include/numeric_limits.h"), &[]),
    ("limits.h", include_str!("include/limits.h"), &["climits"]),
    ("math.h", include_str!("include/math.h"), &["cmath"]),
    ("stddef.h", include_str!("include/stddef.h"), &["cstddef"]),
    ("stdint.h", include_str!("include/stdint.h"), &["cstdint", "inttypes.h", "cinttypes"]),
    (
        "stdlib.h",
        include_str!("include/stdlib.h"),
        &["cstdlib", "sys/types.h", "stdio.h", "cstdio", "string.h", "cstring"],
    ),
    ("type_traits", include_str!("include/type_traits.h"), &[]),
    ("utility", include_str!("include/utility.h"), &["algorithm", "array"]),
];

/// NVRTC has built in what device code takes from these.
const BUILT_IN: &[&str] =
    &["assert.h", "cassert", "initializer_list", "new", "stdbool.h", "time.h", "ctime"];

/// The same, but CUDA's own are used where they are complete.
const OF_THE_RUNTIME: &[&str] =
    &["cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h", "device_functions.h"];

const DEVICE_RUNTIME: &str = "cuda_runtime_api.h";

/// Libraries that take long to parse. Each brings in `cuda/std`.
const HEAVY: [&str; 6] = ["cub/", "thrust/", "cuda/", "cutlass/", "cute/", "cooperative_groups"];

/// Under NVRTC, `cuda/std` makes `int64_t` a `long long`, where nvcc on Linux has `long`. It also
/// has its own maths functions for integers.
const AS_CCCL: &str = "#define __CUDA_LINK_AS_CCCL\n";

fn is_stdint(name: &str) -> bool {
    STANDARD.iter().any(|(first, _, others)| {
        *first == "stdint.h" && (*first == name || others.contains(&name))
    })
}

/// Whether it has an `#include` of such a library.
pub(crate) fn names_heavy_headers(source: &[u8]) -> bool {
    let operands = source
        .split(|&byte| byte == b'\n')
        .filter_map(|line| operand_of(line, b"include")?.get(1..));
    operands.into_iter().any(|name| HEAVY.iter().any(|start| name.starts_with(start.as_bytes())))
}

/// Names and texts.
pub(super) fn stand_ins(toolkit: &Toolkit) -> Vec<(&'static str, &'static str)> {
    let mut all = Vec::new();
    for &(name, text, other_names) in STANDARD {
        all.push((name, text));
        all.extend(other_names.iter().map(|&other| (other, text)));
    }
    let has_crt = toolkit.has_crt();
    let lacking = OF_THE_RUNTIME.iter().filter(|name| !(has_crt && toolkit.has(name)));
    let empty = BUILT_IN.iter().chain(lacking).chain(Some(&"cuda.h").filter(|it| !toolkit.has(it)));
    all.extend(empty.map(|&name| (name, "")));
    all
}

/// What comes before the source. It has the texts themselves, which no file of the caller's can hide.
pub(super) fn prelude(settings: &Settings, source: &[u8], toolkit: &Toolkit) -> String {
    let implied = ["limits.h", "math.h", "stddef.h", "stdlib.h"];
    let texts = STANDARD.iter().filter(|(name, ..)| implied.contains(name));
    // The guess spares such a source a second run.
    let mut prelude = String::from(if names_heavy_headers(source) { AS_CCCL } else { "" });
    prelude.extend(texts.map(|(_, text, _)| *text));
    // A `main` clashes with this, and so is refused as host code.
    prelude += "namespace main {}\n";
    if settings.stands_alone {
        prelude += "#undef __CUDACC_RDC__\n";
    }
    let launches = launches_kernels(source) && toolkit.has(DEVICE_RUNTIME) && toolkit.has_crt();
    let names = settings.cpp.pre_includes.iter().map(String::as_str);
    let names = launches.then_some(DEVICE_RUNTIME).into_iter().chain(names);
    prelude.extend(names.map(|name| format!("#include <{name}>\n")));
    prelude
}

/// The prelude for another run, if the run that `opened` these headers needs one. A file is given
/// by its path, and a stand-in by its name.
pub(super) fn revised_prelude(
    prelude: &[u8],
    opened: &[&str],
    error: Option<&Error>,
) -> Option<Vec<u8>> {
    let has_cccl =
        opened.iter().any(|name| name.ends_with("/cstdint") || name.ends_with("\\cstdint"));
    let may_differ = has_cccl && (error.is_some() || opened.iter().any(|name| is_stdint(name)));
    (may_differ && !prelude.starts_with(AS_CCCL.as_bytes()))
        .then(|| [AS_CCCL.as_bytes(), prelude].concat())
}

pub(crate) fn launches_kernels(source: &[u8]) -> bool {
    memchr::memmem::find(source, b"<<<").is_some()
}
