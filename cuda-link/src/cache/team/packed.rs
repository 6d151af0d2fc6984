//! Compressing entries on their way to a store, and naming it in its errors.

use std::io;

use crate::cache::Store;

/// LZ4 makes no more than this of a byte.
const MOST_GROWTH: usize = 255;

pub(super) struct Packed {
    pub(super) name: String,
    pub(super) store: Box<dyn Store>,
}

impl Packed {
    fn named(&self, cause: io::Error) -> io::Error {
        io::Error::other(format!("{}: {cause}", self.name))
    }
}

/// What is damaged comes out empty, and so fails the entry's own check.
fn unpack(packed: Vec<u8>) -> Vec<u8> {
    let sized = lz4_flex::block::uncompressed_size(&packed).ok();
    let sized = sized.filter(|(size, block)| size / MOST_GROWTH <= block.len());
    sized.and_then(|(size, block)| lz4_flex::decompress(block, size).ok()).unwrap_or_default()
}

impl Store for Packed {
    fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.get_many(&[key.into()])?.pop().flatten())
    }

    fn get_many(&self, keys: &[String]) -> io::Result<Vec<Option<Vec<u8>>>> {
        let found = self.store.get_many(keys).map_err(|cause| self.named(cause))?;
        Ok(found.into_iter().map(|packed| packed.map(unpack)).collect())
    }

    fn put(&self, key: &str, entry: &[u8]) -> io::Result<()> {
        let packed = lz4_flex::compress_prepend_size(entry);
        self.store.put(key, &packed).map_err(|cause| self.named(cause))
    }
}
