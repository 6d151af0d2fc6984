//! What goes into NVIDIA's linkers, and what comes out.

use std::ffi::CString;
use std::sync::Arc;

use crate::engine::{Moves, Stored, wire_struct};
use crate::link::format::{InputKind, sniff};
use crate::{Error, ErrorKind, Input};

/// A backend's copy of some code. NVIDIA's code may borrow the name and the bytes until the link
/// ends, write to the bytes, and read on until it meets a NUL.
pub(super) struct Buffer {
    pub(super) kind: InputKind,
    pub(super) name: CString,
    pub(super) bytes: Vec<u8>,
}

impl Buffer {
    pub(super) fn new(index: usize, code: &[u8]) -> Self {
        let name = CString::new(alias(index)).unwrap_or_default();
        Self { kind: sniff(code), name, bytes: [code, &[0]].concat() }
    }
}

/// What a backend made.
#[derive(Clone, Default)]
pub(crate) struct Output {
    pub(crate) image: Arc<Vec<u8>>,
    pub(crate) info_log: String,
    pub(crate) error_log: String,
    pub(crate) warning: Option<String>,
    /// Variables that opaque IR uses and does not define, where the log may not tell.
    pub(crate) undefined: Vec<String>,
}

wire_struct!(Output { image, info_log, error_log, warning, undefined });

impl Stored for Output {
    fn relocate(&mut self, moves: &Moves) -> Option<()> {
        moves.texts(self.warning.iter_mut().chain([&mut self.info_log, &mut self.error_log]))
    }
}

/// NVIDIA's code never sees a caller's name, so no name can act as an option or shape the result.
const ALIAS: &str = "cuda_link_input_";

pub(super) fn alias(index: usize) -> String {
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

/// Puts `original(line)` in place of each line number that `ptxas` gives in `log`.
pub(crate) fn restore_lines(log: &str, original: &dyn Fn(usize) -> Option<usize>) -> String {
    let restore = |text: &str| {
        let (start, rest) = text.split_once(", line ")?;
        let (line, end) = rest.split_once(';')?;
        Some(format!("{start}, line {};{end}", original(line.parse().ok()?)?))
    };
    log.split_inclusive('\n').map(|text| restore(text).unwrap_or_else(|| text.into())).collect()
}

/// Text that C wrote into `buffer`, with or without a NUL after it.
pub(super) fn c_text(buffer: &[u8]) -> String {
    let text = buffer.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}

pub(crate) fn unknown_kind() -> Error {
    let message = "not PTX, a cubin, a fatbin, an object, an archive, LTO-IR or NVVM IR";
    Error::new(ErrorKind::InvalidInput, message).with_fix(
        "if it is CUDA C++, end its name in `.cu`; compile other source code to PTX first",
    )
}

/// Puts the inputs' own names in `error`, and adds the line that the PTX compiler's log names.
pub(crate) fn locate(error: Error, inputs: &[Input]) -> Error {
    let error = error.with_names(|text| restore_names(text, inputs));
    let faults = error.log().lines().filter(|it| it.contains("; error") || it.contains("; fatal"));
    let mut lines =
        faults.filter_map(|it| it.rsplit_once(", line ")?.1.split(';').next()?.parse().ok());
    match lines.next().filter(|_| error.input().is_some()) {
        Some(line) => error.with_position(line, None),
        None => error,
    }
}
