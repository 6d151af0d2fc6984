//! Limits on inputs.

/// Limits on inputs.
#[derive(Debug)]
pub struct Limits;
