//! What goes into NVIDIA's linkers and `ptxas`, and what comes out.

use std::ffi::CString;

use bytes::Bytes;

use crate::cache::{Moves, Stored};
use crate::exec::MIB;
use crate::format::{InputKind, sniff};
use crate::{Error, Input};

/// A backend's copy of some code. NVIDIA's code may borrow the name and the bytes until the link
/// ends, write to the bytes, and read on until it meets a NUL.
pub(crate) struct Buffer {
    pub(crate) kind: InputKind,
    pub(crate) name: CString,
    pub(crate) bytes: Vec<u8>,
}

impl Buffer {
    pub(crate) fn new(index: usize, code: &[u8]) -> Self {
        let name = CString::new(alias(index)).unwrap_or_default();
        Self { kind: sniff(code), name, bytes: [code, &[0]].concat() }
    }
}

/// What a backend made.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Output {
    pub(crate) image: Bytes,
    pub(crate) info_log: String,
    pub(crate) error_log: String,
    pub(crate) warning: Option<String>,
    /// Variables that opaque IR uses and does not define, where the log may not tell.
    pub(crate) undefined: Vec<String>,
}

impl Stored for Output {
    fn relocate(&mut self, moves: &Moves) -> Option<()> {
        moves.texts(self.warning.iter_mut().chain([&mut self.info_log, &mut self.error_log]))
    }
}

/// NVIDIA's code never sees a caller's name, so no name can act as an option or shape the result.
const ALIAS: &str = "cuda_link_input_";

pub(crate) fn alias(index: usize) -> String {
    format!("{ALIAS}{index}")
}

/// Puts the inputs' own names back in place of their aliases.
pub(crate) fn restore_names(text: &str, inputs: &[Input]) -> String {
    let mut parts = text.split(ALIAS);
    let mut restored = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
        let input =
            part[..part.len() - rest.len()].parse().ok().and_then(|index: usize| inputs.get(index));
        restored.extend(input.map_or([ALIAS, part], |input| [input.name(), rest]));
    }
    restored
}

/// Text that C wrote into `buffer`, with or without a NUL after it.
pub(crate) fn c_text(buffer: &[u8]) -> String {
    let text = buffer.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}

pub(crate) fn unknown_kind() -> Error {
    let message = "not PTX, a cubin, a fatbin, an object, an archive, LTO-IR or NVVM IR";
    Error::bad_input(message).with_fix(
        "if it is CUDA C++, end its name in `.cu`; compile other source code to PTX first",
    )
}

/// Puts the inputs' own names in `error`, and adds the line that the PTX compiler's log names.
pub(crate) fn locate(error: Error, inputs: &[Input]) -> Error {
    let error = error.with_names(|text| restore_names(text, inputs));
    let faults =
        error.log().lines().filter(|line| line.contains("; error") || line.contains("; fatal"));
    let mut lines =
        faults.filter_map(|line| line.rsplit_once(", line ")?.1.split(';').next()?.parse().ok());
    match lines.next().filter(|_| error.input().is_some()) {
        Some(line) => error.with_position(line, None),
        None => error,
    }
}

/// About the most memory that `ptxas` needs for this much PTX.
pub(crate) fn memory_to_compile(ptx_bytes: usize) -> u64 {
    32 * MIB + 128 * ptx_bytes as u64
}

/// About the most memory that a linker needs for this code.
pub(crate) fn memory_to_link(code: &[Bytes]) -> u64 {
    let as_ptx = code.iter().map(|bytes| match sniff(bytes) {
        InputKind::Cubin => bytes.len() / 16,
        InputKind::Ptx => bytes.len(),
        // These are compressed, and their code has yet to be inlined and unrolled.
        _ => bytes.len() * 4,
    });
    memory_to_compile(as_ptx.sum())
}
