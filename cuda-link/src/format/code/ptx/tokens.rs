//! PTX as words and punctuation, without its comments.

use std::ops::Range;

use crate::Result;
use crate::bulk;
use crate::input::text::{error_at, ptx_string_length};

pub(super) type Token<'a> = &'a [u8];

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
    /// Whether it has passed over a `#` line or an unclosed comment, which `ptxas` would heed.
    pub(super) is_irregular: bool,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self::within(text, 0..text.len())
    }

    pub(super) fn within(text: &'a [u8], range: Range<usize>) -> Self {
        Self { text: &text[..range.end], at: range.start, is_irregular: false }
    }

    /// Where the token that was just taken ends.
    pub(super) fn offset(&self) -> usize {
        self.at
    }

    /// Goes past the brace that closes the one just taken, far quicker than by tokens.
    pub(super) fn skip_block(&mut self) -> bool {
        let mut depth = 1_usize;
        while depth > 0 {
            let matters = |byte: &u8| matches!(byte, b'{' | b'}' | b'/' | b'"' | b'#');
            let rest = &self.text[self.at..];
            self.at += rest.iter().position(matters).unwrap_or(rest.len());
            match self.next() {
                Some(b"{") => depth += 1,
                Some(b"}") => depth -= 1,
                Some(_) => {}
                None => return false,
            }
        }
        true
    }

    /// Whether `byte` comes next, with no blank before it.
    pub(super) fn touches(&self, byte: u8) -> bool {
        self.text.get(self.at) == Some(&byte)
    }

    /// Takes the next token if it is `wanted`.
    pub(super) fn accept(&mut self, wanted: &[u8]) -> bool {
        let start = self.at;
        let is_there = self.next() == Some(wanted);
        if !is_there {
            self.at = start;
        }
        is_there
    }

    /// Gives `visit` each token up to the bracket that closes the one just taken.
    pub(super) fn enclosed(
        &mut self,
        [open, close]: [u8; 2],
        mut visit: impl FnMut(Token<'a>),
    ) -> Result<()> {
        let (start, mut depth) = (self.at.saturating_sub(1), 1_usize);
        for token in self.by_ref() {
            depth = depth + usize::from(token == [open]) - usize::from(token == [close]);
            if depth == 0 {
                return Ok(());
            }
            visit(token);
        }
        Err(error_at(self.text, start, "the PTX ends before this bracket is closed")
            .with_fix("check that the whole file was written or copied"))
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    #[inline]
    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let rest = self.text[self.at..].trim_ascii_start();
            let word = |class: u8| {
                let is_past = |&byte: &u8| CLASSES[usize::from(byte)] & class == 0;
                rest[1..].iter().position(is_past).map_or(rest.len(), |end| end + 1)
            };
            let (length, is_comment) = match *rest {
                [] => return None,
                [b'/', b'/', ..] | [b'#', ..] => {
                    (bulk::memchr(b'\n', rest).unwrap_or(rest.len()), true)
                }
                [b'/', b'*', ref inside @ ..] => {
                    (bulk::find(inside, b"*/").map_or(rest.len(), |end| end + 4), true)
                }
                [b'"', ..] => (ptx_string_length(rest), false),
                [b'0'..=b'9', ..] => (word(IN_NUMBER), false),
                [first, ..] if first == b'.' || is_name_byte(first) => (word(IN_NAME), false),
                // What follows it in `.collector::b0::fill` is neither a name nor a label.
                [b':', b':', ref after @ ..] => {
                    (2 + after.iter().take_while(|&&byte| is_name_byte(byte)).count(), false)
                }
                _ => (1, false),
            };
            self.at = self.text.len() - rest.len() + length;
            if !is_comment {
                return Some(&rest[..length]);
            }
            self.is_irregular |= rest[0] == b'#' || length == rest.len() && rest[1] == b'*';
        }
    }
}

/// For each first letter, a bit for each length that some name has. Few words in a body are among
/// the names that we look for, and this spares looking up the rest.
#[derive(Default)]
pub(super) struct NameFilter([u64; 32]);

impl NameFilter {
    pub(super) fn add(&mut self, name: Token) {
        let (letter, length) = fingerprint(name);
        self.0[letter] |= length;
    }

    pub(super) fn may_have(&self, token: Token) -> bool {
        let (letter, length) = fingerprint(token);
        self.0[letter] & length != 0 && is_name(token)
    }
}

fn fingerprint(word: Token) -> (usize, u64) {
    (word.first().map_or(0, |first| usize::from(first % 32)), 1 << (word.len() % 64))
}

/// Whether `token` continues the word `previous`, as it does in an instruction's name.
pub(super) fn follows_closely(previous: Token, token: Token) -> bool {
    previous.as_ptr_range().end == token.as_ptr() && !matches!(previous, b";" | b"{" | b"}" | b":")
}

pub(super) fn text_of(token: Token) -> String {
    String::from_utf8_lossy(token).into_owned()
}

pub(super) fn is_name(token: Token) -> bool {
    token.first().is_some_and(|&first| is_name_byte(first) && !first.is_ascii_digit())
}

fn is_name_byte(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & IN_NAME != 0
}

const IN_NAME: u8 = 1;
const IN_NUMBER: u8 = 2;

/// What each byte can be a part of. Every byte of a module is looked up here.
static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0_u8);
    while byte.is_ascii() {
        classes[byte as usize] = match byte {
            b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => IN_NAME | IN_NUMBER,
            b'_' | b'$' | b'%' => IN_NAME,
            b'.' => IN_NUMBER,
            _ => 0,
        };
        byte += 1;
    }
    classes
};
