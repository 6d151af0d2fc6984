//! The content-addressed cache of links and compiles. `docs/cache.md` describes the format.

mod counters;
mod digests;
mod disk;
mod entry;
mod evict;
mod handle;
mod journal;
mod key;
mod memory;
mod moves;
mod renumbering;
mod roots;
mod snapshot;
mod store;
mod tiers;
mod under_way;
mod watched;

pub use self::counters::CacheCounters;
pub use self::evict::CacheUsage;
pub use self::handle::Cache;
pub(crate) use self::key::Key;
pub(crate) use self::moves::{Labels, Moves, Stored, replace_words};
pub(crate) use self::renumbering::Renumbering;
pub(crate) use self::roots::{HeaderSearch, Place, Roots};
pub(crate) use self::snapshot::{Content, Searches, Snapshot};
pub use self::store::Store;
pub(crate) use self::tiers::{Lookup, Visit};
pub(crate) use self::watched::{Manifest, Watched};
