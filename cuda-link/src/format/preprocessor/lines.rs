//! C++ text as the preprocessor sees it: whole lines without comments, and their words.

use crate::bulk;

/// Joins lines that a backslash, a comment or a raw string continues.
#[derive(Default)]
pub(crate) struct Joiner {
    /// The parts so far that end in a backslash.
    spliced: Vec<u8>,
    line: Vec<u8>,
    /// What will end the comment or the raw string that is open.
    closer: Option<Vec<u8>>,
}

const COMMENT_END: &[u8] = b"*/";

impl Joiner {
    /// The whole line, if `part` ends it. A comment becomes a space, and a raw string is emptied.
    pub(crate) fn add(&mut self, part: &[u8]) -> Option<&[u8]> {
        let is_in_string = self.closer.as_ref().is_some_and(|closer| closer != COMMENT_END);
        if let Some(start) = part.trim_ascii_end().strip_suffix(b"\\").filter(|_| !is_in_string) {
            self.spliced.extend_from_slice(start);
            return None;
        }
        if self.closer.is_none() {
            self.line.clear();
        }
        let mut spliced = std::mem::take(&mut self.spliced);
        let mut rest = part;
        if !spliced.is_empty() {
            spliced.extend_from_slice(part);
            rest = &spliced;
        }
        while !rest.is_empty() {
            let (copied, skipped) = self.next_span(rest);
            self.line.extend_from_slice(rest.get(..copied).unwrap_or(rest));
            if skipped > 0 {
                self.line.push(b' ');
            }
            rest = rest.get(copied + skipped..).unwrap_or_default();
        }
        self.closer.is_none().then_some(self.line.trim_ascii_end())
    }

    /// How many bytes at the start of `text` to copy, and how many after them to skip.
    fn next_span(&mut self, text: &[u8]) -> (usize, usize) {
        if let Some(closer) = &self.closer {
            let end = bulk::find(text, closer).map(|at| at + closer.len());
            self.closer.take_if(|_| end.is_some());
            return (0, end.unwrap_or(text.len()));
        }
        let Some(at) = bulk::memchr3(b'/', b'"', b'\'', text) else { return (text.len(), 0) };
        match text.split_at(at) {
            (before, rest) if self.line.is_empty() && is_in_header_name(before) => {
                (bulk::memchr(b'>', rest).map_or(text.len(), |end| at + end), 0)
            }
            (_, rest @ [b'/', b'/', ..]) => (at, rest.len()),
            (_, [b'/', b'*', ..]) => {
                self.closer = Some(COMMENT_END.into());
                (at, 2)
            }
            (before, [b'"', inside @ ..]) if is_raw_prefix(last_word(before)) => {
                let Some(open) = bulk::memchr(b'(', inside) else { return (at + 1, 0) };
                self.closer = Some([b")", inside.split_at(open).0, b"\""].concat());
                (at, open + 2)
            }
            // In a number, an apostrophe separates digits.
            (before, [b'\'', rest @ ..])
                if last_word(before).first().is_some_and(u8::is_ascii_digit) =>
            {
                let is_in_number = |byte: &&u8| is_in_word(**byte) || **byte == b'\'';
                (at + 1 + rest.iter().take_while(is_in_number).count(), 0)
            }
            (_, rest @ [b'"' | b'\'', ..]) => (at + literal_length(rest), 0),
            _ => (at + 1, 0),
        }
    }
}

fn is_in_header_name(before: &[u8]) -> bool {
    operand_of(before, b"include")
        .is_some_and(|name| name.starts_with(b"<") && !name.contains(&b'>'))
}

fn is_raw_prefix(word: &[u8]) -> bool {
    matches!(word, b"R" | b"LR" | b"uR" | b"UR" | b"u8R")
}

pub(crate) fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn last_word(text: &[u8]) -> &[u8] {
    text.rsplit(|&byte| !is_in_word(byte)).next().unwrap_or_default()
}

/// The length of the string or character that `text` starts with. An unclosed one takes the rest.
pub(super) fn literal_length(text: &[u8]) -> usize {
    let mut is_escaped = false;
    let end = text.iter().skip(1).position(|byte| {
        let is_end = Some(byte) == text.first() && !is_escaped;
        is_escaped = *byte == b'\\' && !is_escaped;
        is_end
    });
    end.map_or(text.len(), |end| end + 2)
}

/// What follows `#word`, if the line is a directive whose name starts so.
pub(crate) fn operand_of<'a>(line: &'a [u8], word: &[u8]) -> Option<&'a [u8]> {
    let ([b'#', rest @ ..] | [b'%', b':', rest @ ..]) = line.trim_ascii_start() else {
        return None;
    };
    let rest = rest.trim_ascii_start().strip_prefix(word)?;
    Some(rest.strip_prefix(b"_next").unwrap_or(rest).trim_ascii_start())
}

/// How `#include` or `__has_include` names a header.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct HeaderName {
    pub(crate) name: String,
    pub(crate) is_quoted: bool,
    /// Whether the search goes on from the folder of the file that asks, as for `#include_next`.
    pub(crate) is_next: bool,
}

impl HeaderName {
    /// Reads `"name"` or `<name>` after `keyword`, and gives what follows it too.
    pub(crate) fn parse<'a>(keyword: &str, text: &'a str) -> Option<(Self, &'a str)> {
        let (is_quoted, (name, rest)) = match text.split_at_checked(1)? {
            ("\"", rest) => (true, rest.split_once('"')?),
            ("<", rest) => (false, rest.split_once('>')?),
            _ => return None,
        };
        Some((Self { name: name.into(), is_quoted, is_next: keyword.ends_with("_next") }, rest))
    }
}

/// Each word of `text`, with all that follows it.
pub(crate) fn words(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_in_word = |letter: char| !letter.is_ascii() || is_in_word(letter as u8);
    let mut rest = text;
    std::iter::from_fn(move || {
        let from_word = rest.trim_start_matches(|letter| !is_in_word(letter));
        rest = from_word.trim_start_matches(is_in_word);
        from_word.strip_suffix(rest).filter(|word| !word.is_empty()).map(|word| (word, rest))
    })
}

#[test]
fn comments_go_and_strings_stay() {
    for (text, expected) in [
        ("a /* b\n#c */ d \\\n\"/*\\\"\" // e\n'\"' /* \" */ f / g", "a d \"/*\\\"\"|'\"' f / g"),
        ("a // b \\\n#c\nd /\\\n* e */", "a|d"),
        ("a = R\"x(\n#b )\" /* \\\n)x\"; // c\n#d", "a = R ;|#d"),
        ("BAR\"(\" 1'000'0 /* a\n*/ b", "BAR\"(\" 1'000'0 b"),
        ("#error don't /* a\n#include <b//c.h> // d", "#error don't /* a|#include <b//c.h>"),
    ] {
        let mut joiner = Joiner::default();
        let lines = text.lines().filter_map(|line| {
            let line = str::from_utf8(joiner.add(line.as_bytes())?).unwrap();
            Some(Vec::from_iter(line.split_whitespace()).join(" "))
        });
        assert_eq!(Vec::from_iter(lines).join("|"), expected);
    }
}
