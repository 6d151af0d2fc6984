//! About the most memory that `ptxas` or a linker needs, by the size of its input.

use std::sync::Arc;

use crate::engine::MIB;
use crate::link::format::{InputKind, sniff};

pub(super) fn to_compile(ptx_bytes: usize) -> u64 {
    32 * MIB + 128 * ptx_bytes as u64
}

pub(super) fn to_link(code: &[Arc<Vec<u8>>]) -> u64 {
    let as_ptx = code.iter().map(|bytes| match sniff(bytes) {
        InputKind::Cubin => bytes.len() / 16,
        InputKind::Ptx => bytes.len(),
        // These are compressed, and their code has yet to be inlined and unrolled.
        _ => bytes.len() * 4,
    });
    to_compile(as_ptx.sum())
}
