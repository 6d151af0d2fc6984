//! The directives of one text that bear on its headers, whether or not an `#if` leaves them out.

use std::ops::Range;

use super::lines::{HeaderName, Joiner, operand_of, words};
use crate::bulk;

pub(crate) struct Scan {
    pub(crate) text: Vec<u8>,
    /// Each directive, with the bytes of the lines that it takes up.
    pub(crate) directives: Vec<(Range<usize>, Directive)>,
    /// If one `#if` holds all the rest, as an include guard does, how many lines end with it.
    pub(crate) guard_lines: Option<usize>,
    /// Whether it may use `#include_next` or `__has_include_next`.
    pub(crate) has_include_next: bool,
}

pub(crate) enum Directive {
    Include {
        header: HeaderName,
        /// Stray text after the name, of which NVRTC warns.
        rest: String,
    },
    /// An `#include` of a name that a macro makes.
    MacroInclude {
        keyword: String,
        operand: String,
    },
    /// An `#if` or an `#elif`.
    Condition {
        keyword: String,
        text: String,
    },
    /// A macro's name, its parameters if it has any, and its body.
    Define(String),
    Undefine(String),
    /// What follows `#pragma`, without spaces.
    Pragma(String),
    Embed,
}

impl Scan {
    pub(crate) fn new(text: Vec<u8>) -> Self {
        let (mut joiner, mut directives) = (Joiner::default(), Vec::new());
        let (mut line_start, mut part_start, mut guard) = (0, 0, Guard::Awaited);
        for (number, end) in bulk::memchr_iter(b'\n', &text).enumerate() {
            if let Some(line) = joiner.add(text.get(part_start..end).unwrap_or_default()) {
                directives.extend(Directive::parse(line).map(|found| (line_start..end, found)));
                if !line.is_empty() {
                    guard = guard.after(line, number + 1);
                }
                line_start = end + 1;
            }
            part_start = end + 1;
        }
        let guard_lines = if let Guard::Closed { lines } = guard { Some(lines) } else { None };
        let has_include_next = bulk::find(&text, b"include_next").is_some();
        Self { text, directives, guard_lines, has_include_next }
    }

    /// The text with some directives replaced. Every line keeps its number.
    pub(crate) fn rewritten(
        &self,
        mut replacement: impl FnMut(usize, &Directive) -> Option<String>,
    ) -> Vec<u8> {
        let (mut text, mut done) = (Vec::with_capacity(self.text.len()), 0);
        let part = |range: Range<usize>| self.text.get(range).unwrap_or_default();
        for (index, (lines, directive)) in self.directives.iter().enumerate() {
            if let Some(new) = replacement(index, directive) {
                text.extend_from_slice(part(done..lines.start));
                text.extend_from_slice(new.as_bytes());
                text.extend(part(lines.clone()).iter().filter(|&&byte| byte == b'\n'));
                done = lines.end;
            }
        }
        text.extend_from_slice(part(done..self.text.len()));
        text
    }
}

/// What the lines so far tell of an include guard.
enum Guard {
    Awaited,
    Open { lines: usize, depth: usize },
    Closed { lines: usize },
    Absent,
}

impl Guard {
    fn after(self, line: &[u8], number: usize) -> Self {
        let directive = operand_of(line, b"").unwrap_or_default();
        let (lines, depth) = match self {
            Self::Awaited if directive.starts_with(b"if") => (number, 0),
            Self::Open { lines, depth } => (lines, depth),
            _ => return Self::Absent,
        };
        // The directives that matter are `#if...`, `#else` or `#elif`, and `#endif`.
        match directive {
            [b'i', b'f', ..] => Self::Open { lines, depth: depth + 1 },
            [b'e', b'l', ..] if depth == 1 => Self::Absent,
            [b'e', b'n', ..] if depth == 1 => Self::Closed { lines },
            [b'e', b'n', ..] => Self::Open { lines, depth: depth - 1 },
            _ => self,
        }
    }
}

impl Directive {
    /// Reads a whole line that has no comment.
    pub(crate) fn parse(line: &[u8]) -> Option<Self> {
        if line.trim_ascii_start() == b"_Pragma(\"once\")" {
            return Some(Self::Pragma("once".into()));
        }
        let line = String::from_utf8_lossy(operand_of(line, b"")?);
        let (keyword, operand) = words(&line).next().filter(|(word, _)| line.starts_with(word))?;
        let operand = operand.trim();
        Some(match keyword {
            "include" | "include_next" => match HeaderName::parse(keyword, operand) {
                Some((header, rest)) => Self::Include { header, rest: rest.into() },
                None => Self::MacroInclude { keyword: keyword.into(), operand: operand.into() },
            },
            "if" | "elif" => Self::Condition { keyword: keyword.into(), text: operand.into() },
            "define" => Self::Define(operand.into()),
            "undef" => Self::Undefine(operand.into()),
            "pragma" => Self::Pragma(operand.split_whitespace().collect()),
            "embed" => Self::Embed,
            _ => return None,
        })
    }

    pub(crate) fn is_pragma_once(&self) -> bool {
        matches!(self, Self::Pragma(text) if text == "once")
    }
}

#[test]
fn only_real_directives_are_rewritten_and_lines_keep_their_numbers() {
    let text =
        "/* a\n */ #include \\\n \"a.h\" // b\nR\"(\n#include \"b.h\"\n)\"\n%: include<c.h>\n";
    let rewritten = Scan::new(text.into()).rewritten(|_, directive| match directive {
        Directive::Include { header, .. } => Some(header.name.clone()),
        _ => None,
    });
    assert_eq!(str::from_utf8(&rewritten), Ok("a.h\n\n\nR\"(\n#include \"b.h\"\n)\"\nc.h\n"));
}

#[test]
fn a_guard_holds_the_whole_text() {
    for (text, lines) in [
        ("/* a\n*/\n#ifndef A\n#if B\n#else\n#endif\nint a;\n#endif // A\n\n", Some(3)),
        ("#ifndef A\n#else\n#endif\n", None),
        ("#ifndef A\n#endif\nint a;\n", None),
        ("#pragma once\n#ifndef A\n#endif\n", None),
    ] {
        assert_eq!(Scan::new(text.into()).guard_lines, lines, "{text}");
    }
}
