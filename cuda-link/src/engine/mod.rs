//! What links and compiles share: which files are used, in which process, and whether at all.

// Only a build with every feature uses all of it.
#![cfg_attr(not(all(feature = "build", feature = "cli")), allow(unused))]

pub(crate) mod cache;
mod caching;
pub(crate) mod cpp;
pub(crate) mod exec;
pub(crate) mod float_note;
pub(crate) mod input;
pub(crate) mod options;
pub(crate) mod os;
pub(crate) mod output;
pub(crate) mod runner;
mod shortage;
pub(crate) mod sync;
pub(crate) mod temporary;
pub(crate) mod tools;
pub(crate) mod trace;
pub(crate) mod wire;

pub(crate) use self::cache::{Moves, Roots, Snapshot, Stored, Watched};
pub(crate) use self::caching::{Cached, Recipe};
pub(crate) use self::exec::cores;
pub(crate) use self::exec::{Answer, Deadline, Job, answer, child};
pub(crate) use self::exec::{MIB, Pool, Receiver, Thread, channel, no_thread, on_deep_stack};
pub(crate) use self::runner::{Executor, Outcome, Runner, runner_methods};
pub(crate) use self::sync::{PerProcess, Shared, lock};
pub(crate) use self::temporary::Temporary;
pub(crate) use self::tools::{Loaded, Memo, Role, Tool, ToolFile};
pub(crate) use self::trace::{note, span};
pub(crate) use self::wire::{Wire, wire_enum, wire_struct};
