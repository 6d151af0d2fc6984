//! Compiles NVVM IR with libNVVM.

pub(crate) const JOBS: &[crate::jobs::Answer] = &[];
