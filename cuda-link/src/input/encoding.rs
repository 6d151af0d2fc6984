//! The encodings that text is saved in.

use std::borrow::Cow;

/// How the characters of a text are stored. UTF-8 and Latin-1 both have a width of one.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    width: usize,
    big_endian: bool,
}

impl Encoding {
    /// Without a byte-order mark, the zeros of the first two characters tell.
    pub(super) fn of(bytes: &[u8]) -> Self {
        let (width, big_endian) = match bytes {
            [0xff, 0xfe, 0, 0, ..] => (4, false),
            [0, 0, 0xfe, 0xff, ..] => (4, true),
            [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => (2, false),
            [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => (2, true),
            _ => (1, false),
        };
        Self { width, big_endian }
    }

    pub(super) fn units(self, bytes: &[u8]) -> impl Iterator<Item = u32> {
        let push = |value: u32, &byte: &u8| value << 8 | u32::from(byte);
        bytes.chunks(self.width).map(move |unit| match self.big_endian {
            true => unit.iter().fold(0, push),
            false => unit.iter().rfold(0, push),
        })
    }

    pub(super) fn to_utf8(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        let or_replacement = |letter: Option<char>| letter.unwrap_or(char::REPLACEMENT_CHARACTER);
        let text: String = match self.width {
            1 => return bytes.into(),
            2 => char::decode_utf16(self.units(bytes).map(|unit| unit as u16))
                .map(|letter| or_replacement(letter.ok()))
                .collect(),
            _ => self.units(bytes).map(|unit| or_replacement(char::from_u32(unit))).collect(),
        };
        text.into_bytes().into()
    }
}
