//! Every call into libNVVM, as jobs that can run in a worker.

mod compile;
mod program;
mod questions;
mod threads;

pub(super) use self::compile::{CompileJob, KeepAlive};
pub(super) use self::program::Module;
pub(super) use self::questions::{Facts, FactsJob, ProbeJob};
use crate::jobs::Answer;
use crate::run::worker::answer;

pub(crate) const JOBS: &[Answer] = &[answer::<CompileJob>, answer::<ProbeJob>, answer::<FactsJob>];
