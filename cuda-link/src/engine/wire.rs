//! The binary encoding of what goes to the worker and into the cache.
//!
//! Integers are little-endian, and a sequence is its length as a `u64` and then its items.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::error::Details;
use crate::{Arch, Error, ErrorKind, Version};

/// This crate's version and a hash of its source. Only the build that wrote a value may read it.
pub(crate) const BUILD: &str =
    concat!(env!("CARGO_PKG_VERSION"), "+", env!("CUDA_LINK_SOURCE_HASH"));

/// A value that can be written as bytes and read back.
pub(crate) trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);

    /// Takes one value off the front of `bytes`.
    fn take(bytes: &mut &[u8]) -> Option<Self>;

    fn put_all(items: &[Self], out: &mut Vec<u8>) {
        items.iter().for_each(|item| item.put(out));
    }

    fn take_all(count: usize, bytes: &mut &[u8]) -> Option<Vec<Self>> {
        (0..count).map(|_| Self::take(bytes)).collect()
    }

    fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.put(&mut out);
        out
    }

    /// Reads a value that fills `bytes` exactly.
    fn decode(mut bytes: &[u8]) -> Option<Self> {
        Self::take(&mut bytes).filter(|_| bytes.is_empty())
    }
}

/// Implements [`Wire`] for a struct. Leaving a field out does not compile.
macro_rules! wire_struct {
    ($name:ty { $($field:ident),* $(,)? }) => {
        #[allow(unused_variables, reason = "a struct may have no field")]
        impl $crate::engine::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::engine::wire::Wire::put(&self.$field, out);)*
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::engine::wire::Wire::take(bytes)?),* })
            }
        }
    };
}

/// Implements [`Wire`] for an enum without fields. Leaving a variant out does not compile.
macro_rules! wire_enum {
    ($name:ty { $($variant:ident = $tag:literal),* $(,)? }) => {
        impl $crate::engine::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                out.push(match self { $(Self::$variant => $tag),* });
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                match <u8 as $crate::engine::wire::Wire>::take(bytes)? {
                    $($tag => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

pub(crate) use {wire_enum, wire_struct};

macro_rules! wire_integer {
    ($($integer:ty),*) => {$(
        impl Wire for $integer {
            fn put(&self, out: &mut Vec<u8>) {
                out.extend(self.to_le_bytes());
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Wire::take(bytes).map(Self::from_le_bytes)
            }
        }
    )*};
}

wire_integer!(u16, u32, u64, i32, i64);

impl Wire for u8 {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        bytes.split_off_first().copied()
    }

    fn put_all(items: &[Self], out: &mut Vec<u8>) {
        out.extend_from_slice(items);
    }

    fn take_all(count: usize, bytes: &mut &[u8]) -> Option<Vec<Self>> {
        bytes.split_off(..count).map(<[u8]>::to_vec)
    }
}

impl<const N: usize> Wire for [u8; N] {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        bytes.split_off(..N)?.try_into().ok()
    }
}

impl Wire for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        u8::take(bytes).filter(|&byte| byte < 2).map(|byte| byte == 1)
    }
}

fn put_slice<T: Wire>(items: &[T], out: &mut Vec<u8>) {
    (items.len() as u64).put(out);
    T::put_all(items, out);
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        put_slice(self, out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let count = usize::try_from(u64::take(bytes)?).ok()?;
        T::take_all(count, bytes)
    }
}

impl<T: Wire + Ord> Wire for BTreeSet<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u64).put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Vec::take(bytes).map(Self::from_iter)
    }
}

impl Wire for Duration {
    fn put(&self, out: &mut Vec<u8>) {
        u64::try_from(self.as_micros()).unwrap_or(u64::MAX).put(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        u64::take(bytes).map(Self::from_micros)
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_slice(self.as_bytes(), out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Wire::take(bytes)?).ok()
    }
}

impl Wire for PathBuf {
    fn put(&self, out: &mut Vec<u8>) {
        #[cfg(unix)]
        put_slice(std::os::unix::ffi::OsStrExt::as_bytes(self.as_os_str()), out);
        #[cfg(windows)]
        Vec::from_iter(std::os::windows::ffi::OsStrExt::encode_wide(self.as_os_str())).put(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        #[cfg(unix)]
        let text: OsString = std::os::unix::ffi::OsStringExt::from_vec(Wire::take(bytes)?);
        #[cfg(windows)]
        let text: OsString = std::os::windows::ffi::OsStringExt::from_wide(&Vec::take(bytes)?);
        Some(text.into())
    }
}

impl<T: Wire> Wire for Arc<T> {
    fn put(&self, out: &mut Vec<u8>) {
        T::put(self, out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        T::take(bytes).map(Self::new)
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::take(bytes)?, B::take(bytes)?))
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        T::put_all(self.as_slice(), out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        if bool::take(bytes)? { T::take(bytes).map(Some) } else { Some(None) }
    }
}

impl<T: Wire> Wire for Result<T, Error> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_ok().put(out);
        match self {
            Ok(value) => value.put(out),
            Err(error) => error.details().put(out),
        }
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        if bool::take(bytes)? {
            T::take(bytes).map(Ok)
        } else {
            Details::take(bytes).map(|details| Err(Error::from_details(details)))
        }
    }
}

wire_struct!(Details {
    kind,
    message,
    fix,
    log,
    input,
    line,
    column,
    library,
    release,
    code,
    is_shortage
});

impl Wire for ErrorKind {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self as u8);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Self::ALL.get(usize::from(u8::take(bytes)?)).copied()
    }
}

impl Wire for Version {
    fn put(&self, out: &mut Vec<u8>) {
        ((self.major(), self.minor()), self.patch()).put(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let ((major, minor), patch): (_, Option<u32>) = Wire::take(bytes)?;
        let version = Self::new(major, minor);
        Some(patch.map_or(version, |patch| version.with_patch(patch)))
    }
}

impl Wire for Arch {
    fn put(&self, out: &mut Vec<u8>) {
        self.to_string().put(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        String::take(bytes)?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    type Sample = Result<(Vec<(String, Vec<u8>)>, Option<PathBuf>), Error>;

    #[test]
    fn an_error_keeps_every_field() {
        let error = Error::new(ErrorKind::Io, "message")
            .with_fix("fix")
            .with_log("log")
            .with_input("input")
            .with_position(3, Some(4))
            .with_library("/lib".as_ref(), Some(Version::new(12, 9).with_patch(86)))
            .with_code(-7);
        let sample: Sample = Err(error);
        assert_eq!(Sample::decode(&sample.encode()), Some(sample));
    }

    #[test]
    fn a_huge_length_allocates_nothing() {
        assert_eq!(Vec::<u8>::decode(&[0xff; 9]), None);
        assert_eq!(Vec::<String>::decode(&[0xff; 9]), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn values_come_back_whole_or_not_at_all(
            items in prop::collection::vec(any::<(String, Vec<u8>)>(), 0..4),
            path in any::<Option<String>>(),
            cut in any::<prop::sample::Index>(),
        ) {
            let sample: Sample = Ok((items, path.map(PathBuf::from)));
            let bytes = sample.encode();
            prop_assert_eq!(Sample::decode(&bytes[..cut.index(bytes.len())]), None);
            prop_assert_eq!(Sample::decode(&bytes), Some(sample));
        }

        #[test]
        fn only_the_one_encoding_decodes(bytes in prop::collection::vec(0..3_u8, 0..40)) {
            if let Some(sample) = Sample::decode(&bytes) {
                prop_assert_eq!(sample.encode(), bytes);
            }
        }
    }
}
