//! Spreading work over the cores, which all links in the process share.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};

use super::PerProcess;
use super::deadline::{Deadline, POLL};
use crate::Result;
use crate::engine::sync::lock;

/// How many cores this process may use.
pub(crate) fn count() -> usize {
    static COUNT: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
    *COUNT
}

/// As much as a main thread has, because the driver's compiler may run on it.
const STACK_BYTES: usize = 8 << 20;

static BUSY: PerProcess<usize> = PerProcess::new(0);
static FREED: Condvar = Condvar::new();

/// The use of one core, until dropped.
pub(crate) struct Core(());

impl Core {
    pub(crate) fn acquire(deadline: &Deadline) -> Result<Self> {
        let mut busy = BUSY.lock();
        while **busy >= count() {
            deadline.check()?;
            busy = FREED.wait_timeout(busy, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        **busy += 1;
        Ok(Self(()))
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        let mut busy = BUSY.lock();
        **busy = busy.saturating_sub(1);
        FREED.notify_one();
    }
}

/// Applies `work` to each item, in order, on up to `threads` threads, this one included.
///
/// After a failure no further item starts, and the error is that of the earliest item.
pub(crate) fn map<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let results = Mutex::new(Vec::with_capacity(items.len()));
    let drain = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            let result = work(item);
            if result.is_err() {
                next.fetch_max(items.len(), Ordering::Relaxed);
            }
            lock(&results).push((index, result));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.min(items.len()) {
            // A thread that can't start only leaves more for the others.
            let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, drain);
        }
        drain();
    });
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{Error, ErrorKind};

    #[test]
    fn results_keep_their_order_and_the_earliest_error_wins() {
        let items: Vec<u32> = (0..100).collect();
        assert_eq!(map(&items, 8, |&item| Ok(item)).unwrap(), items);
        let fail_from_40 = |&item: &u32| match item {
            ..40 => Ok(()),
            _ => Err(Error::new(ErrorKind::Rejected, item.to_string())),
        };
        assert_eq!(map(&items, 8, fail_from_40).unwrap_err().message(), "40");
    }

    #[test]
    fn more_threads_than_cores_take_turns() {
        let running = AtomicUsize::new(0);
        let at_once = map(&vec![(); count() * 8], count() * 4, |()| {
            let _core = Core::acquire(&Deadline::new(None, None))?;
            let now = running.fetch_add(1, Ordering::SeqCst) + 1;
            std::thread::sleep(Duration::from_millis(2));
            running.fetch_sub(1, Ordering::SeqCst);
            Ok(now)
        });
        assert!(at_once.unwrap().into_iter().all(|now| now <= count()));
    }
}
