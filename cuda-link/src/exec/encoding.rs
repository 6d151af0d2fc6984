//! The binary encoding of what goes to a worker, into the cache and into its keys.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, ErrorKind, Result};

/// This crate's version and a hash of its source. Only the build that wrote a value may read it.
pub(crate) const BUILD: &str =
    concat!(env!("CARGO_PKG_VERSION"), "+", env!("CUDA_LINK_SOURCE_HASH"));

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let failed =
        |cause| Error::new(ErrorKind::Worker, format!("a value can't be encoded: {cause}"));
    postcard::to_stdvec(value).map_err(failed)
}

/// Reads a value that fills `bytes` exactly.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    rest.is_empty().then_some(value)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Version;

    type Sample = Result<Vec<(String, Vec<u8>)>>;

    #[test]
    fn an_error_keeps_every_field() {
        #[cfg(unix)]
        let path: std::ffi::OsString =
            std::os::unix::ffi::OsStringExt::from_vec(b"/lib\xff".into());
        #[cfg(windows)]
        let path: std::ffi::OsString = std::os::windows::ffi::OsStringExt::from_wide(&[0xd800]);
        let error = Error::new(ErrorKind::Io, "message")
            .with_fix("fix")
            .with_log("log")
            .with_input("input")
            .with_position(3, Some(4))
            .with_library(path.as_ref(), Some(Version::new(12, 9).with_patch(86)))
            .with_code(-7);
        let sample: Sample = Err(error);
        assert_eq!(decode(&encode(&sample).unwrap()), Some(sample));
    }

    #[test]
    fn a_huge_length_allocates_nothing() {
        let length = encode(&(u64::MAX >> 1)).unwrap();
        assert_eq!(decode::<bytes::Bytes>(&length), None);
        assert_eq!(decode::<Vec<String>>(&length), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn values_come_back_whole_or_not_at_all(
            items in prop::collection::vec(any::<(String, Vec<u8>)>(), 0..4),
            cut in any::<prop::sample::Index>(),
        ) {
            let sample: Sample = Ok(items);
            let bytes = encode(&sample).unwrap();
            prop_assert_eq!(decode::<Sample>(&bytes[..cut.index(bytes.len())]), None);
            prop_assert_eq!(decode::<Sample>(&[&bytes[..], &[0]].concat()), None);
            prop_assert_eq!(decode(&bytes), Some(sample));
        }
    }
}
