//! Tells what works on this machine.

pub(crate) const JOBS: &[crate::jobs::Answer] = &[];
