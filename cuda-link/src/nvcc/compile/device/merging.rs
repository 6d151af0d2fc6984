//! The one text that a file's PTX has, whether or not the file was divided.

use std::collections::HashSet;

use crate::Input;
use crate::format::cpp::DeviceCode;
use crate::format::{Item, Outline, merge};
use crate::nvcc::halt::{Halt, Outcome, plain};

/// Less PTX than this is left as `cicc` wrote it, and so never comes from shares.
pub(super) const LEAST_MERGED_BYTES: usize = 64 << 10;

pub(super) fn outline(ptx: Vec<u8>) -> Outcome<Outline> {
    Outline::read(&Input::new("", ptx), 1).map_or_else(|| plain("its PTX is not understood"), Ok)
}

/// What keeps a file's kernels from being taken apart, if anything does.
pub(super) fn check_divisible(code: &DeviceCode) -> Outcome<()> {
    match code.has_numbered_parts() {
        Some(why) => plain(why),
        None if code.kernels().nth(1).is_none() => plain("it has no two kernels"),
        None => Ok(()),
    }
}

pub(super) fn merged(code: &DeviceCode, parts: &[(&Outline, HashSet<&str>)]) -> Outcome<Vec<u8>> {
    check_divisible(code)?;
    let all: HashSet<&str> = code.kernels().collect();
    let has_all = |outline: &Outline| {
        all == outline.items.iter().filter(|item| item.is_kernel()).map(Item::name).collect()
    };
    if !parts.iter().all(|(outline, _)| has_all(outline)) {
        return plain("its kernels depend on each other's bodies");
    }
    let ptx = merge(parts, &|name| code.position(name)).map_err(Halt::Plain)?;
    if ptx.len() < LEAST_MERGED_BYTES { plain("its PTX is small") } else { Ok(ptx) }
}
