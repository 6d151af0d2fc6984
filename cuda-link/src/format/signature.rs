//! How a function takes and returns values, as far as PTX and NVVM IR can be compared.

use std::fmt;
use std::sync::Arc;

use crate::{Error, ErrorKind};

/// A parameter or result. Sizes are in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Integer(u32),
    Float(u32),
    Pointer,
    /// A scalar in PTX, where only the size counts.
    Untyped(u32),
    /// A structure in PTX, with its size in bytes.
    Bytes(u32),
    /// Anything else. It may stand for any type.
    Other,
}

impl Type {
    /// The size that a scalar has in a call. Small ones are widened.
    fn passed_bits(self) -> Option<u32> {
        match self {
            Self::Integer(bits @ ..=64) | Self::Float(bits) | Self::Untyped(bits) => {
                Some(bits.max(32))
            }
            Self::Pointer => Some(64),
            _ => None,
        }
    }

    fn fits(self, other: Self) -> bool {
        match (self, other) {
            (Self::Bytes(one), Self::Bytes(other)) => one == other,
            (Self::Float(_), Self::Integer(_) | Self::Pointer)
            | (Self::Integer(_) | Self::Pointer, Self::Float(_)) => false,
            _ => {
                self.passed_bits().zip(other.passed_bits()).is_none_or(|(one, other)| one == other)
            }
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(bits) => write!(f, "i{bits}"),
            Self::Float(32) => f.write_str("float"),
            Self::Float(_) => f.write_str("double"),
            Self::Pointer => f.write_str("ptr"),
            Self::Untyped(bits) => write!(f, ".b{bits}"),
            Self::Bytes(count) => write!(f, ".b8[{count}]"),
            Self::Other => f.write_str("_"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Signature {
    result: Option<Type>,
    parameters: Arc<[Type]>,
}

impl Signature {
    pub(crate) fn new(result: Option<Type>, parameters: Vec<Type>) -> Self {
        Self { result, parameters: parameters.into() }
    }

    /// Whether a call with this signature passes and gets the values that `other` means.
    pub(crate) fn fits(&self, other: &Self) -> bool {
        let results_fit = match (self.result, other.result) {
            (Some(one), Some(other)) => one.fits(other),
            // An empty structure is no result in PTX.
            (Some(expected), None) => expected == Type::Other,
            // IR may ignore a result, but the linker of machine code refuses that.
            (None, found) => !matches!(found, Some(Type::Untyped(_) | Type::Bytes(_))),
        };
        results_fit
            && self.parameters.len() == other.parameters.len()
            && self.parameters.iter().zip(&*other.parameters).all(|(one, &other)| one.fits(other))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let result = self.result.map_or("void".into(), |result| result.to_string());
        let parameters = Vec::from_iter(self.parameters.iter().map(Type::to_string));
        write!(f, "{result} ({})", parameters.join(", "))
    }
}

/// The error for a call that does not fit its function. Each side is a module and a signature.
pub(crate) fn wrong_signature(
    function: &str,
    (caller, expected): (&str, impl fmt::Display),
    (definer, found): (&str, impl fmt::Display),
) -> Error {
    let message =
        format!("{caller} calls {function} as {expected}, but {definer} defines it as {found}");
    Error::new(ErrorKind::Rejected, message)
        .with_input(caller)
        .with_fix("give the declaration the parameters and the result of the definition")
}
