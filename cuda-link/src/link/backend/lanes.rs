//! Threads of our own for nvJitLink, so that a leaked lock blocks no caller.
//!
//! A failed link can return with nvJitLink's global lock held. The lock is recursive: the thread
//! that holds it can go on linking, and every other thread blocks for ever. So links run on
//! lanes. After a failure we find out whether its lane holds the lock, and if it does, that lane
//! takes all later links, and those that are stuck.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::exit_guard;
use crate::run::{compiler_thread, no_thread};
use crate::sync::lock;
use crate::{Error, ErrorKind, Result};

/// A probe that takes longer counts as blocked until it ends. Misjudging costs only speed.
const GRACE: Duration = Duration::from_millis(250);

type Probe = Arc<dyn Fn() + Send + Sync>;
type Task = Box<dyn FnOnce(&Lane) + Send>;

/// A thread that runs tasks in turn.
#[derive(Clone)]
pub(super) struct Lane(Arc<Sender<(Lane, Task)>>);

impl PartialEq for Lane {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Lane {
    fn start() -> Result<Self> {
        let (sender, tasks) = mpsc::channel::<(Self, Task)>();
        let work =
            move || tasks.into_iter().for_each(|(lane, task)| exit_guard::run(|| task(&lane)));
        compiler_thread().spawn(work).map_err(no_thread)?;
        Ok(Self(Arc::new(sender)))
    }

    /// A task that can't be sent is dropped, which its caller sees.
    fn send(&self, task: impl FnOnce(&Self) + Send + 'static) {
        let _ = self.0.send((self.clone(), Box::new(task)));
    }
}

/// The lanes of one loaded library.
#[derive(Default)]
pub(super) struct Lanes(Mutex<State>);

#[derive(Default)]
struct State {
    process: u32,
    idle: Vec<Lane>,
    failures: u64,
    /// The last failure whose lane could still link. A later failure has a higher number.
    latest: u64,
    suspect: Option<Suspect>,
}

/// The lane that may hold the lock.
struct Suspect {
    lane: Lane,
    since: Instant,
}

impl Lanes {
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.0);
        // A forked child has none of its parent's threads.
        if state.process != std::process::id() {
            let fresh = State { process: std::process::id(), ..State::default() };
            std::mem::forget(std::mem::replace(&mut *state, fresh));
        }
        state
    }

    fn idle_lane(&self, other_than: Option<&Lane>) -> Result<Lane> {
        let mut state = self.state();
        match state.idle.iter().rposition(|lane| Some(lane) != other_than) {
            Some(index) => Ok(state.idle.remove(index)),
            None => Lane::start(),
        }
    }

    fn release(&self, lane: &Lane) {
        let mut state = self.state();
        if !state.idle.contains(lane) {
            state.idle.push(lane.clone());
        }
    }

    /// The lane that has been under suspicion for at least `time`.
    fn suspect(&self, time: Duration) -> Option<Lane> {
        let state = self.state();
        state.suspect.as_ref().filter(|it| it.since.elapsed() >= time).map(|it| it.lane.clone())
    }

    /// Runs `link`, and again on another lane if its first one seems stuck.
    ///
    /// `probe` must be a link that takes the lock.
    pub(super) fn run<T: Send + 'static>(
        &'static self,
        link: impl Fn() -> Result<T> + Send + Sync + 'static,
        probe: impl Fn() + Send + Sync + 'static,
    ) -> Result<T> {
        let (link, probe): (_, Probe) = (Arc::new(link), Arc::new(probe));
        let mut lane = self.suspect(Duration::ZERO).map_or_else(|| self.idle_lane(None), Ok)?;
        loop {
            let (sender, results) = mpsc::channel();
            let (link, probe) = (link.clone(), probe.clone());
            lane.send(move |lane| match link() {
                Ok(value) => {
                    self.release(lane);
                    drop(sender.send(Ok(value)));
                }
                // Looked into even if the caller has moved on.
                Err(error) => {
                    drop(sender.send(Err(error)));
                    self.examine(lane, probe, sender);
                    self.release(lane);
                }
            });
            lane = loop {
                match results.recv_timeout(GRACE) {
                    Ok(Ok(value)) => return Ok(value),
                    Ok(Err(error)) => {
                        // The sender goes when the examination ends.
                        if matches!(results.recv_timeout(2 * GRACE), Err(RecvTimeoutError::Timeout))
                        {
                            exit_guard::arm();
                        }
                        return Err(error);
                    }
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(Error::new(ErrorKind::Crashed, "the linking thread ended"));
                    }
                    Err(RecvTimeoutError::Timeout) => match self.suspect(GRACE) {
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
    fn examine(&'static self, lane: &Lane, probe: Probe, token: impl Send + 'static) {
        let failure = self.count_failure();
        // This blocks if another lane holds the lock.
        probe();
        let is_known = self.suspect(GRACE).as_ref() == Some(lane);
        if !self.accuse(lane, failure) || is_known {
            return;
        }
        let Ok(witness) = self.idle_lane(Some(lane)) else { return };
        witness.send(move |witness| {
            while let Some(failure) = self.open_case(witness) {
                // This blocks if the suspect holds the lock.
                probe();
                self.acquit(failure);
            }
            self.release(witness);
            drop(token);
        });
    }

    fn count_failure(&self) -> u64 {
        let mut state = self.state();
        state.failures += 1;
        state.failures
    }

    /// Returns `false` if a later failure has already been looked into.
    fn accuse(&self, lane: &Lane, failure: u64) -> bool {
        let mut state = self.state();
        if failure < state.latest {
            return false;
        }
        state.latest = failure;
        if state.suspect.as_ref().is_none_or(|suspect| suspect.lane != *lane) {
            state.suspect = Some(Suspect { lane: lane.clone(), since: Instant::now() });
        }
        true
    }

    /// The failure under suspicion, unless it is the witness's own.
    fn open_case(&self, witness: &Lane) -> Option<u64> {
        let state = self.state();
        state.suspect.as_ref().filter(|suspect| suspect.lane != *witness).map(|_| state.latest)
    }

    fn acquit(&self, failure: u64) {
        let mut state = self.state();
        if state.latest == failure {
            state.suspect = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Condvar;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::thread::{self, ThreadId};

    use super::*;

    /// nvJitLink's lock: once it has leaked, only its holder gets past.
    #[derive(Default)]
    struct Leaky(Mutex<Option<ThreadId>>, Condvar);

    impl Leaky {
        fn pass(&self, leak: bool) {
            let us = thread::current().id();
            let mut holder =
                self.1.wait_while(lock(&self.0), |it| it.is_some_and(|it| it != us)).unwrap();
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

        // A harmless failure whose witness is slow makes the first caller move to this lane.
        has_started.recv().unwrap();
        let is_witness = AtomicBool::new(false);
        let slow_witness = move || {
            while is_witness.swap(true, Ordering::SeqCst) && lock(&library.0).is_none() {
                thread::sleep(Duration::from_millis(1));
            }
            library.pass(false);
        };
        lanes.run(failure, slow_witness).unwrap_err();
        assert_eq!(is_done.recv_timeout(Duration::from_secs(60)), Ok(failure()));
    }
}
