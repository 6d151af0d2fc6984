//! Every job that a worker can run.

/// Runs a request and encodes its result, if the request is for its job.
pub(crate) type Answer = fn(name: &str, request: &[u8]) -> Option<Vec<u8>>;

pub(crate) const ALL: &[&[Answer]] = &[
    #[cfg(all(feature = "link", feature = "nvvm", feature = "system"))]
    crate::doctor::JOBS,
    #[cfg(feature = "link")]
    crate::link::JOBS,
    #[cfg(feature = "nvvm")]
    crate::nvvm::JOBS,
];
