//! A text without its lines of comment, and how far down the numbers of the other lines matter.

use std::collections::{HashMap, HashSet};

use super::lines::{Joiner, literal_length, operand_of, words};
use super::scan::Directive;
use crate::bulk;

/// The macros of NVRTC's own that tell the line.
const BUILT_IN: [&str; 2] = ["__LINE__", "assert"];

/// These tell the line of whichever call has them as a default argument.
const ASKING_ANYWHERE: [&str; 3] =
    ["__builtin_LINE", "__builtin_COLUMN", "__builtin_source_location"];

/// What is left of a text without the lines that are blank or only comment.
pub(crate) struct Uncommented {
    pub(crate) text: Vec<u8>,
    /// The number that each of its lines had.
    pub(crate) numbers: Vec<u32>,
}

/// Calls `visit` with each whole line as the preprocessor sees it, and the lines that make it up.
fn each_line<'a>(text: &'a [u8], mut visit: impl FnMut(&[u8], &[&'a [u8]])) {
    let (mut joiner, mut parts) = (Joiner::default(), Vec::new());
    for part in text.split(|&byte| byte == b'\n') {
        parts.push(part);
        if let Some(line) = joiner.add(part) {
            visit(line, &parts);
            parts.clear();
        }
    }
    // An open comment is an error, which must stay one.
    visit(b"/*", &parts);
}

/// Whether this part of a continued line is only a comment, and the line is the same without it.
fn is_spare(line: &[u8], parts: &[&[u8]], index: usize) -> bool {
    let comment = parts[index].trim_ascii().strip_suffix(b"\\").map(<[u8]>::trim_ascii);
    let is_comment = comment.is_some_and(|text| text.starts_with(b"/*") && text.ends_with(b"*/"));
    let pieces = |line: &[u8]| {
        let pieces = line.split(u8::is_ascii_whitespace).filter(|piece| !piece.is_empty());
        Vec::from_iter(pieces.map(Vec::from))
    };
    let without = || {
        let mut joiner = Joiner::default();
        let (last, others) = parts.split_last()?;
        let mut others = others.iter().enumerate().filter(|(at, _)| *at != index);
        others.all(|(_, part)| joiner.add(part).is_none()).then_some(())?;
        joiner.add(last).map(pieces)
    };
    // The joiner empties raw strings, and so can't tell of them.
    let has_raw_string = || parts.iter().any(|part| bulk::find(part, b"R\"").is_some());
    is_comment && !has_raw_string() && without() == Some(pieces(line))
}

/// Whether NVRTC may have something to say of a comment in these lines, as of one inside another.
fn is_remarkable(parts: &[&[u8]]) -> bool {
    let text = parts.join(&b'\n');
    let count = |mark: &str| bulk::find_iter(&text, mark).count();
    str::from_utf8(&text).is_err() || count("/*") > count("*/")
}

impl Uncommented {
    /// `text` has Unix line ends.
    pub(crate) fn of(text: &[u8]) -> Self {
        // In old editions of C++ this is a backslash, and may continue a comment.
        let keeps_all = bulk::find(text, b"??/").is_some();
        let (mut this, mut count) = (Self { text: Vec::new(), numbers: Vec::new() }, 0..);
        each_line(text, |line, parts| {
            let is_remarkable = is_remarkable(parts);
            for ((index, part), before) in parts.iter().enumerate().zip(&mut count) {
                if keeps_all || is_remarkable || !(line.is_empty() || is_spare(line, parts, index))
                {
                    this.text.extend_from_slice(part);
                    this.text.push(b'\n');
                    this.numbers.push(before + 1);
                }
            }
        });
        this
    }
}

/// The macros whose expansion may have the number of the line.
pub(crate) struct LineMacros(HashSet<String>);

impl LineMacros {
    /// `texts` are all that a compile read. There is no answer if any line may count.
    pub(crate) fn of(texts: &[&[u8]]) -> Option<Self> {
        let has = |text: &[u8], name: &str| bulk::find(text, name.as_bytes()).is_some();
        if texts.iter().any(|text| ASKING_ANYWHERE.iter().any(|name| has(text, name))) {
            return None;
        }
        // Each word that is written anywhere, with the macros whose definitions have it.
        let mut users = HashMap::<String, Vec<String>>::new();
        for text in texts {
            each_line(text, |line, _| {
                let definition = match Directive::parse(line) {
                    Some(Directive::Define(definition)) => Some(definition),
                    _ => None,
                };
                let name =
                    definition.as_deref().and_then(|text| words(text).next()).map(|(name, _)| name);
                for (word, _) in words(&String::from_utf8_lossy(line)) {
                    match users.get_mut(word) {
                        Some(known) => known.extend(name.map(String::from)),
                        None => {
                            drop(users.insert(word.into(), Vec::from_iter(name.map(String::from))))
                        }
                    }
                }
            });
        }
        let pastes = texts.iter().any(|text| has(text, "##") || has(text, "%:%:"));
        let (mut found, mut pending) = (HashSet::new(), Vec::from(BUILT_IN.map(String::from)));
        while let Some(name) = pending.pop() {
            if found.insert(name.clone()) {
                pending.extend(users.get(&name).into_iter().flatten().cloned());
                // A name that `##` could make is used wherever its first piece is.
                let starts =
                    (1..name.len()).filter(|_| pastes).filter_map(|at| name.split_at_checked(at));
                let is_word = |word: &str| users.contains_key(word);
                let starts = starts.filter(|(start, rest)| {
                    is_word(start) && can_be_pasted(rest, start.len() > 1, &is_word)
                });
                pending.extend(starts.map(|(start, _)| start.into()));
            }
        }
        Some(Self(found))
    }

    /// How many of the first lines of `text` must keep their numbers: those up to the end of the
    /// last use of one of these macros, and of any brackets around it.
    pub(crate) fn reach(&self, text: &[u8]) -> usize {
        let (mut reach, mut count, mut depth, mut is_open) = (0, 0, 0_usize, false);
        each_line(text, |line, parts| {
            count += parts.len();
            if matches!(Directive::parse(line), Some(Directive::Define(_))) {
                return;
            }
            // After `#line`, a warning's number is not that of its line.
            let directive = operand_of(line, b"").unwrap_or_default();
            if directive.starts_with(b"line") || directive.first().is_some_and(u8::is_ascii_digit) {
                reach = usize::MAX;
            }
            // The arguments may start on the next line.
            is_open &= depth > 0 || line.trim_ascii_start().starts_with(b"(");
            is_open |= words(&String::from_utf8_lossy(line)).any(|(word, _)| self.0.contains(word));
            reach = if is_open { count.max(reach) } else { reach };
            let mut rest = line;
            while let Some(first) = rest.first() {
                depth =
                    (depth + usize::from(*first == b'(')).saturating_sub((*first == b')').into());
                rest =
                    &rest[if matches!(first, b'"' | b'\'') { literal_length(rest) } else { 1 }..];
            }
        });
        reach
    }
}

/// Whether `name` is a row of words. Any name is a row of letters, so only one may be a single letter.
fn can_be_pasted(name: &str, may_be_letter: bool, is_word: &dyn Fn(&str) -> bool) -> bool {
    // For each length of its start: whether it can be made, and whether without using up the letter.
    let mut made = vec![None; name.len() + 1];
    made[0] = Some(may_be_letter);
    for end in 1..=name.len() {
        let ways = (0..end).filter(|&start| name.get(start..end).is_some_and(is_word));
        let way = |start: usize| {
            made[start]
                .filter(|&has_letter| has_letter || end - start > 1)
                .map(|has_letter| has_letter && end - start > 1)
        };
        made[end] = ways.filter_map(way).max();
    }
    made[name.len()].is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lines_that_mean_nothing_are_dropped() {
        let kept = |text: &str| Uncommented::of(text.as_bytes()).numbers;
        assert_eq!(kept("// a\nb // c\n\n/* d\n*/\n/* e\n*/ f\n"), [2, 6, 7]);
        assert_eq!(kept("#define A \\\n /* b */ \\\n c\n"), [1, 3]);
        for whole in [
            "a\\\n/* b */\\\nc",
            "\"a \\\n/* b */ \\\nc\"",
            "R\"(\n\n// a\n)\"",
            "/* a\n\nb",
            "/* a /* b */",
        ] {
            assert_eq!(kept(whole).len(), whole.lines().count(), "{whole}");
        }
    }

    #[test]
    fn lines_count_up_to_the_last_use_of_a_macro_that_may_tell_them() {
        let header = "#define LOG_ERROR(x) CHECK(x)\n#define CHECK(x) f(x, __LINE__)\n\
            #define LOG(kind) LOG_##kind\n#define NAME(n) name_##n\n";
        let reach = |text: &str| {
            LineMacros::of(&[header.as_bytes(), text.as_bytes()])
                .map(|macros| macros.reach(text.as_bytes()))
        };
        assert_eq!(reach("a;\nNAME(b);\n#define C assert(1)\nstatic_assert(1);"), Some(0));
        assert_eq!(reach("a;\nassert(1);\nb;"), Some(2));
        assert_eq!(reach("OUTER(\")\",\nCHECK(1),\n2)\nb;"), Some(3));
        assert_eq!(reach("CHECK\n(1);\nb;"), Some(2));
        assert_eq!(reach("a;\nLOG(ERROR)(1);\nb;"), Some(2));
        assert_eq!(reach("#line 9\na;"), Some(usize::MAX));
        assert_eq!(reach("void f(int line = __builtin_LINE());"), None);
    }
}
