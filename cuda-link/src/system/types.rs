//! The three kinds of type that answers come in: open enums, flags and records.

use std::fmt;

/// C enums that keep the values that they have no name for.
///
/// The constants are those of the C type after the colon, or else plain ones of `nvml_sys`.
macro_rules! open_enums {
    ($($(#[$doc:meta])* $Name:ident $(: $C:ident)? { $($constants:tt)* })*) => {$(
        named_values! {
            $(#[$doc])* #[derive(PartialOrd, Ord)] $Name(u32) [$($C)?] { $($constants)* }
        }

        $(impl $Name {
            #[inline]
            #[allow(dead_code, reason = "some enums are only ever answers")]
            pub(in crate::system) fn to_c(self) -> nvml_sys::$C {
                nvml_sys::$C(self.0 as _)
            }
        })?

        /// The constant's name in lower case, or the number if there is none.
        impl std::fmt::Display for $Name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $crate::system::types::Label::of(Self::NAMES, self.0.into()).fmt(f)
            }
        }

        #[cfg(feature = "serde")]
        impl serde::Serialize for $Name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                $crate::system::types::Label::of(Self::NAMES, self.0.into()).serialize(to)
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $Name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let number = $crate::system::types::Label::deserialize(from)?.number(Self::NAMES)?;
                number.try_into().map(Self).map_err(serde::de::Error::custom)
            }
        }
    )*};
}

/// A set of C flags that keeps the bits that it has no name for. It is written as an open enum is.
macro_rules! flags {
    ($(#[$doc:meta])* $Name:ident $(: $C:ident)? { $($constants:tt)* }) => {
        named_values!($(#[$doc])* #[derive(Default)] $Name(u64) [$($C)?] { $($constants)* });

        impl $Name {
            /// Whether no flag is set.
            pub const fn is_empty(self) -> bool {
                self.0 == 0
            }

            /// Whether every flag of `other` is set.
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Each flag that is set, named or not.
            pub fn iter(self) -> impl Iterator<Item = Self> {
                (0..u64::BITS).map(|bit| Self(1 << bit)).filter(move |&flag| self.contains(flag))
            }

            fn labels(self) -> impl Iterator<Item = $crate::system::types::Label> {
                self.iter().map(|flag| $crate::system::types::Label::of(Self::NAMES, flag.0))
            }
        }

        impl std::ops::BitOr for $Name {
            type Output = Self;
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl std::ops::BitAnd for $Name {
            type Output = Self;
            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        /// The flags' names in lower case, or their numbers, with ` | ` between.
        impl std::fmt::Display for $Name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.labels().map(|label| label.to_string()).collect::<Vec<_>>().join(" | "))
            }
        }

        #[cfg(feature = "serde")]
        impl serde::Serialize for $Name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_seq(self.labels())
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $Name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let labels = Vec::<$crate::system::types::Label>::deserialize(from)?;
                labels.iter().try_fold(Self(0), |all, one| Ok(all | Self(one.number(Self::NAMES)?)))
            }
        }
    };
}

/// What [`open_enums!`] and [`flags!`] share.
macro_rules! named_values {
    (@number [] $constant:ident) => { nvml_sys::$constant };
    (@number [$C:ident] $constant:ident) => { nvml_sys::$C::$constant.0 };
    (
        $(#[$attribute:meta])* $Name:ident($Raw:ty) $c_type:tt
        { $($(#[$about:meta])* $NAME:ident = $constant:ident,)* }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $Name(pub(in crate::system) $Raw);

        impl $Name {
            $(
                $(#[$about])*
                #[doc = concat!("\nIn C, `", stringify!($constant), "`.")]
                pub const $NAME: Self = Self(named_values!(@number $c_type $constant) as _);
            )*

            const NAMES: $crate::system::types::Names =
                &[$((stringify!($NAME), Self::$NAME.0 as _)),*];

            /// The value that has this number in C.
            pub const fn from_raw(raw: $Raw) -> Self {
                Self(raw)
            }

            /// The number in C.
            pub const fn raw(self) -> $Raw {
                self.0
            }
        }

        impl std::fmt::Debug for $Name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({self})", stringify!($Name))
            }
        }
    };
}

/// Plain data that may gain fields.
macro_rules! records {
    ($($(#[$attribute:meta])* pub struct $Name:ident { $($fields:tt)* })*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[non_exhaustive]
        pub struct $Name { $($fields)* }
    )*};
}

pub(super) type Names = &'static [(&'static str, u64)];

/// How one value is shown and stored.
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(untagged))]
pub(super) enum Label {
    Name(String),
    Number(u64),
}

impl Label {
    pub(super) fn of(names: Names, number: u64) -> Self {
        let named = names.iter().find(|(_, value)| *value == number);
        named.map_or(Self::Number(number), |(name, _)| Self::Name(name.to_ascii_lowercase()))
    }

    #[cfg(feature = "serde")]
    pub(super) fn number<E: serde::de::Error>(&self, names: Names) -> Result<u64, E> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Name(text) => (names.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)))
                .map(|(_, number)| *number)
                .ok_or_else(|| E::custom(format!("unknown name {text:?}"))),
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.pad(name),
            Self::Number(number) => number.fmt(f),
        }
    }
}
