//! nvJitLink, and how its releases differ beyond the options that they have.

mod exit_guard;
mod flags;
mod job;
mod lanes;
pub(crate) mod log;
pub(crate) mod raw;

pub(crate) use self::flags::{Call, flags, may_use_driver_cache};
pub(crate) use self::job::{JOBS, NvJitLinkJob, loads, release};
use crate::Version;
use crate::options::releases::{Releases, since};

/// The linker takes the cubins of `ptxas -ewp`.
pub(crate) const LINKS_WHOLE_PROGRAMS: Releases = since(12, 3);

/// LTO links in one process run at once, where older ones take turns.
pub(crate) const OPTIMISES_SIDE_BY_SIDE: Releases = since(12, 8);

/// Before this release, LTO drops the kernels of PTX and cubins too, unless some IR lists them.
pub(crate) const KEEPS_PLAIN_KERNELS: Version = Version::new(12, 1);
