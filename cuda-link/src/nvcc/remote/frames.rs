//! The messages between this machine and a node. A launcher may print lines of its own around them.

use std::io::{self, BufRead};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bulk;
use crate::exec::encoding::{BUILD, decode, encode};

/// A node prints this every second while it works.
pub(super) const HEARTBEAT: &[u8] = b"cuda-link is at work\n";

const START: &str = "cuda-link says ";

/// A line with this build, the length and the hash, and then the value. It ends in a line's end,
/// since `srun` holds back an open line.
pub(super) fn write(value: &impl Serialize) -> Vec<u8> {
    let payload = encode(value).unwrap_or_default();
    let header = format!("{START}{BUILD} {} {}\n", payload.len(), blake3::hash(&payload));
    [header.as_bytes(), &payload, b"\n"].concat()
}

/// The first message. The error says why there is none.
pub(super) fn read<T: DeserializeOwned>(mut stream: impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    let start = loop {
        line.clear();
        if stream.read_until(b'\n', &mut line)? == 0 {
            return Err(io::Error::other("no message came"));
        }
        if let Some(at) = bulk::find(&line, START.as_bytes()) {
            break at + START.len();
        }
    };
    let damaged = || io::Error::other("the launcher did not pass a message on as it was");
    let header = String::from_utf8_lossy(&line[start..]);
    let [build, length, hash] = Vec::from_iter(header.split_whitespace())[..] else {
        return Err(damaged());
    };
    if build != BUILD {
        return Err(io::Error::other("the node runs another build of cuda-link"));
    }
    let mut payload = Vec::new();
    let mut rest = stream.take(length.parse().map_err(|_| damaged())?);
    io::Read::read_to_end(&mut rest, &mut payload)?;
    let is_whole = blake3::hash(&payload).to_hex().as_str() == hash;
    is_whole.then(|| decode(&payload)).flatten().ok_or_else(damaged)
}

#[test]
fn a_message_is_found_among_other_lines_and_only_if_it_is_whole() {
    let message = write(&"a\nb");
    let noisy = [b"Job 7 is queued\n", HEARTBEAT, b"\xff", &message, b"Job 7 is done"].concat();
    assert_eq!(read::<String>(&noisy[..]).unwrap(), "a\nb");
    assert!((0..message.len() - 1).all(|end| read::<String>(&message[..end]).is_err()));
    assert!(read::<String>(&crate::format::replace(&message, b"\n", b"\r\n")[..]).is_err());
}
