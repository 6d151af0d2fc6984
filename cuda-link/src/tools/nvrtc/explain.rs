//! Turning NVRTC's log into an error that says where, why and what to do.

use cuda_dyn::{Component, catalog};

use super::fault::fault;
use super::headers::{Lack, Toolkit, is_in, lack};
use crate::{Error, ErrorKind, Result, Version};

/// How the names of CUDA's headers start, and the part that has them.
const PARTS: &[(&[&str], Component)] = &[
    (&["cub/", "thrust/", "cuda/", "nv/"], catalog::CCCL),
    (&["crt/"], catalog::CRT_HEADERS),
    (
        &[
            "cuda_fp",
            "cuda_bf16",
            "cuda_awbarrier",
            "cuda_pipeline",
            "cooperative_groups",
            "mma.h",
            "cuComplex.h",
            "vector_types.h",
            "math_constants.h",
        ],
        catalog::HEADERS,
    ),
];

/// Parts of messages that only host code causes.
const OF_HOST_CODE: &[&str] = &[
    "not allowed in JIT mode",
    "\"main\" has already been declared",
    "kernel launch",
    "identifier \"stderr\"",
    "identifier \"stdout\"",
    "identifier \"fprintf\"",
    "identifier \"exit\"",
    "namespace \"cub\" has no member \"Device",
];

/// How the host's functions of the runtime go on after `cuda`.
const OF_THE_RUNTIME: &str = "Bind Create Destroy Device Event Free Func Get Graph Host Launch \
    Malloc Mem Occupancy Peek Set Stream";

const LACKS_BUILTINS: &str = "NVRTC lacks its builtins library";

/// The log without the characters that a terminal would obey, as it quotes the user's source. What
/// our prelude has renamed gets its name back.
pub(super) fn as_text(log: &str) -> String {
    log.replace("\"__cuda_link_", "\"")
        .replace(|letter: char| letter.is_control() && !matches!(letter, '\n' | '\t'), "\u{fffd}")
}

/// Fails with an error whose input is the expression at fault, if one is.
pub(super) fn of_expression(error: Error, expressions: &[String]) -> Result<Error> {
    // NVRTC makes a header of them, with one on each line after the first.
    let found = error.log().lines().find_map(fault).filter(|(file, ..)| *file == "__nv_name_map");
    let Some((_, line, message)) = found else { return Ok(error) };
    match line.checked_sub(2).and_then(|index| expressions.get(index as usize)) {
        Some(expression) => Err(error.clone().with_message(message).with_input(expression)),
        None => Ok(error),
    }
}

/// `column` is that of the first fault, and `line_of` gives a line of a file.
pub(super) fn failure(
    error: Error,
    release: Version,
    column: Option<u32>,
    line_of: &dyn Fn(&str, u32) -> Option<String>,
    (opened, toolkit): (&[&str], &Toolkit),
) -> Error {
    let lack = |message: &str| lack(message, opened, toolkit);
    let log = error.log().to_owned();
    let Some((file, line, message)) = log.lines().find_map(fault) else {
        return refusal(error, &log);
    };
    let mut error = error.with_message(message).with_input(file).with_position(line, column);
    // Older releases don't show the line.
    if let Some(text) = line_of(file, line).filter(|_| !log.lines().any(|line| line.trim() == "^"))
    {
        let before = text.chars().take(column.unwrap_or(1).saturating_sub(1) as usize);
        let indent =
            String::from_iter(before.map(|letter| if letter == '\t' { letter } else { ' ' }));
        error = error.with_log(&as_text(&format!("{file}({line}):\n  {text}\n  {indent}^")));
    }

    let missing =
        message.split_once("open source file \"").and_then(|(_, rest)| rest.split('"').next());
    match lack(message) {
        Some(Lack::Cccl(header)) => {
            let cause = format!("that comes from CCCL, and the header {header} was not found");
            return error.with_kind(ErrorKind::MissingLibrary).suffixed(&cause);
        }
        Some(Lack::NewerCccl(header)) => {
            let cause = format!("that comes from CCCL, and this release has no {header}");
            let error = error.with_kind(ErrorKind::NotSupported).suffixed(&cause);
            return error
                .with_fix("use CUDA 12.8 or later, or compile the file with `cuda-link nvcc`");
        }
        _ => {}
    }
    if let Some(library) = unreadable_library(file, &log).filter(|_| missing.is_none()) {
        return error.prefixed(&format!("NVRTC can't read this part of {library}")).with_fix(
            "in a kernel, use the algorithm from <algorithm> or <numeric>, or one header of CUB \
             such as <cub/block/block_reduce.cuh>; or compile the file with `cuda-link nvcc`",
        );
    }
    let blames_host_code = |message: &str| {
        let of_runtime = message.strip_prefix("identifier \"cuda").unwrap_or_default();
        let calls_cuda = OF_THE_RUNTIME.split(' ').any(|start| of_runtime.starts_with(start));
        calls_cuda || OF_HOST_CODE.iter().any(|part| message.contains(part))
    };
    if lack(message).is_some()
        || log.lines().filter_map(fault).any(|(.., message)| blames_host_code(message))
    {
        let advice =
            "; a launch from the device needs relocatable_code, and the runtime's and crt headers";
        return host_code(error, if log.contains("kernel launch") { advice } else { "" });
    }
    match missing {
        Some(header) => missing_header(error, header, release, toolkit),
        None if message.starts_with("#error") && message.replace(' ', "").contains("C++17") => {
            error.with_fix("set cpp_standard or --std to C++17 or later")
        }
        None if message.ends_with("includes itself") => {
            error.with_fix("break the cycle, or start each of its headers with `#pragma once`")
        }
        None if message == "unrecognized token" => {
            let letter = line_of(file, line).and_then(|text| odd_character(&text, column));
            let Some(code) = letter.map(u32::from) else { return error };
            error.with_fix(format!(
                "retype or remove the character U+{code:04X} there, which an editor may hide or \
                 show as another"
            ))
        }
        None => error,
    }
}

/// The library in whose `file` the first fault lies, unless an instance that was asked for led there.
fn unreadable_library(file: &str, log: &str) -> Option<&'static str> {
    let after_fault = log.lines().skip_while(|line| fault(line).is_none()).skip(1);
    let mut report = after_fault.take_while(|line| fault(line).is_none() && !line.is_empty());
    let library = [("thrust", "Thrust"), ("cub", "CUB")]
        .into_iter()
        .find(|(name, _)| is_in(file.as_ref(), name));
    library
        .map(|(_, library)| library)
        .filter(|_| !report.any(|line| line.contains("detected during")))
}

/// The character at `column`, which counts bytes, unless it is plain ASCII. Without a column, it is
/// the first one that is not.
fn odd_character(line: &str, column: Option<u32>) -> Option<char> {
    let is_odd = |letter: &char| !letter.is_ascii_graphic() && !letter.is_ascii_whitespace();
    match column {
        Some(column) => line.get(column.checked_sub(1)? as usize..)?.chars().next().filter(is_odd),
        None => line.chars().find(is_odd),
    }
}

/// Explains a failure that is at no place in the source.
fn refusal(error: Error, log: &str) -> Error {
    let Some(why) = log.lines().find_map(|line| line.strip_prefix("nvrtc: error: ")) else {
        return error;
    };
    if !(why.starts_with("failed to open") && why.contains("builtins")) {
        return error.with_message(format!("NVRTC refuses an option: {why}"));
    }
    let library = why.trim_start_matches("failed to open ").trim_end_matches('.');
    let message = format!("{LACKS_BUILTINS}, {library}, which belongs in the same folder");
    error.with_kind(ErrorKind::MissingLibrary).with_message(message)
}

pub(super) fn host_code(error: Error, more_advice: &str) -> Error {
    let fix = "compile the file with `cuda-link nvcc`, or move the host code to another file or \
               inside `#ifndef __CUDACC_RTC__`";
    error
        .prefixed("the source has host code, and NVRTC compiles only device code")
        .with_fix(format!("{fix}{more_advice}"))
}

/// The part of CUDA that has the header or library which this error misses.
pub(super) fn lacking_part(error: &Error) -> Option<&'static Component> {
    if error.message().starts_with(LACKS_BUILTINS) {
        return Some(&catalog::NVRTC_BUILTINS);
    }
    let header = error.message().rsplit_once("the header ")?.1.strip_suffix(" was not found")?;
    let is_listed = |starts: &[&str]| starts.iter().any(|start| header.starts_with(start));
    PARTS.iter().find(|(starts, _)| is_listed(starts)).map(|(_, part)| part)
}

fn missing_header(error: Error, header: &str, release: Version, toolkit: &Toolkit) -> Error {
    let mut error = error.with_message(format!("the header {header} was not found"));
    if lacking_part(&error).is_some() || header.starts_with("curand") {
        error = error.with_kind(ErrorKind::MissingLibrary);
    }
    let fix = if toolkit.has(&format!("cuda/std/{header}")) {
        format!("use CCCL's <cuda/std/{header}>, whose names are in `cuda::std`")
    } else if header.starts_with("curand") {
        let suffix = if release.major() == 12 { "-cu12" } else { "" };
        let release = release.without_patch();
        format!(
            "run `pip install nvidia-curand{suffix}` beside NVRTC's wheel, or `cuda-link install {release} --with curand`"
        )
    } else {
        "add its folder with `include_folder` or -I, or its text with `header`".into()
    };
    error.with_fix(fix)
}
