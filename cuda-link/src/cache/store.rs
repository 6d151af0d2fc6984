//! A store that several machines share, and keeping its troubles away from the work.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};
use std::{fmt, io};

use crate::exec::{Deadline, POLL, SHALLOW, Shared, spawn};

/// A place where several machines share results, such as Redis or an object store.
///
/// Give it to [`Cache::store`](super::Cache::store). Calls come from several threads at once, and
/// may block. Entries have a checksum, so a store may lose or damage any. But whoever can write to
/// it chooses the code that its readers run.
pub trait Store: Send + Sync + 'static {
    /// The entry for `key`, which is 64 hexadecimal digits, or `None` if there is none.
    ///
    /// # Errors
    ///
    /// If the store can't answer. That is a miss and a warning.
    fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>>;

    /// Keeps `entry` for `key`, in place of any earlier one.
    ///
    /// # Errors
    ///
    /// If the store can't take it. That is a warning.
    fn put(&self, key: &str, entry: &[u8]) -> io::Result<()>;
}

macro_rules! store_through {
    ($pointer:ident) => {
        impl<S: Store + ?Sized> Store for $pointer<S> {
            fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
                S::get(self, key)
            }

            fn put(&self, key: &str, entry: &[u8]) -> io::Result<()> {
                S::put(self, key, entry)
            }
        }
    };
}

store_through!(Arc);
store_through!(Box);

/// How long a store is left alone after it fails, in time limits. One link may ask it hundreds of times.
const PAUSE: u32 = 10;

pub(super) struct Remote {
    pub(super) store: Arc<dyn Store>,
    /// When it last failed, and how.
    pub(super) failure: Shared<Option<(Instant, String)>>,
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Store")
    }
}

impl Remote {
    /// The call has a thread of its own, which is left behind if it takes too long. An error is
    /// the warning to give.
    pub(super) fn ask<T: Send + 'static>(
        &self,
        limit: Duration,
        deadline: &Deadline,
        call: impl FnOnce(&dyn Store) -> io::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let is_recent = |(since, _): &(Instant, _)| since.elapsed() < limit.saturating_mul(PAUSE);
        if let Some((_, warning)) = self.failure.lock().clone().filter(is_recent) {
            return Err(warning);
        }
        let ((reply, replies), store, start) = (channel(), self.store.clone(), Instant::now());
        let warning = |why: &dyn fmt::Display| format!("the cache's store is not used: {why}");
        spawn(SHALLOW, move || _ = reply.send(call(&*store))).map_err(|error| warning(&error))?;
        let warning = loop {
            deadline.check().map_err(|error| warning(&error.message()))?;
            match replies.recv_timeout(POLL) {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(cause)) => break warning(&cause),
                Err(RecvTimeoutError::Disconnected) => break warning(&"it panicked"),
                Err(_) if start.elapsed() < limit => {}
                Err(_) => break warning(&format!("it gave no answer within {limit:?}")),
            }
        };
        *self.failure.lock() = Some((Instant::now(), warning.clone()));
        Err(warning)
    }
}
