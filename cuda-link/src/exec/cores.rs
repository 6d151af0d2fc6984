//! Spreading the work of one request over threads.

use std::cmp::Reverse;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use super::budget::jobs as count;
use super::lock;
use super::trace::Context;
use crate::Result;

/// The driver's compiler may run on these threads, so they get as much stack as a main thread.
const STACK_BYTES: usize = 8 << 20;

/// How many sources to work on together. A thread that waits for a cluster's node needs no core.
pub(crate) fn sources_at_once(here: usize) -> usize {
    const ON_A_CLUSTER: usize = 128;
    if super::settings::launcher().is_some() { here.max(ON_A_CLUSTER) } else { here }
}

/// Applies `work` to each item, in order, on up to `threads` threads, this one included.
///
/// After a failure no further item starts, and the error is that of the first to start.
pub(crate) fn map<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    map_largest_first(items, threads, &|_| 0, work)
}

/// Works as [`map`], but starts the largest items first, so that no long one is left for the end.
pub(crate) fn map_largest_first<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    size: &dyn Fn(&T) -> usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let order = largest_first(items.iter().map(size));
    let (next, outcomes) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let drain = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for turn in turns.take_while(|&turn| turn < order.len()) {
            let outcome = work(&items[order[turn]]);
            if outcome.is_err() {
                next.fetch_max(order.len(), Ordering::Relaxed);
            }
            lock(&outcomes).push((turn, outcome));
        }
    };
    let context = Context::current();
    std::thread::scope(|scope| {
        for _ in 1..threads.min(order.len()) {
            // A thread that can't start only leaves more for the others.
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let _ = thread.spawn_scoped(scope, || context.enter(drain));
        }
        drain();
    });
    let mut outcomes = std::mem::take(&mut *lock(&outcomes));
    // Errors come first, by their turn, and then the results by their item.
    outcomes.sort_by_key(|(turn, outcome)| (outcome.is_ok().then(|| order[*turn]), *turn));
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

/// The indexes of `sizes`, from the largest. Equals keep their order.
pub(crate) fn largest_first(sizes: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut order = Vec::from_iter(sizes.map(Reverse).zip(0..));
    order.sort_unstable();
    order.into_iter().map(|(_, index)| index).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::exec::Deadline;
    use crate::exec::slot::{Need, Slot};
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
        let by_size = map_largest_first(&items, 8, &|&item| item as usize, fail_from_40);
        assert_eq!(by_size.unwrap_err().message(), "99");
    }

    #[test]
    fn more_threads_than_cores_take_turns() {
        let running = AtomicUsize::new(0);
        let at_once = map(&vec![(); count() * 8], count() * 4, |()| {
            let _slot = Slot::acquire(Need::of(1), &Deadline::new(None))?;
            let now = running.fetch_add(1, Ordering::SeqCst) + 1;
            std::thread::sleep(Duration::from_millis(2));
            running.fetch_sub(1, Ordering::SeqCst);
            Ok(now)
        });
        assert!(at_once.unwrap().into_iter().all(|now| now <= count()));
    }
}
