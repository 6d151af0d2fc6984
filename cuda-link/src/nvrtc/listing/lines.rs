//! C++ text as the preprocessor sees it: whole lines without comments, and their words.

use memchr::{memchr2, memmem};

/// Joins lines that a backslash or a comment continues.
#[derive(Default)]
pub(super) struct Joiner {
    line: Vec<u8>,
    pub(super) is_in_comment: bool,
    goes_on: bool,
}

impl Joiner {
    /// The whole line, if `part` ends it.
    pub(super) fn add(&mut self, part: &[u8]) -> Option<&[u8]> {
        if !self.goes_on {
            self.line.clear();
        }
        let mut rest = part.strip_suffix(b"\\").unwrap_or(part);
        while !rest.is_empty() {
            let (kept, skipped) = self.next_span(rest);
            self.line.extend(rest.get(..kept).unwrap_or(rest));
            self.line.extend((skipped > 0).then_some(b' '));
            rest = rest.get(kept + skipped..).unwrap_or_default();
        }
        self.goes_on = self.is_in_comment || part.ends_with(b"\\");
        (!self.goes_on).then_some(self.line.trim_ascii_end())
    }

    /// How many bytes at the start of `text` are code, and how many after them are comment.
    fn next_span(&mut self, text: &[u8]) -> (usize, usize) {
        if self.is_in_comment {
            let end = memmem::find(text, b"*/");
            self.is_in_comment = end.is_none();
            return (0, end.map_or(text.len(), |at| at + 2));
        }
        let Some(at) = memchr2(b'/', b'"', text) else { return (text.len(), 0) };
        match text.split_at(at) {
            (_, rest @ [b'/', b'/', ..]) => (at, rest.len()),
            (_, [b'/', b'*', ..]) => {
                self.is_in_comment = true;
                (at, 2)
            }
            ([.., b'\'' | b'\\'], [b'"', b'\'', ..]) => (at + 1, 0),
            (_, [b'"', inside @ ..]) => {
                let mut is_escaped = false;
                let end = inside.iter().position(|&byte| {
                    let is_end = byte == b'"' && !is_escaped;
                    is_escaped = byte == b'\\' && !is_escaped;
                    is_end
                });
                (end.map_or(text.len(), |end| at + end + 2), 0)
            }
            _ => (at + 1, 0),
        }
    }
}

/// What follows `#word`, if the line is such a directive.
pub(crate) fn operand_of<'a>(line: &'a [u8], word: &[u8]) -> Option<&'a [u8]> {
    let rest = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start();
    let rest = rest.strip_prefix(word)?;
    Some(rest.strip_prefix(b"_next").unwrap_or(rest).trim_ascii_start())
}

/// The name at the start of `"name"...` or `<name>...`, and whether it is in quotes.
pub(super) fn header_name(text: &str) -> Option<(&str, bool)> {
    match text.split_at_checked(1)? {
        ("\"", rest) => Some((rest.split_once('"')?.0, true)),
        ("<", rest) => Some((rest.split_once('>')?.0, false)),
        _ => None,
    }
}

/// Each word of `text`, with all that follows it.
pub(super) fn words(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut rest = text;
    std::iter::from_fn(move || {
        let from_word = rest.trim_start_matches(|letter| !is_in_word(letter));
        rest = from_word.trim_start_matches(is_in_word);
        from_word.strip_suffix(rest).filter(|word| !word.is_empty()).map(|word| (word, rest))
    })
}

#[test]
fn comments_go_and_strings_stay() {
    let text = "a /* b\n#c */ d \\\n\"/*\\\"\" // e\n'\"' /* \" */ f / g";
    let mut joiner = Joiner::default();
    let lines = text.lines().filter_map(|line| joiner.add(line.as_bytes()).map(<[u8]>::to_vec));
    let lines = lines
        .map(|line| Vec::from_iter(String::from_utf8(line).unwrap().split_whitespace()).join(" "));
    assert_eq!(Vec::from_iter(lines), ["a d \"/*\\\"\"", "'\"' f / g"]);
}
