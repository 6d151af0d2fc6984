//! Cache keys.

use crate::exec::encoding::BUILD;

/// The BLAKE3 hash of everything that shapes one result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Key(pub(super) [u8; 32]);

impl Key {
    /// The key of `request` in this build of cuda-link.
    pub(crate) fn new(request: &[u8]) -> Self {
        Self::in_build(BUILD, request)
    }

    fn in_build(build: &str, request: &[u8]) -> Self {
        Self(blake3::hash(&[build.as_bytes(), b"\0", request].concat()).into())
    }

    pub(super) fn from_hex(text: &str) -> Option<Self> {
        let key = Self(blake3::Hash::from_hex(text).ok()?.into());
        (key.to_hex() == text).then_some(key)
    }

    pub(super) fn to_hex(self) -> String {
        blake3::Hash::from_bytes(self.0).to_hex().to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_build_of_this_crate_has_other_keys() {
        let key = Key::new(b"request");
        assert_eq!(key, Key::in_build(BUILD, b"request"));
        assert_ne!(key, Key::in_build(env!("CARGO_PKG_VERSION"), b"request"));
    }
}
