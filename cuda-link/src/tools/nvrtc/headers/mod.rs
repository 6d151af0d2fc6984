//! The headers of one compile. We find and read them all, and NVRTC gets them from memory.
//!
//! So a compile and its cache key see the same bytes, and a header may be saved in any encoding.
//! Each `#include` is rewritten to the name that its header has in memory. Every header that an
//! `#include` names is read, whatever the `#if` around it, and NVRTC's listing then tells which it
//! opened. Names that macros make are guessed, checked against that listing, and if need be given
//! to another run.

mod bundle;
mod findings;
mod guesses;
mod requests;
mod scans;
mod search;
mod standard;
mod texts;
mod toolkit;
mod tree;

pub(super) use self::search::Finder;
pub(crate) use self::standard::launches_kernels;
pub(super) use self::standard::{
    Lack, foreseen_prelude, is_in, is_plain, lack, prelude, revised_prelude, stand_ins,
    stands_on_cccl,
};
pub(super) use self::texts::{NO_FILES, as_written, flags};
pub(crate) use self::toolkit::BUNDLES_HEADERS;
pub(super) use self::toolkit::Toolkit;
pub(super) use self::tree::Headers;
