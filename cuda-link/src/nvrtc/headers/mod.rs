//! The headers of one compile. We find and read them all, and NVRTC gets them from memory.
//!
//! So a compile and its cache key see the same bytes, and a header may be saved in any encoding.
//! Each `#include` is rewritten to the name that its header has in memory. Every header that an
//! `#include` names is read, whatever the `#if` around it, and NVRTC's listing then tells which it
//! opened. Names that macros make are guessed, checked against that listing, and if need be given
//! to another run.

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
#[cfg(feature = "link")]
pub(crate) use self::standard::launches_kernels;
pub(super) use self::standard::names_heavy_headers;
pub(super) use self::texts::{NO_FILES, as_written, flags};
#[cfg(all(feature = "link", feature = "nvvm", feature = "system"))]
pub(crate) use self::toolkit::BUNDLES_HEADERS;
pub(super) use self::toolkit::Toolkit;
pub(super) use self::tree::Headers;
use super::Settings;
use crate::Error;

/// For a key: the headers that we stand in for, which depend on those that CUDA has.
pub(super) fn stand_in_names(toolkit: &Toolkit) -> Vec<String> {
    standard::stand_ins(toolkit).into_iter().map(|(name, _)| name.into()).collect()
}

/// What comes before the source.
pub(super) fn prelude(settings: &Settings, source: &[u8], toolkit: &Toolkit) -> Vec<u8> {
    standard::prelude(settings, source, toolkit).into()
}

/// The prelude for another run, if the run that `opened` these headers needs one.
pub(super) fn revised_prelude(
    prelude: &[u8],
    opened: &[&str],
    error: Option<&Error>,
) -> Option<Vec<u8>> {
    standard::revised_prelude(prelude, opened, error)
}
