//! Unpacking the image of a fatbin's entry.

use std::io::Read;
use std::sync::Arc;

use ruzstd::decoding::StreamingDecoder;

use super::{InputKind, damaged, sniff};
use crate::Result;

// An entry's flags.
pub(super) const LZ4: u64 = 0x2000;
pub(super) const ZSTD: u64 = 0x8000;

/// No byte of an LZ4 block stands for more than this many.
const LZ4_BEST_RATIO: u64 = 255;

/// The stored form of an entry's image.
#[derive(Clone)]
pub(super) struct Payload {
    pub(super) bytes: Option<Arc<[u8]>>,
    pub(super) flags: u64,
    pub(super) unpacked_size: u64,
}

impl std::fmt::Debug for Payload {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Payload").field("flags", &self.flags).finish_non_exhaustive()
    }
}

impl Payload {
    pub(super) fn is_zstd(&self) -> bool {
        self.flags & ZSTD != 0
    }

    pub(super) fn unpack(&self, kind: InputKind) -> Result<Option<Vec<u8>>> {
        let Some(stored) = &self.bytes else { return Ok(None) };
        let bytes = match self.flags & (LZ4 | ZSTD) {
            0 => Some(stored.to_vec()),
            LZ4 => lz4(stored, self.unpacked_size),
            _ => zstd(stored, self.unpacked_size),
        };
        let mut bytes = bytes
            .ok_or_else(|| damaged(InputKind::Fatbin, format!("its {kind} does not decompress")))?;
        if sniff(&bytes) != kind {
            return Err(damaged(
                InputKind::Fatbin,
                format!("an image that is marked as {kind} is something else"),
            ));
        }
        if kind == InputKind::Ptx {
            // The padding after the text need not be zeros.
            bytes.truncate(memchr::memchr(0, &bytes).unwrap_or(bytes.len()));
        }
        Ok(Some(bytes))
    }
}

fn lz4(stored: &[u8], size: u64) -> Option<Vec<u8>> {
    let possible = (stored.len() as u64).saturating_mul(LZ4_BEST_RATIO);
    let mut bytes = vec![0; usize::try_from(size).ok().filter(|_| size <= possible)?];
    (lz4_flex::block::decompress_into(stored, &mut bytes).ok()? == bytes.len()).then_some(bytes)
}

/// Memory grows with what really comes out, not with what the header claims.
fn zstd(stored: &[u8], size: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    StreamingDecoder::new(stored)
        .ok()?
        .take(size.saturating_add(1))
        .read_to_end(&mut bytes)
        .ok()?;
    (bytes.len() as u64 == size).then_some(bytes)
}
