//! Edits to CUDA's headers where they act as the standard ones, because NVRTC has none.
//!
//! What they declare there is not what nvcc has: `int64_t` is a `long long`, for one. Mended, they
//! use our headers as they would use the host's. Each edit keeps the numbers of the lines.

use std::path::Path;

use super::libraries::for_the_device;
use super::texts::{PLAIN, all_headers};
use crate::tools::nvrtc::mistyped::MISTYPED;

/// The files of `cuda/std` that include a standard header only where there is one.
const OF_CCCL: &[&str] = &[
    "assert.h",
    "cassert",
    "cfloat",
    "climits",
    "climits_prelude.h",
    "cmath",
    "cstddef",
    "cstddef_prelude.h",
    "cstdint",
    "cstdint_prelude.h",
    "ctime",
];

const OF_THE_RUNTIME: &[&str] = &["cuda_awbarrier_helpers.h", "cuda_pipeline_helpers.h"];

/// The headers for which the branch that includes them is taken.
const WANTED: &[&str] = &["assert.h", "cassert", "cfloat", "climits", "cstddef", "cstdint"];

/// How the lines start whose branch is skipped. The `#else` beside it includes a standard header.
const UNWANTED: &[&str] = &["#define INFINITY ", "typedef unsigned long long uint64_t;"];

/// The text that NVRTC should get for this file, if it is not the file's own.
pub(crate) fn mended(file: &Path, text: &[u8]) -> Option<Vec<u8>> {
    let (name, folder) = (file.file_name()?.to_str()?, file.parent()?);
    if let Some(mend) = for_the_device(file) {
        return Some(mend(str::from_utf8(text).ok()?).into());
    }
    let is_cccl = || folder.ancestors().any(|folder| folder.ends_with("cuda/std"));
    let stands_in = OF_THE_RUNTIME.contains(&name) || OF_CCCL.contains(&name) && is_cccl();
    let has_maths = (name.starts_with("cmath") || folder.ends_with("__cmath")) && is_cccl();
    let mut mended = (stands_in || has_maths).then(|| String::from_utf8(text.into()).ok())??;
    if stands_in {
        let has_limits = name == "climits_prelude.h" || mended.contains("_To __cowchild_cast(");
        mended = with_our_headers(&mended, has_limits);
    }
    if has_maths {
        mended = with_our_functions(mended);
    }
    (mended.as_bytes() != text).then(|| mended.into())
}

/// Up to CUDA 12.8, one file's branch for NVRTC ends with templates that CCCL still needs.
fn with_our_headers(text: &str, mut keeps_templates: bool) -> String {
    let mut lines = Vec::<String>::new();
    // The index of the latest `#if`, until its first branch ends or another starts.
    let mut condition = None;
    for (at, written) in text.split('\n').enumerate() {
        let line = tidy(written);
        let included = line.strip_prefix("#include <").and_then(|rest| rest.split('>').next());
        let (mut replacement, mut first) = (None, None);
        if line.starts_with("#if") {
            // In CUDA 12.0 this one tells CCCL from libc++, and not NVRTC from nvcc.
            condition = (!line.contains("__cuda_std__")).then_some(at);
        } else if line.starts_with("#el") || line.starts_with("#endif") {
            condition = None;
        } else if let Some(name) = included {
            let header = all_headers().find(|header| header.names.contains(&name));
            replacement = header.map(|header| header.forwarder.trim_end().into());
            first = WANTED.contains(&name).then(|| format!("!defined({PLAIN}) ||"));
        } else if UNWANTED.iter().any(|start| line.starts_with(start)) {
            first = Some(format!("defined({PLAIN}) &&"));
        } else if keeps_templates && line.starts_with("template") {
            replacement = Some(format!("#endif\n#if 1\n#line {}\n{line}", at + 1));
            keeps_templates = false;
        } else if line.contains("time_t") && line.contains("long long int") {
            replacement = Some(line.replace("long long int", "__INT64_TYPE__"));
        }
        if let Some(first) = first
            && let Some(directive) = condition.take().and_then(|start| lines.get_mut(start))
        {
            *directive = with_condition(directive, &first);
        }
        lines.push(replacement.unwrap_or_else(|| written.into()));
    }
    lines.join("\n")
}

/// The line with single spaces, none after its `#`, and no comment at its end.
fn tidy(line: &str) -> String {
    let code = line.split("//").next().unwrap_or(line);
    Vec::from_iter(code.split_whitespace()).join(" ").replacen("# ", "#", 1)
}

/// The `#if`, `#ifdef` or `#ifndef` in `line`, with `first` before its condition.
fn with_condition(line: &str, first: &str) -> String {
    match tidy(line).split_once(' ') {
        Some(("#ifdef", name)) => format!("#if {first} defined({name})"),
        Some(("#ifndef", name)) => format!("#if {first} !defined({name})"),
        Some(("#if", condition)) => format!("#if {first} ({condition})"),
        _ => line.into(),
    }
}

/// Names `std::isnan` and its like in place of NVRTC's, which would cost each source a second run.
fn with_our_functions(text: String) -> String {
    let uses =
        MISTYPED.iter().flat_map(|function| ['(', ';'].map(|next| format!("::{function}{next}")));
    uses.fold(text, |text, used| {
        text.replace(&format!(" {used}"), &format!(" __CUDA_LINK_STD{used}"))
    })
}
