//! The header of Tile IR's bytecode. All that follows it is opaque.

use super::{InputKind, damaged};
use crate::input::sniff::TILE_IR_MAGIC;
use crate::{Result, Version};

pub(crate) fn version(bytes: &[u8]) -> Result<Version> {
    match bytes.get(TILE_IR_MAGIC.len()..) {
        // A tag of two bytes follows the numbers, and then at least the mark that ends the file.
        Some(&[major, minor, _, _, _, ..]) => Ok(Version::new(major.into(), minor.into())),
        _ => Err(damaged(InputKind::TileIr, "it ends inside its header")),
    }
}
