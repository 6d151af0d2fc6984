//! Where NVIDIA's code runs, and for how long.

mod budget;
pub(crate) mod child;
pub(crate) mod cores;
mod deadline;
mod job;
mod machine;
pub(crate) mod slot;
mod task;
mod threads;
pub(crate) mod worker;

pub use self::budget::Budget;
pub use self::deadline::CancelToken;
pub(crate) use self::deadline::{Deadline, POLL};
pub(crate) use self::job::{Answer, Job, MIB, answer};
pub use self::task::Task;
pub(crate) use self::threads::{
    DEEP, Pool, Receiver, SHALLOW, Thread, channel, no_thread, on_deep_stack, spawn,
};
pub use self::worker::Worker;
