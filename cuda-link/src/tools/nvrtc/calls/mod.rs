//! Every call into NVRTC, as jobs that can run in a worker.

mod compile;
mod precompiled;
mod program;
mod questions;
mod run;

pub(super) use self::compile::{Attempt, CompileJob, Output};
pub(super) use self::precompiled::Precompiling;
pub(super) use self::program::Unit;
pub(super) use self::questions::{AcceptsJob, FactsJob, InstallHeadersJob};
use crate::exec::{Answer, answer};

pub(crate) const JOBS: &[Answer] =
    &[answer::<CompileJob>, answer::<AcceptsJob>, answer::<FactsJob>, answer::<InstallHeadersJob>];
