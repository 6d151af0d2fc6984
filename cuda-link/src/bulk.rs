//! Searching and packing megabytes of text, also where nothing is optimised.
//!
//! Cargo does not optimise a build script's dependencies. `memchr` and `lz4_flex` then take a tenth
//! as long as the compile itself, so there the C library searches, and nothing is compressed.

#[cfg(not(all(unoptimised, target_os = "linux")))]
pub(crate) use memchr::{
    memchr, memchr_iter, memchr3,
    memmem::{find, find_iter},
};

#[cfg(all(unoptimised, target_os = "linux"))]
pub(crate) use self::of_libc::*;

#[cfg(all(unoptimised, target_os = "linux"))]
mod of_libc {
    fn offset(found: *mut libc::c_void, text: &[u8]) -> Option<usize> {
        if found.is_null() { None } else { Some(found as usize - text.as_ptr() as usize) }
    }

    pub(crate) fn memchr(byte: u8, text: &[u8]) -> Option<usize> {
        // SAFETY: it reads only the slice.
        offset(unsafe { libc::memchr(text.as_ptr().cast(), byte.into(), text.len()) }, text)
    }

    pub(crate) fn find(text: &[u8], word: &[u8]) -> Option<usize> {
        let (start, wanted) = (text.as_ptr().cast(), word.as_ptr().cast());
        // SAFETY: it reads only the two slices.
        offset(unsafe { libc::memmem(start, text.len(), wanted, word.len()) }, text)
    }

    pub(crate) fn memchr3(first: u8, second: u8, third: u8, text: &[u8]) -> Option<usize> {
        let earlier = |byte, end| memchr(byte, &text[..end]).unwrap_or(end);
        let at = earlier(third, earlier(second, earlier(first, text.len())));
        (at < text.len()).then_some(at)
    }

    pub(crate) fn memchr_iter(byte: u8, text: &[u8]) -> impl Iterator<Item = usize> {
        each(text, 1, move |rest| memchr(byte, rest))
    }

    pub(crate) fn find_iter<W: AsRef<[u8]> + ?Sized>(
        text: &[u8],
        word: &W,
    ) -> impl Iterator<Item = usize> {
        each(text, word.as_ref().len().max(1), |rest| find(rest, word.as_ref()))
    }

    fn each(
        text: &[u8],
        length: usize,
        first_in: impl Fn(&[u8]) -> Option<usize>,
    ) -> impl Iterator<Item = usize> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let at = start + first_in(text.get(start..)?)?;
            start = at + length;
            Some(at)
        })
    }
}

/// An LZ4 block after its size. There is none for 4 GiB or more.
#[cfg(feature = "link")]
pub(crate) fn pack(bytes: &[u8]) -> Option<Vec<u8>> {
    let size = u32::try_from(bytes.len()).ok()?;
    // A block may be one run of literal bytes, whose count beyond 15 is a sum of bytes.
    Some(match bytes.len().checked_sub(15).filter(|_| cfg!(unoptimised)) {
        Some(beyond) => {
            let (full, last) = (vec![255; beyond / 255], [(beyond % 255) as u8]);
            [&size.to_le_bytes()[..], &[0xF0], &full, &last, bytes].concat()
        }
        None => lz4_flex::compress_prepend_size(bytes),
    })
}

#[cfg(feature = "link")]
pub(crate) fn unpack(packed: &[u8]) -> Option<Vec<u8>> {
    lz4_flex::decompress_size_prepended(packed).ok()
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn searches_agree_with_memchr(text in "[ab\0é]{0,40}", word in "[ab\0]{0,3}") {
        let (text, word) = (text.as_bytes(), word.as_bytes());
        assert!(find_iter(text, word).eq(memchr::memmem::find_iter(text, word)));
        assert!(memchr_iter(0, text).eq(memchr::memchr_iter(0, text)));
        assert_eq!(memchr3(b'b', 0, 0xC3, text), memchr::memchr3(b'b', 0, 0xC3, text));
    }
}

#[test]
#[cfg(feature = "link")]
fn what_is_packed_comes_back() {
    for length in (0..600).chain([70_000]) {
        let bytes = Vec::from_iter((0..length).map(|at| (at % 7) as u8));
        assert_eq!(unpack(&pack(&bytes).unwrap()), Some(bytes));
    }
}
