//! A function or variable of the compiler's PTX, without the numbers that its neighbours gave it.

use std::collections::HashMap;

use super::lines::{LineTables, Reference};
use super::outline::{Item, ItemKind, Outline};
use super::tokens::Tokens;
use crate::bulk;

/// Labels and variables whose name has the number of their function.
const NUMBERED_BY_FUNCTION: [&[u8]; 4] =
    [b"$L__BB", b"__local_depot", b"$L__func_begin", b"$L__func_end"];

/// What stands before the number of a call.
const NUMBERED_BY_CALL: [&[u8]; 2] = [b"// callseq ", b"prototype_"];

/// How the compiler names the data that it numbers.
const LITERALS: [&str; 3] = ["$str", "_$_str", "__unnamed_"];

/// A string, or other data that only has a number for a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Literal {
    pub(super) stem: &'static str,
    /// Its declaration up to its name, and after that.
    pub(super) around: [Vec<u8>; 2],
}

/// What goes in the place of a number or a numbered name.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Gap<'a> {
    Function,
    /// Calls count from the function's first.
    Call(u32),
    Literal(Literal),
    Line(Reference<'a>),
}

#[derive(Debug, PartialEq)]
pub(super) struct Fragment<'a> {
    /// Each text is followed by its gap, and the last has none.
    pub(super) parts: Vec<(&'a [u8], Option<Gap<'a>>)>,
}

/// What the numbers of one module stand for.
pub(super) struct Numbering<'a> {
    text: &'a [u8],
    literals: HashMap<&'a [u8], Literal>,
    lines: LineTables<'a>,
}

impl Item {
    /// What stands before the number, if it is data that the compiler has numbered.
    pub(crate) fn literal_stem(&self) -> Option<&'static str> {
        let is_number =
            |rest: &str| rest.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'$' | b'_'));
        let is_data = matches!(self.kind, ItemKind::Literal | ItemKind::Global);
        LITERALS
            .into_iter()
            .find(|stem| is_data && self.name().strip_prefix(stem).is_some_and(is_number))
    }
}

impl<'a> Numbering<'a> {
    pub(super) fn of(outline: &'a Outline) -> Option<Self> {
        let text = outline.text.bytes();
        let mut this = Self { text, literals: HashMap::new(), lines: LineTables::of(outline) };
        for (place, item) in outline.items.iter().enumerate() {
            let own = &text[item.range.clone()];
            if let Some(stem) = item.literal_stem() {
                // One that points to others would need them to be numbered first.
                item.content.uses.iter().all(|&used| used == place).then_some(())?;
                let (before, rest) = own.split_at(bulk::find(own, item.name().as_bytes())?);
                let around = [before, &rest[item.name().len()..]].map(Vec::from);
                // What has neither a name nor a value is there to be written to.
                if item.is_unnamed() && !around[1].contains(&b'=') {
                    continue;
                }
                this.literals.insert(item.name().as_bytes(), Literal { stem, around });
            }
        }
        Some(this)
    }

    /// There is none if the item has a name of the compiler's that we can't number.
    pub(super) fn fragment(&self, item: &Item) -> Option<Fragment<'a>> {
        let own = &self.text[item.range.clone()];
        let digits = |at: usize| own[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let mut gaps = Vec::new();
        let (mut tokens, mut previous) = (Tokens::new(own), &b""[..]);
        while let Some(token) = tokens.next() {
            let (start, end) = (tokens.offset() - token.len(), tokens.offset());
            if let Some(reference) = self.lines.reference(previous, token) {
                gaps.push((start..end, Gap::Line(reference)));
            } else if matches!(token[0], b'$' | b'_') {
                let stem = NUMBERED_BY_FUNCTION.iter().find(|stem| token.starts_with(stem));
                if let Some(at) = stem.map(|stem| start + stem.len()) {
                    gaps.push((at..at + digits(at), Gap::Function));
                } else if let Some(literal) = self.literals.get(token) {
                    gaps.push((start..end, Gap::Literal(literal.clone())));
                } else if token.starts_with(b"__unnamed_") || token.starts_with(b"$L__") {
                    return None;
                }
            }
            previous = token;
        }
        let mut calls = Vec::new();
        for stem in NUMBERED_BY_CALL {
            let starts_word = |&at: &usize| at > 0 && matches!(own[at - 1], b' ' | b'\t');
            for at in bulk::find_iter(own, stem).filter(starts_word).map(|at| at + stem.len()) {
                let range = at..at + digits(at);
                let ends_word = matches!(own.get(range.end), Some(b',' | b';' | b' ' | b'\n'));
                let number = str::from_utf8(&own[range.clone()]).ok()?.parse::<u32>();
                calls.extend(number.ok().filter(|_| ends_word).map(|number| (range, number)));
            }
        }
        let first = calls.iter().map(|(_, number)| *number).min().unwrap_or(0);
        gaps.extend(calls.into_iter().map(|(range, number)| (range, Gap::Call(number - first))));
        gaps.sort_by_key(|(range, _)| range.start);
        let (mut parts, mut done) = (Vec::with_capacity(gaps.len() + 1), 0);
        for (range, gap) in gaps {
            parts.push((own.get(done..range.start)?, Some(gap)));
            done = range.end;
        }
        parts.push((&own[done..], None));
        Some(Fragment { parts })
    }
}
