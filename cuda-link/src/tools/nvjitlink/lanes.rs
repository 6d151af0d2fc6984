//! Threads of our own for nvJitLink, so that a leaked lock blocks no caller.
//!
//! A failed link can return with nvJitLink's global lock held. The lock is recursive: the thread
//! that holds it can go on linking, and every other thread blocks for ever. So links run on lanes,
//! and a *probe*, which is a tiny link, shows whether a lane can get the lock.
//!
//! ```text
//!              a link fails on lane L,                  the probe on another lane
//!              and a probe on L gets through            is blocked for GRACE
//!   +------+ ---------------------------------> +------------+ ------------> +------------+
//!   | free |                                    | L may hold |               | L holds it |
//!   +------+ <--------------------------------- +------------+               +------------+
//!      ^       a probe on another lane gets through                                 |
//!      +------------------------ that probe gets through after all -----------------+
//! ```
//!
//! In both states on the right, new links go to L. In the last, stuck links move there too.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use super::exit_guard;
use crate::exec::{PerProcess, Pool, Thread as Lane};
use crate::{Error, ErrorKind, Result};

/// A probe that takes longer counts as blocked until it ends. Misjudging costs only speed.
const GRACE: Duration = Duration::from_millis(250);

type Probe = Arc<dyn Fn() + Send + Sync>;

/// The lanes of one loaded library.
#[derive(Default)]
pub(crate) struct Lanes {
    idle: Pool,
    state: PerProcess<State>,
}

#[derive(Default)]
struct State {
    failures: u64,
    /// The last failure whose lane could still link. A later failure has a higher number.
    latest: u64,
    /// The lane that may hold the lock, and since when.
    holder: Option<(Lane, Instant)>,
}

fn send(lane: &Lane, task: impl FnOnce(&Lane) + Send + 'static) {
    lane.send(|lane| exit_guard::run(|| task(lane)));
}

impl Lanes {
    /// The lane that may have held the lock for at least `time`.
    fn holder_for(&self, time: Duration) -> Option<Lane> {
        let state = self.state.lock();
        state.holder.clone().filter(|(_, since)| since.elapsed() >= time).map(|(lane, _)| lane)
    }

    /// Runs `link`, and again on another lane if its first one seems stuck.
    ///
    /// `probe` must be a link that takes the lock.
    pub(crate) fn run<T: Send + 'static>(
        &'static self,
        link: impl Fn() -> Result<T> + Send + Sync + 'static,
        probe: impl Fn() + Send + Sync + 'static,
    ) -> Result<T> {
        let (link, probe): (_, Probe) = (Arc::new(link), Arc::new(probe));
        let mut lane = self.holder_for(Duration::ZERO).map_or_else(|| self.idle.take(None), Ok)?;
        loop {
            let (reply, results) = channel();
            let (link, probe) = (link.clone(), probe.clone());
            send(&lane, move |lane| match link() {
                Ok(value) => {
                    self.idle.put_back(lane);
                    let _ = reply.send(Ok(value));
                }
                // A failure is looked into even if the caller has moved on.
                Err(error) => {
                    let _ = reply.send(Err(error));
                    self.look_for_leak(lane, probe, reply);
                    self.idle.put_back(lane);
                }
            });
            lane = loop {
                match results.recv_timeout(GRACE) {
                    Ok(Ok(value)) => return Ok(value),
                    Ok(Err(error)) => {
                        // `reply` goes when the search for a leak ends.
                        if results.recv_timeout(2 * GRACE).err() == Some(RecvTimeoutError::Timeout)
                        {
                            exit_guard::arm();
                        }
                        return Err(error);
                    }
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(Error::new(ErrorKind::Crashed, "the linking thread ended"));
                    }
                    Err(RecvTimeoutError::Timeout) => match self.holder_for(GRACE) {
                        Some(holder) if holder != lane => {
                            exit_guard::arm();
                            break holder;
                        }
                        _ => {}
                    },
                }
            };
        }
    }

    /// Finds out, on `lane`, whether it holds the lock. Drops `token` once that is known.
    fn look_for_leak(&'static self, lane: &Lane, probe: Probe, token: impl Send + 'static) {
        let failure = self.state.lock().count_failure();
        // This blocks if another lane holds the lock.
        probe();
        let is_known = self.holder_for(GRACE).as_ref() == Some(lane);
        if !self.state.lock().set_holder(lane, failure) || is_known {
            return;
        }
        let Ok(other) = self.idle.take(Some(lane)) else { return };
        send(&other, move |other| {
            let next = || self.state.lock().failure_to_probe_on(other);
            while let Some(failure) = next() {
                // This blocks if the lock did leak.
                probe();
                self.state.lock().clear_holder(failure);
            }
            self.idle.put_back(other);
            drop(token);
        });
    }
}

impl State {
    fn count_failure(&mut self) -> u64 {
        self.failures += 1;
        self.failures
    }

    /// Returns `false` if a later failure has already been looked into.
    fn set_holder(&mut self, lane: &Lane, failure: u64) -> bool {
        if failure < self.latest {
            return false;
        }
        self.latest = failure;
        if self.holder.as_ref().is_none_or(|(holder, _)| holder != lane) {
            self.holder = Some((lane.clone(), Instant::now()));
        }
        true
    }

    /// The failure that may have leaked the lock, unless it was on `lane` itself.
    fn failure_to_probe_on(&self, lane: &Lane) -> Option<u64> {
        self.holder.as_ref().filter(|(holder, _)| holder != lane).map(|_| self.latest)
    }

    fn clear_holder(&mut self, failure: u64) {
        if self.latest == failure {
            self.holder = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::sync::{Condvar, Mutex, mpsc};
    use std::thread::{self, ThreadId};

    use super::*;
    use crate::exec::sync::lock;

    /// nvJitLink's lock: once it has leaked, only its holder gets past.
    #[derive(Default)]
    struct Leaky(Mutex<Option<ThreadId>>, Condvar);

    impl Leaky {
        fn pass(&self, leak: bool) {
            let us = thread::current().id();
            let mut holder = self
                .1
                .wait_while(lock(&self.0), |holder| holder.is_some_and(|id| id != us))
                .unwrap();
            *holder = holder.or(leak.then_some(us));
        }
    }

    #[test]
    fn a_lock_leaked_by_an_attempt_that_its_caller_gave_up_on_is_found() {
        let (lanes, library): (&Lanes, &Leaky) =
            (Box::leak(Box::default()), Box::leak(Box::default()));
        let failure = || Err::<(), _>(Error::new(ErrorKind::Rejected, "bad input"));
        let (started, has_started) = mpsc::channel();
        let (has_moved, moved) = mpsc::channel();
        let (is_first, moved) = (AtomicBool::new(true), Mutex::new(moved));
        let leak_once_abandoned = move || {
            if is_first.swap(false, Ordering::SeqCst) {
                started.send(()).unwrap();
                lock(&moved).recv().unwrap();
                library.pass(true);
            } else {
                let _ = has_moved.send(());
                while lock(&library.0).is_none() {
                    thread::yield_now();
                }
                library.pass(false);
            }
            failure()
        };
        let (done, is_done) = mpsc::channel();
        thread::spawn(move || done.send(lanes.run(leak_once_abandoned, || library.pass(false))));

        // A harmless failure whose second probe is slow makes the first caller move to this lane.
        has_started.recv().unwrap();
        let is_second = AtomicBool::new(false);
        let slow_second_probe = move || {
            while is_second.swap(true, Ordering::SeqCst) && lock(&library.0).is_none() {
                thread::sleep(Duration::from_millis(1));
            }
            library.pass(false);
        };
        lanes.run(failure, slow_second_probe).unwrap_err();
        assert_eq!(is_done.recv_timeout(Duration::from_secs(60)), Ok(failure()));
    }
}
