//! Where NVIDIA's code runs, for how long, and within which budget. It knows no particular tool.

mod budget;
pub(crate) mod child;
pub(crate) mod cores;
mod deadline;
pub(crate) mod encoding;
pub(crate) mod file;
mod job;
pub(crate) mod machine;
pub(crate) mod os;
#[cfg(any(feature = "build", feature = "cli"))]
pub(crate) mod seats;
pub(crate) mod settings;
mod shortage;
pub(crate) mod slot;
pub(crate) mod sync;
mod task;
pub(crate) mod temporary;
mod threads;
pub(crate) mod trace;
pub(crate) mod worker;

pub use self::budget::Budget;
pub use self::deadline::CancelToken;
pub(crate) use self::deadline::{Deadline, POLL};
pub(crate) use self::encoding::{decode, encode};
pub(crate) use self::file::{Loaded, Memo, ToolFile};
pub(crate) use self::job::{Answer, Job, MIB, answer};
pub(crate) use self::sync::{PerProcess, Shared, lock};
pub use self::task::Task;
pub(crate) use self::temporary::Temporary;
pub(crate) use self::threads::{DEEP, Pool, SHALLOW, Thread, no_thread, on_deep_stack, spawn};
pub(crate) use self::trace::{note, span};
pub use self::worker::Worker;
