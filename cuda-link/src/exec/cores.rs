//! Spreading the work of one request over threads.

use std::cmp::Reverse;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::budget;
use super::sync::lock;
use super::trace::Context;
use crate::Result;

/// How many cores this process may use.
pub(crate) fn count() -> usize {
    budget::jobs()
}

/// As much as a main thread has, because the driver's compiler may run on it.
const STACK_BYTES: usize = 8 << 20;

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

/// The same, but the items start by their `size`, so that no core is left with a long one at the end.
pub(crate) fn map_largest_first<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    size: &dyn Fn(&T) -> usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let results = Mutex::new(Vec::from_iter(items.iter().map(|_| None)));
    spread(&largest_first(items.iter().map(size)), threads, &|index| {
        work(&items[index]).map(|result| lock(&results)[index] = Some(result))
    })?;
    Ok(lock(&results).drain(..).flatten().collect())
}

/// The indexes of `sizes`, from the largest. Equals keep their order.
pub(crate) fn largest_first(sizes: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut order = Vec::from_iter(sizes.map(Reverse).zip(0..));
    order.sort_unstable();
    order.into_iter().map(|(_, index)| index).collect()
}

type Work<'a> = &'a (dyn Fn(usize) -> Result<()> + Sync);

fn spread(order: &[usize], threads: usize, work: Work) -> Result<()> {
    let (next, failures) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let drain = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for turn in turns.take_while(|&turn| turn < order.len()) {
            if let Err(error) = work(order[turn]) {
                lock(&failures).push((turn, error));
                next.fetch_max(order.len(), Ordering::Relaxed);
            }
        }
    };
    let context = Context::current();
    let drain_there = || context.enter(drain);
    std::thread::scope(|scope| {
        for _ in 1..threads.min(order.len()) {
            // A thread that can't start only leaves more for the others.
            let _ = std::thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, drain_there);
        }
        drain();
    });
    lock(&failures).drain(..).min_by_key(|(turn, _)| *turn).map_or(Ok(()), |(_, error)| Err(error))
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
