//! The two backends, behind one call.

mod culink;
mod exit_guard;
mod lanes;
mod nvjitlink;

use std::ffi::CString;
use std::sync::Arc;

pub(super) use self::culink::driver_release;
use self::culink::{CuLinkJob, DriverReleaseJob};
use self::nvjitlink::NvJitLinkJob;
pub(super) use self::nvjitlink::nvjitlink_release;
use super::choose::Choice;
use super::settings::Settings;
use super::{Backend, Linker, flags};
use crate::engine::exec::Answer;
use crate::engine::exec::Deadline;
use crate::engine::exec::answer;
use crate::engine::wire::{wire_enum, wire_struct};
use crate::error::append_log;
use crate::link::format::InputKind;
use crate::{Error, ErrorKind, Input, Result};

pub(crate) const JOBS: &[Answer] =
    &[answer::<NvJitLinkJob>, answer::<CuLinkJob>, answer::<DriverReleaseJob>];

/// One piece of code for a backend.
#[derive(Clone)]
pub(super) struct Unit {
    pub(super) kind: InputKind,
    pub(super) input: Input,
}

/// A unit as a job holds it.
#[derive(Clone)]
struct Piece {
    kind: InputKind,
    bytes: Arc<Vec<u8>>,
}

wire_struct!(Piece { kind, bytes });
wire_enum!(InputKind {
    Ptx = 0,
    Cubin = 1,
    Fatbin = 2,
    Object = 3,
    Archive = 4,
    LtoIr = 5,
    NvvmIr = 6,
    Unknown = 7,
});

/// A backend's copy of a piece. NVIDIA's code may borrow both fields until the link ends, write
/// to the bytes, and read on until it meets a NUL.
struct Lent {
    name: CString,
    bytes: Vec<u8>,
}

impl Piece {
    fn lend(&self, index: usize) -> Lent {
        let name = CString::new(alias(index)).unwrap_or_default();
        Lent { name, bytes: [&self.bytes[..], &[0]].concat() }
    }
}

/// What a backend made.
#[derive(Default)]
pub(crate) struct Output {
    pub(super) image: Arc<Vec<u8>>,
    pub(super) info_log: String,
    pub(super) error_log: String,
}

wire_struct!(Output { image, info_log, error_log });

/// NVIDIA's code never sees a caller's name, so no name can act as an option or shape the result.
const ALIAS: &str = "cuda_link_input_";

fn alias(index: usize) -> String {
    format!("{ALIAS}{index}")
}

/// Puts the units' own names back in place of their aliases.
fn restore_names(text: &str, units: &[Unit]) -> String {
    let mut parts = text.split(ALIAS);
    let mut restored = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
        let unit =
            part[..part.len() - rest.len()].parse().ok().and_then(|index: usize| units.get(index));
        restored.extend(unit.map_or([ALIAS, part], |unit| [unit.input.name(), rest]));
    }
    restored
}

/// Text that C wrote into `buffer`, with or without a NUL after it.
fn c_text(buffer: &[u8]) -> String {
    let text = buffer.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}

pub(super) fn unknown_kind() -> Error {
    let message = "not PTX, a cubin, a fatbin, an object, an archive, LTO-IR or NVVM IR";
    Error::new(ErrorKind::InvalidInput, message)
        .with_fix("compile source code first, as with `nvcc -rdc=true -ptx` or NVRTC")
}

/// Adds the line that the PTX compiler's log names.
pub(super) fn locate(error: Error) -> Error {
    let line = error
        .log()
        .lines()
        .filter(|line| line.contains("; error") || line.contains("; fatal"))
        .find_map(|line| line.rsplit_once(", line ")?.1.split(';').next()?.parse().ok());
    match line {
        Some(line) if error.input().is_some() => error.with_position(line, None),
        _ => error,
    }
}

/// `threads` are for the code that the backend has to compile itself.
pub(super) fn link(
    linker: &Linker,
    settings: &Settings,
    choice: &Choice,
    units: &[Unit],
    threads: Option<u32>,
    deadline: &Deadline,
) -> Result<Output> {
    let Linker { arch, runner, .. } = linker;
    let Choice { plan, library, .. } = choice;
    let library = library.clone();
    let piece = |unit: &Unit| Piece { kind: unit.kind, bytes: unit.input.shared_bytes() };
    let pieces = units.iter().map(piece).collect();
    let result = match plan.backend {
        Backend::NvJitLink => {
            let flags = flags::for_nvjitlink(*arch, settings, plan, threads);
            runner.run(
                NvJitLinkJob { library, release: plan.release, flags, pieces, emit: settings.emit },
                deadline,
            )
        }
        Backend::Driver => runner.run(
            CuLinkJob {
                library,
                arch: *arch,
                settings: settings.clone(),
                pieces,
                threads: threads.unwrap_or(1),
            },
            deadline,
        ),
    };
    let (mut output, printed) = result.map_err(|error| {
        let error = error.with_names(|text| restore_names(text, units));
        if error.kind() == ErrorKind::Crashed && settings.split_compile_extended.is_some() {
            return error
                .with_fix("leave out split_compile_extended, which crashes on some sound inputs");
        }
        locate(error)
    })?;
    append_log(&mut output.info_log, &printed);
    for log in [&mut output.info_log, &mut output.error_log] {
        *log = restore_names(log, units);
    }
    Ok(output)
}
