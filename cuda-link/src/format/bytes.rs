//! Small operations on text that need not be UTF-8.

use crate::bulk;

/// `text` with `new` for each `old`.
pub(crate) fn replace(text: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (mut result, mut done) = (Vec::with_capacity(text.len()), 0);
    for at in bulk::find_iter(text, old) {
        result.extend([&text[done..at], new].concat());
        done = at + old.len();
    }
    result.extend_from_slice(&text[done..]);
    result
}

/// Enough for a guess or an explanation, but not for a key.
pub(crate) fn short_hash(text: &[u8]) -> u64 {
    blake3::hash(text).as_bytes().first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes))
}
