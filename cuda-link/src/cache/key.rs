//! Cache keys.

use crate::toolchain::ToolFile;
use crate::wire::Wire;

/// The suffix changes when the same request would give another result.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+2");

/// The BLAKE3 hash of everything that shapes one result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(pub(super) [u8; 32]);

impl Key {
    /// The digest that stands for an input's bytes in a request.
    pub(crate) fn digest(bytes: &[u8]) -> [u8; 32] {
        blake3::hash(bytes).into()
    }

    pub(super) fn of_request(request: &[u8], files: &[ToolFile]) -> Self {
        Self::for_version(VERSION, request, files)
    }

    fn for_version(version: &str, request: &[u8], files: &[ToolFile]) -> Self {
        let head = (version.to_owned(), files.to_vec()).encode();
        Self(blake3::Hasher::new().update(&head).update(request).finalize().into())
    }

    pub(super) fn to_hex(self) -> String {
        blake3::Hash::from_bytes(self.0).to_hex().to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_version_of_this_crate_has_other_keys() {
        let key = Key::of_request(b"request", &[]);
        assert_eq!(key, Key::for_version(VERSION, b"request", &[]));
        assert_ne!(key, Key::for_version("0.0.0", b"request", &[]));
    }
}
