//! One result as a file: a header, then the payload.

use super::Key;

/// The format's version. It is in the folder's name and in each entry.
pub(super) const VERSION: u32 = 1;

const MAGIC: &[u8] = b"CULC";
const HEADER_BYTES: usize = 72;

pub(super) fn header(key: Key, payload: &[u8]) -> Vec<u8> {
    [MAGIC, &VERSION.to_le_bytes(), &key.0, blake3::hash(payload).as_bytes()].concat()
}

pub(super) fn whole(key: Key, payload: &[u8]) -> Vec<u8> {
    [&header(key, payload), payload].concat()
}

/// The payload, if `file` is a whole entry for `key`.
pub(super) fn payload(key: Key, file: &[u8]) -> Option<&[u8]> {
    let (found, payload) = file.split_at_checked(HEADER_BYTES)?;
    (found == header(key, payload)).then_some(payload)
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: Key = Key([7; 32]);

    #[test]
    fn version_1_keeps_its_layout() {
        let empty = "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262";
        let checksum = blake3::Hash::from_hex(empty).unwrap();
        let file = [&b"CULC\x01\0\0\0"[..], &[7; 32], checksum.as_bytes()].concat();
        assert_eq!(payload(KEY, &file), Some(&[][..]));
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_noticed() {
        let file = [&header(KEY, b"cubin")[..], b"cubin"].concat();
        assert_eq!(payload(KEY, &file), Some(&b"cubin"[..]));
        assert_eq!(payload(Key([8; 32]), &file), None);
        for at in 0..file.len() {
            assert_eq!(payload(KEY, &file[..at]), None);
            for bit in 0..8 {
                let mut flipped = file.clone();
                flipped[at] ^= 1 << bit;
                assert_eq!(payload(KEY, &flipped), None);
            }
        }
    }
}
