//! What links and compiles share: which files are used, in which process, and whether at all.

// Only a build with every feature uses all of it.
#![cfg_attr(
    not(all(feature = "link", feature = "nvvm", feature = "system")),
    allow(dead_code, unused_imports)
)]

pub(crate) mod cache;
pub(crate) mod exec;
pub(crate) mod input;
pub(crate) mod options;
pub(crate) mod os;
pub(crate) mod output;
pub(crate) mod runner;
pub(crate) mod sync;
pub(crate) mod temporary;
pub(crate) mod tools;
pub(crate) mod wire;
