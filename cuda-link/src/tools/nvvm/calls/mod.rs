//! Every call into libNVVM, as jobs that can run in a worker.

mod compile;
mod program;
mod questions;

pub(super) use self::compile::{CompileJob, quoted, target};
pub(super) use self::program::{Buffer, version_node};
pub(super) use self::questions::{Facts, FactsJob, ProbeJob};
use crate::exec::{Answer, answer};

pub(crate) const JOBS: &[Answer] = &[answer::<CompileJob>, answer::<ProbeJob>, answer::<FactsJob>];
