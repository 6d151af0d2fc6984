//! Turning text as people save it into text as NVIDIA reads it.

use std::borrow::Cow;

use super::InputKind;
use super::encoding::Encoding;
use super::sniff::is_bitcode;
use crate::{Error, Result};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();

/// Text as UTF-8, with Unix line ends, a last newline, and no mark or NUL. Comments of PTX and IR
/// are ASCII. Lines keep their numbers. Other kinds pass unchanged.
pub(crate) fn clean_text<'a>(
    name: &str,
    kind: InputKind,
    bytes: &'a [u8],
) -> Result<Cow<'a, [u8]>> {
    if !matches!(kind, InputKind::Ptx | InputKind::NvvmIr | InputKind::CudaCpp) || is_bitcode(bytes)
    {
        return Ok(bytes.into());
    }
    let cleaned = match Encoding::of(bytes).to_utf8(bytes) {
        Cow::Borrowed(text) => clean(kind, text),
        Cow::Owned(text) => clean(kind, &text).map(|text| text.into_owned().into()),
    };
    cleaned.map_err(|error| error.with_input(name))
}

fn clean(kind: InputKind, text: &[u8]) -> Result<Cow<'_, [u8]>> {
    let text =
        text.strip_prefix(BYTE_ORDER_MARK).filter(|_| kind == InputKind::CudaCpp).unwrap_or(text);
    let mut text = Cow::Borrowed(without_terminator(text));
    if memchr::memchr(b'\r', &text).is_some() {
        text = unix_line_ends(&text).into();
    }
    if let Some(offset) = memchr::memchr(0, &text) {
        let message = "text follows a NUL byte, and CUDA would ignore it";
        return Err(error_at(&text, offset, message)
            .with_fix("remove the NUL; if two modules were joined, pass each on its own"));
    }
    if let Some(offset) = memchr::memchr(0xff, &text).filter(|_| kind == InputKind::CudaCpp) {
        let message = "it has the byte 0xFF, at which NVRTC would stop reading";
        return Err(error_at(&text, offset, message).with_fix("save it as UTF-8"));
    }
    if kind != InputKind::CudaCpp && !text.is_ascii() {
        text = plain_letters(kind, &text)?.into();
    }
    if !text.ends_with(b"\n") {
        text.to_mut().push(b'\n');
    }
    Ok(text)
}

/// Cuts at the NUL or Ctrl-Z that only blanks follow.
fn without_terminator(text: &[u8]) -> &[u8] {
    let is_terminator = |byte: &u8| matches!(byte, 0 | 0x1a);
    let is_content = |byte: &u8| !is_terminator(byte) && !byte.is_ascii_whitespace();
    let tail = text.iter().rposition(is_content).map_or(0, |last| last + 1);
    &text[..text[tail..].iter().position(is_terminator).map_or(text.len(), |end| tail + end)]
}

fn unix_line_ends(mut text: &[u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len() + 1);
    while let Some(end) = memchr::memchr(b'\r', text) {
        result.extend_from_slice(&text[..end]);
        let returns = text[end..].iter().take_while(|&&byte| byte == b'\r').count();
        text = &text[end + returns..];
        // Several before a newline come from converting a file twice.
        if !text.starts_with(b"\n") {
            result.extend(std::iter::repeat_n(b'\n', returns));
        }
    }
    result.extend_from_slice(text);
    result
}

/// Makes each run of other letters in a comment one `?`, whatever its encoding was, and mends the
/// invisible ones between tokens. Strings are data, and stay as they are.
fn plain_letters(kind: InputKind, text: &[u8]) -> Result<Vec<u8>> {
    let is_ptx = kind == InputKind::Ptx;
    let mut result = Vec::with_capacity(text.len() + 1);
    let mut rest = text;
    while let Some(&first) = rest.first() {
        let through = |start: usize, end: &[u8]| {
            memchr::memmem::find(&rest[start..], end)
                .map_or(rest.len(), |at| start + at + end.len())
        };
        let comment = match rest {
            [b'/', b'/', ..] if is_ptx => through(2, b"\n"),
            [b';', ..] if !is_ptx => through(1, b"\n"),
            [b'/', b'*', ..] => through(2, b"*/"),
            _ => 0,
        };
        let length = if comment > 0 {
            for run in rest[..comment].chunk_by(|a, b| a.is_ascii() == b.is_ascii()) {
                result.extend_from_slice(if run.is_ascii() { run } else { b"?" });
            }
            comment
        } else if first == b'"' {
            let length = if is_ptx { ptx_string_length(rest) } else { through(1, b"\"") };
            result.extend_from_slice(&rest[..length]);
            length
        } else if rest.starts_with(BYTE_ORDER_MARK) {
            BYTE_ORDER_MARK.len()
        } else if rest.starts_with(NO_BREAK_SPACE) || first == 0xa0 {
            result.push(b' ');
            if first == 0xa0 { 1 } else { NO_BREAK_SPACE.len() }
        } else if first.is_ascii() {
            result.push(first);
            1
        } else {
            let message = format!("{kind} must be ASCII outside of comments and strings");
            return Err(error_at(text, text.len() - rest.len(), &message)
                .with_fix("replace the character there"));
        };
        rest = &rest[length..];
    }
    Ok(result)
}

/// The length of the string that `text` starts with. An unclosed one ends with its line.
pub(crate) fn ptx_string_length(text: &[u8]) -> usize {
    let inside = text.get(1..).unwrap_or_default();
    memchr::memchr2(b'"', b'\n', inside).map_or(text.len(), |end| end + 2)
}

/// An error that points to a byte of `text`.
pub(crate) fn error_at(text: &[u8], offset: usize, message: &str) -> Error {
    let before = text.get(..offset).unwrap_or(text);
    let line = memchr::memchr_iter(b'\n', before).count();
    let column = before.len() - memchr::memrchr(b'\n', before).map_or(0, |end| end + 1);
    let [line, column] = [line, column].map(|index| u32::try_from(index + 1).unwrap_or(u32::MAX));
    Error::bad_input(message).with_position(line, Some(column))
}
