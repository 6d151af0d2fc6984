//! Which GPUs to build for: lists as people spell them, this machine's, and what a release can do.

mod list;
mod machine;
mod release;

pub(crate) use self::list::{List, Spelling, check_distinct};
pub(crate) use self::machine::{driver_release, present};
pub(crate) use self::release::{check, leader, nearest, release_of};
