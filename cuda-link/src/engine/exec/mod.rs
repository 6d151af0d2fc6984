//! Where NVIDIA's code runs, and for how long.

pub(crate) mod child;
pub(crate) mod cores;
mod deadline;
mod fork;
mod job;
mod threads;
pub(crate) mod worker;

pub use self::deadline::CancelToken;
pub(crate) use self::deadline::{Deadline, POLL};
pub(crate) use self::fork::PerProcess;
pub(crate) use self::job::{Answer, Job, answer};
pub(crate) use self::threads::{
    DEEP, Pool, Receiver, SHALLOW, Thread, channel, no_thread, on_deep_stack, spawn,
};
pub use self::worker::Worker;
