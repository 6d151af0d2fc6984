//! Edits to libraries that kernels use, and that NVRTC can't read as they are. Lines keep their numbers.

use std::path::Path;

use crate::format::preprocessor::operand_of;

/// What `cub.cuh` includes for the host alone.
const OF_CUBS_HOST: [&str; 7] = [
    "cub/device/",
    "cub/grid/",
    "cub/iterator/tex_",
    "cub/util_allocator.",
    "cub/util_debug.",
    "cub/util_device.",
    "cub/util_temporary_storage.",
];

/// The edit for this file, if it needs one.
pub(super) fn for_the_device(file: &Path) -> Option<fn(&str) -> String> {
    if file.ends_with("cub/cub.cuh") {
        Some(of_cub)
    } else if file.ends_with("cutlass/floating_point_nvrtc.h") {
        Some(of_cutlass)
    } else {
        is_in(file, "thrust").then_some(of_thrust)
    }
}

/// Whether this header brings calls of the global `isnan`, `isinf`, `isfinite` and `signbit`.
pub(super) fn classifies_floats(file: &Path) -> bool {
    ["cutlass/half.h", "thrust/complex.h"].iter().any(|name| file.ends_with(name))
}

/// Whether `file` is in one of CCCL's libraries, and not just in a folder of that name.
pub(crate) fn is_in(file: &Path, library: &str) -> bool {
    file.ancestors().skip(1).any(|folder| {
        let above = folder.parent().unwrap_or(folder);
        folder.ends_with(library) && (above.ends_with("include") || above.ends_with("cccl"))
    })
}

fn without_includes(text: &str, starts: &[&str]) -> String {
    let is_kept = |line: &str| {
        let name = operand_of(line.as_bytes(), b"include").and_then(|name| name.get(1..));
        !name.is_some_and(|name| starts.iter().any(|start| name.starts_with(start.as_bytes())))
    };
    String::from_iter(
        text.split_inclusive('\n').map(|line| if is_kept(line) { line } else { "\n" }),
    )
}

/// Later releases refuse NVRTC outright, because of the headers that we leave out.
fn of_cub(text: &str) -> String {
    let starts = OF_CUBS_HOST.iter().flat_map(|start| [*start, start.trim_start_matches("cub/")]);
    without_includes(text, &Vec::from_iter(starts))
        .replace("#ifndef CCCL_DISABLE_", "#ifdef __CUDA_LINK_NEVER_")
}

/// NVRTC refuses a function for the host alone even if nothing calls it. Up to CUDA 12.6, `complex`
/// also has its alignment in a place where NVRTC ignores it.
fn of_thrust(text: &str) -> String {
    let mut text = without_includes(text, &["thrust/detail/complex/stream.h"])
        .replace("_CCCL_HOST ", "")
        .replace("_CCCL_HOST\n", "\n")
        .replace("__host__ __device__", "__device__")
        .replace("__host__", "");
    const ALIGNED: &str = " __attribute__((aligned(Align)))";
    while let Some(end) = text.find(&format!("}}{ALIGNED};"))
        && let Some(start) = text[..end].rfind("struct type")
    {
        text.replace_range(end + 1..end + 1 + ALIGNED.len(), "");
        text.insert_str(start + "struct".len(), ALIGNED);
    }
    text
}

/// It has enumerators of the names that our `math.h` has as macros, which would cost a second run.
fn of_cutlass(text: &str) -> String {
    let rename = |line: &str| match line.trim_start().starts_with("FP_") && line.contains('=') {
        true => line.replacen("FP_", "CUTLASS_FP_", 1),
        false => line.into(),
    };
    text.split_inclusive('\n').map(rename).collect()
}
