//! Preprocessed C++ as words, literals, directives and single marks.

use crate::bulk;
use crate::format::preprocessor::is_in_word;

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Tokens<'a> {
    pub(super) fn from(text: &'a [u8], at: usize) -> Self {
        Self { text, at }
    }

    /// Where the token that was just taken ends.
    pub(super) fn offset(&self) -> usize {
        self.at
    }

    /// The next token that is no directive.
    pub(super) fn next_code(&mut self) -> Option<&'a [u8]> {
        self.find(|token| !token.starts_with(b"#"))
    }

    /// Goes past the bracket that closes the one just taken.
    pub(super) fn skip_brackets(&mut self) -> Option<()> {
        let mut depth = 1_usize;
        while depth > 0 {
            match self.next()? {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        loop {
            let rest = self.text.get(self.at..)?.trim_ascii_start();
            let line = || bulk::memchr(b'\n', rest).unwrap_or(rest.len());
            let (length, is_comment) = match *rest {
                [] => return None,
                [b'/', b'/', ..] => (line(), true),
                [b'/', b'*', ref inside @ ..] => {
                    (bulk::find(inside, b"*/").map_or(rest.len(), |end| end + 4), true)
                }
                [b'#', ..] => (line(), false),
                [b'"' | b'\'', ..] => (quoted_length(rest), false),
                [b'0'..=b'9', ..] => (number_length(rest), false),
                [first, ..] if is_in_word(first) => (word_length(rest), false),
                _ => (1, false),
            };
            self.at = self.text.len() - rest.len() + length;
            if !is_comment {
                return Some(&rest[..length]);
            }
        }
    }
}

pub(super) fn is_name(token: &[u8]) -> bool {
    token.first().is_some_and(|&first| is_in_word(first) && !first.is_ascii_digit())
}

/// Whether `token` is one of the words that blanks part in `table`.
pub(super) fn is_among(table: &str, token: &[u8]) -> bool {
    table.split(' ').any(|word| word.as_bytes() == token)
}

/// Where the line that has `offset` starts.
pub(super) fn line_start(text: &[u8], offset: usize) -> usize {
    memchr::memrchr(b'\n', &text[..offset]).map_or(0, |end| end + 1)
}

/// Whether `offset` is within a string that starts on its line.
pub(super) fn is_in_string(text: &[u8], offset: usize) -> bool {
    let before = Tokens::from(&text[..=offset], line_start(text, offset));
    before.last().is_some_and(|token| token.starts_with(b"\""))
}

/// A raw string is one word with its prefix.
fn word_length(text: &[u8]) -> usize {
    let length = text.iter().position(|&byte| !is_in_word(byte)).unwrap_or(text.len());
    let raw = || {
        let inside = text[length..].strip_prefix(b"\"")?;
        matches!(&text[..length], b"R" | b"LR" | b"uR" | b"UR" | b"u8R").then_some(())?;
        let end = [b")", &inside[..bulk::memchr(b'(', inside)?], b"\""].concat();
        Some(length + 1 + bulk::find(inside, &end)? + end.len())
    };
    raw().unwrap_or(length)
}

/// The quote in `1'000` starts no literal.
fn number_length(text: &[u8]) -> usize {
    let is_past = |&at: &usize| match text[at..] {
        [b'\'', next, ..] => !is_in_word(next),
        _ => !is_in_word(text[at]) && text[at] != b'.',
    };
    (0..text.len()).find(is_past).unwrap_or(text.len())
}

fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        match byte {
            b'\\' => at += 2,
            b'\n' => return at,
            _ if byte == text[0] => return at + 1,
            _ => at += 1,
        }
    }
    text.len()
}

#[test]
fn brackets_in_literals_comments_and_directives_are_not_marks() {
    let text = "f(1'000, '\\'', \"}\\\"\", R\"x(\n)\")x\") /* { */ // {\n#pragma {\n;";
    let tokens = Tokens::from(text.as_bytes(), 0).map(|token| str::from_utf8(token).unwrap());
    assert_eq!(
        Vec::from_iter(tokens).join(" "),
        "f ( 1'000 , '\\'' , \"}\\\"\" , R\"x(\n)\")x\" ) #pragma { ;"
    );
}
