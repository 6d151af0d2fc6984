//! How long a store may keep us waiting.

use std::time::Duration;

/// How long it may be silent when a compile waits for it.
pub(crate) const READING: Duration = Duration::from_secs(2);

/// How long it may be silent when we write, for which nothing waits.
pub(crate) const WRITING: Duration = Duration::from_secs(20);

/// How long a whole answer may take. An object of flash attention has tens of megabytes.
pub(crate) const ANSWER: Duration = Duration::from_secs(20);

/// How long one batch of entries may take to arrive.
pub(crate) const BATCH: Duration = Duration::from_secs(120);

/// How long it is left alone after a failure.
pub(crate) const PAUSE: Duration = Duration::from_secs(60);
