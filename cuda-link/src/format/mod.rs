//! The parsers, which read inputs before any NVIDIA code sees them. They do no I/O.
//!
//! Only what is surely wrong is refused. What is merely unknown is passed on.

#![forbid(unsafe_code)]

mod binary;
#[cfg(any(feature = "build", feature = "cli"))]
mod bytes;
#[cfg(feature = "link")]
mod code;
#[cfg(any(feature = "build", feature = "cli"))]
pub(crate) mod cpp;
pub(crate) mod float_note;
pub(crate) mod listing;
pub(crate) mod nvvm_ir;
pub(crate) mod preprocessor;
#[cfg(any(feature = "build", feature = "cli"))]
pub(crate) mod section;
#[cfg(any(feature = "build", feature = "cli"))]
pub(crate) mod shell;
mod signature;

#[cfg(any(feature = "build", feature = "cli"))]
pub(crate) use self::bytes::{replace, short_hash};
#[cfg(feature = "link")]
pub use self::code::*;
pub(crate) use self::signature::{Signature, Type, wrong_signature};
pub(crate) use crate::input::{InputKind, clean_text, sniff};
