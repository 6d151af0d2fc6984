//! Messages between a worker and its parent.
//!
//! A request is its length and its bytes. A reply shares a pipe with whatever NVIDIA's code
//! prints, so it also stands between two copies of a marker that no input can know.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, Read, Write};

use crate::exec::child::MOST_OUTPUT;
use crate::exec::encoding::BUILD;

/// The first argument of a process that is to be a worker.
pub(super) const ARGUMENT: &str = "__cuda-link-worker";

/// What a worker says first. Jobs are encoded anew in each build, so the two sides must agree.
pub(super) fn greeting() -> String {
    format!("cuda-link {BUILD}")
}

/// What the parent reads from a worker.
#[derive(Debug, PartialEq)]
pub(super) struct Reply {
    /// What was printed before the reply.
    pub(super) printed: String,
    /// There is none if the worker ended first, or the reply is not whole.
    pub(super) payload: Option<Vec<u8>>,
}

pub(super) fn new_marker() -> String {
    let random = || RandomState::new().hash_one(std::process::id());
    format!("<{:016x}{:016x}>", random(), random())
}

pub(super) fn write_request(out: &mut impl Write, payload: &[u8]) -> io::Result<()> {
    out.write_all(&(payload.len() as u64).to_le_bytes())?;
    out.write_all(payload)
}

pub(super) fn read_request(input: &mut impl Read) -> Option<Vec<u8>> {
    let mut length = [0; 8];
    input.read_exact(&mut length).ok()?;
    let length = u64::from_le_bytes(length);
    // The length may be garbage, so it only bounds what is read.
    let mut payload = Vec::with_capacity(length.min(64 << 20) as usize);
    input.take(length).read_to_end(&mut payload).ok()?;
    (payload.len() as u64 == length).then_some(payload)
}

pub(super) fn write_reply(out: &mut impl Write, marker: &str, payload: &[u8]) -> io::Result<()> {
    let length = (payload.len() as u64).to_le_bytes();
    out.write_all(&[marker.as_bytes(), &length, payload, marker.as_bytes()].concat())?;
    out.flush()
}

pub(super) fn read_reply(input: &mut impl BufRead, marker: &str) -> Reply {
    let marker = marker.as_bytes();
    let mut printed = Vec::new();
    let found = loop {
        if !matches!(input.by_ref().take(1 << 16).read_until(b'>', &mut printed), Ok(1..)) {
            break false;
        }
        if printed.ends_with(marker) {
            printed.truncate(printed.len() - marker.len());
            break true;
        }
        if printed.len() > MOST_OUTPUT + marker.len() {
            // The end stays, because it may be the start of the marker.
            printed.drain(MOST_OUTPUT..printed.len() - marker.len());
        }
    };
    let payload = found.then(|| read_request(input)).flatten().filter(|_| {
        let mut end = vec![0; marker.len()];
        input.read_exact(&mut end).is_ok() && end == marker
    });
    Reply { printed: String::from_utf8_lossy(&printed).into_owned(), payload }
}

/// Reads any bytes as a worker's output, for the fuzzer.
#[cfg(fuzzing)]
pub(crate) fn fuzz(mut bytes: &[u8]) {
    let most = bytes.len();
    assert!(read_reply(&mut bytes, "<m>").payload.is_none_or(|payload| payload.len() < most));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn stream(printed: &str, marker: &str, payload: &[u8]) -> Vec<u8> {
        let mut bytes = printed.as_bytes().to_vec();
        write_reply(&mut bytes, marker, payload).unwrap();
        bytes
    }

    #[test]
    fn endless_printing_is_cut_and_the_reply_still_found() {
        let marker = new_marker();
        let bytes = stream(&"x".repeat(2 * MOST_OUTPUT - 7), &marker, b"cubin");
        let reply = read_reply(&mut &bytes[..], &marker);
        assert_eq!(reply.payload.unwrap(), b"cubin");
        assert!(reply.printed.len() <= MOST_OUTPUT + (1 << 16));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_reply_is_whole_or_absent(
            printed in "[<>a-f0-9\n]{0,80}",
            payload: Vec<u8>,
            at: prop::sample::Index,
        ) {
            let marker = new_marker();
            let mut bytes = stream(&printed, &marker, &payload);
            prop_assert_eq!(read_reply(&mut &bytes[..at.index(bytes.len())], &marker).payload, None);
            let start = printed.len() + marker.len() + 8;
            let length = payload.len();
            prop_assert_eq!(read_reply(&mut &bytes[..], &marker), Reply { printed, payload: Some(payload) });

            // Another thread prints into the middle of the reply.
            bytes.insert(start + at.index(length + 1), b'!');
            prop_assert_eq!(read_reply(&mut &bytes[..], &marker).payload, None);
        }
    }
}
