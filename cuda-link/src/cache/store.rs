//! A store that several machines share, and keeping its troubles away from the work.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};
use std::{fmt, io};

use crate::exec::{Deadline, POLL, SHALLOW, Shared, cores, spawn};

/// How many calls go out at once to a store that takes one key in each.
const MOST_AT_ONCE: usize = 32;

/// A place where several machines share results. `CUDA_LINK_STORE` names one on Redis or S3, and
/// this trait is for any other.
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

    /// What [`get`](Self::get) gives for each key, in their order. By default that is called on
    /// up to 32 threads.
    ///
    /// # Errors
    ///
    /// If the store can't answer for one of them.
    fn get_many(&self, keys: &[String]) -> io::Result<Vec<Option<Vec<u8>>>> {
        at_once(keys, |key| self.get(key))
    }

    /// Keeps `entry` for `key`, in place of any earlier one.
    ///
    /// # Errors
    ///
    /// If the store can't take it. That is a warning.
    fn put(&self, key: &str, entry: &[u8]) -> io::Result<()>;
}

/// After a failure no further call starts.
fn at_once<T: Sync, R: Send>(
    items: &[T],
    call: impl Fn(&T) -> io::Result<R> + Sync,
) -> io::Result<Vec<R>> {
    let failed = |cause: io::Error| crate::Error::new(crate::ErrorKind::Io, cause.to_string());
    cores::map(items, MOST_AT_ONCE, |item| call(item).map_err(failed))
        .map_err(|error| io::Error::other(error.message()))
}

macro_rules! store_through {
    ($pointer:ident) => {
        impl<S: Store + ?Sized> Store for $pointer<S> {
            fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
                S::get(self, key)
            }

            fn get_many(&self, keys: &[String]) -> io::Result<Vec<Option<Vec<u8>>>> {
                S::get_many(self, keys)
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

/// When a store last failed, and the warning about that.
type Failure = Shared<Option<(Instant, String)>>;

/// A store behind a time limit. Each error is the warning to give.
pub(super) struct Guarded {
    store: Arc<dyn Store>,
    of_reading: Failure,
    /// A store that is full still has its entries.
    of_writing: Failure,
    longest_pause: Duration,
}

impl fmt::Debug for Guarded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Store")
    }
}

pub(super) const NOT_USED: &str = "the cache's store is not used";
const TAKES_NOTHING: &str = "the cache's store takes no results";

impl Guarded {
    pub(super) fn new(store: impl Store, longest_pause: Duration) -> Self {
        let (of_reading, of_writing) = Default::default();
        Self { store: Arc::new(store), of_reading, of_writing, longest_pause }
    }

    pub(super) fn get(
        &self,
        keys: Vec<String>,
        limit: Duration,
        deadline: &Deadline,
    ) -> Result<Vec<Option<Vec<u8>>>, String> {
        let call = move |store: &dyn Store| store.get_many(&keys);
        self.ask((&self.of_reading, NOT_USED), limit, deadline, call)
    }

    pub(super) fn put(
        &self,
        entries: Vec<(String, Vec<u8>)>,
        limit: Duration,
        deadline: &Deadline,
    ) -> Result<(), String> {
        self.check(&self.of_reading, limit)?;
        let call = move |store: &dyn Store| at_once(&entries, |(key, bytes)| store.put(key, bytes));
        self.ask((&self.of_writing, TAKES_NOTHING), limit, deadline, call).map(drop)
    }

    /// Fails while the store is left alone.
    fn check(&self, failure: &Failure, limit: Duration) -> Result<(), String> {
        let pause = limit.saturating_mul(PAUSE).min(self.longest_pause);
        let recent = failure.lock().clone().filter(|(since, _)| since.elapsed() < pause);
        recent.map_or(Ok(()), |(_, warning)| Err(warning))
    }

    /// The call has a thread of its own, which is left behind if it takes too long.
    fn ask<T: Send + 'static>(
        &self,
        (failure, kind): (&Failure, &str),
        limit: Duration,
        deadline: &Deadline,
        call: impl FnOnce(&dyn Store) -> io::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        self.check(failure, limit)?;
        let ((reply, replies), store, start) = (channel(), self.store.clone(), Instant::now());
        let warning = |why: &dyn fmt::Display| format!("{kind}: {why}");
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
        *failure.lock() = Some((Instant::now(), warning.clone()));
        Err(warning)
    }
}
