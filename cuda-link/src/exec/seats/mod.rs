//! The cores and memory that all of one user's processes share. A seat is the right to one core.
//!
//! There is no server. Each process writes its claims into one small file, and renews them twice a
//! second, so those of a killed process lapse.

mod ledger;
mod meeting;

use std::hash::{BuildHasher, RandomState};
use std::sync::{Condvar, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

pub(crate) use self::ledger::Want;
use self::ledger::{Claim, Ledger, Room};
use self::meeting::Meeting;
use super::machine::{self, Memory};
use super::{SHALLOW, budget, lock, settings, slot, spawn};

const RENEWAL: Duration = Duration::from_millis(500);

/// How often the first in the queue looks, on a machine with one core. With more, a core comes
/// free more often. Those behind it look less often.
const ONE_CORE_POLL: Duration = Duration::from_millis(80);
const SHORTEST_POLL: Duration = Duration::from_millis(5);
const LONGEST_POLL: Duration = Duration::from_millis(200);

/// Counts the seats that this process has given up, so that its own steps need not poll for those.
static FREED: (Mutex<u64>, Condvar) = (Mutex::new(0), Condvar::new());

/// What this process holds and waits for.
struct Process {
    meeting: Meeting,
    claims: Vec<Claim>,
    last_id: (u64, u64, u64),
    memory: Memory,
    cap_bytes: u64,
    /// What the running claims have from the jobserver. The first of them needs nothing.
    tokens: Vec<jobserver::Acquired>,
}

static JOBSERVER: OnceLock<jobserver::Client> = OnceLock::new();

/// From now on each seat but the first needs a token of make's or Cargo's jobserver, if there is one.
///
/// # Safety
///
/// This process must not have opened a descriptor with a number that `MAKEFLAGS`, `MFLAGS` or
/// `CARGO_MAKEFLAGS` names.
pub unsafe fn join_jobserver() {
    // SAFETY: the caller says that the descriptors, if they are open, were inherited.
    if let Ok(client) = unsafe { jobserver::Client::from_env_ext(true) }.client {
        borrow_from(client);
    }
}

pub(crate) fn borrow_from(jobserver: jobserver::Client) {
    JOBSERVER.get_or_init(|| jobserver);
}

/// The memory that was set aside for this process alone, if any was.
static APART: OnceLock<u64> = OnceLock::new();

/// Has this process keep to its own budget and `cap_bytes`. Call it before the first seat.
pub(crate) fn keep_apart(cap_bytes: u64) {
    APART.get_or_init(|| cap_bytes);
}

/// From now on each job of a link or a compile needs a seat too.
pub fn share_the_machine() {
    slot::borrow_from(Box::new(|_, memory_bytes| {
        let want = Want { memory_bytes, ..Want::default() };
        // The process has a queue of its own, which asks again.
        let seat = with(|process, ledger| {
            let claim = Claim { id: (0, 0, 0), want, ..Claim::default() };
            ledger.turn(&claim, process.room()).ok()?;
            process.borrow(1, 1).then(|| process.claim(want, true, false))
        });
        Some(Box::new(seat?))
    }));
}

fn milliseconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as u64)
}

/// Lets `act` change this process's claims, while no other process can change its own.
fn with<T>(act: impl FnOnce(&mut Process, &Ledger) -> T) -> T {
    static PROCESS: OnceLock<Mutex<Process>> = OnceLock::new();
    let mut process = lock(PROCESS.get_or_init(|| Mutex::new(Process::new())));
    let mut meeting = std::mem::take(&mut process.meeting);
    let answer = meeting.hold(|ledger| {
        let (name, now) = (process.last_id.1, milliseconds());
        ledger.refresh(name, &process.claims, now);
        let answer = act(&mut process, ledger);
        ledger.refresh(name, &process.claims, now);
        answer
    });
    process.meeting = meeting;
    answer
}

impl Process {
    fn new() -> Self {
        let _ = spawn(SHALLOW, || {
            loop {
                std::thread::sleep(RENEWAL);
                with(|_, _| ());
            }
        });
        Self {
            meeting: if APART.get().is_some() { Meeting::default() } else { Meeting::open() },
            claims: Vec::new(),
            // Containers that share the file have the same ids for their processes.
            last_id: (milliseconds(), RandomState::new().hash_one(()), 0),
            memory: Memory::of_this_process(),
            cap_bytes: settings::memory_bytes()
                .ok()
                .flatten()
                .or(APART.get().copied())
                .unwrap_or(u64::MAX),
            tokens: Vec::new(),
        }
    }

    fn room(&self) -> Room {
        let free_bytes = self.memory.free_bytes();
        Room { cores: budget::jobs(), cap_bytes: self.cap_bytes, free_bytes }
    }

    fn running(&self) -> usize {
        self.claims.iter().filter(|claim| claim.is_running).count()
    }

    /// Gets tokens for up to `most` more steps, and tells whether there are enough for `least`.
    fn borrow(&mut self, least: usize, most: usize) -> bool {
        let Some(jobserver) = JOBSERVER.get() else { return true };
        let lacking = (self.running() + most).saturating_sub(1 + self.tokens.len());
        self.tokens.extend((0..lacking).map_while(|_| jobserver.try_acquire().ok()?));
        let is_enough = self.allowance() >= least;
        if !is_enough {
            self.give_back();
        }
        is_enough
    }

    /// For how many more steps there are tokens.
    fn allowance(&self) -> usize {
        JOBSERVER.get().map_or(usize::MAX, |_| self.tokens.len() + 1 - self.running())
    }

    fn give_back(&mut self) {
        self.tokens.truncate(self.running().saturating_sub(1));
    }

    fn claim(&mut self, want: Want, is_running: bool, is_spare: bool) -> Seat {
        self.last_id.2 += 1;
        self.claims.push(Claim {
            id: self.last_id,
            want,
            is_running,
            is_spare,
            ..Claim::default()
        });
        Seat(self.last_id)
    }

    fn find(&mut self, seat: &Seat) -> Option<&mut Claim> {
        self.claims.iter_mut().find(|claim| claim.id == seat.0)
    }
}

/// The right to one core, until dropped.
pub(crate) struct Seat((u64, u64, u64));

impl Seat {
    /// Waits its turn, unless it is no longer wanted before then.
    pub(crate) fn wait(want: Want, is_unwanted: &dyn Fn() -> bool) -> Option<Self> {
        let seat = with(|process, _| process.claim(want, false, false));
        let poll = (ONE_CORE_POLL / budget::jobs().clamp(1, 64) as u32).max(SHORTEST_POLL);
        while !is_unwanted() {
            let freed = *lock(&FREED.0);

            let turn = with(|process, ledger| {
                let (room, needs_token) = (process.room(), process.allowance() == 0);
                let claim = process.find(&seat).ok_or(0_usize)?;
                claim.needs_token = needs_token;
                ledger.turn(claim, room)?;
                process.borrow(1, 1).then_some(()).ok_or(1_usize)?;
                process.find(&seat).map(|claim| claim.is_running = true).ok_or(0_usize)
            });
            let Err(before) = turn else { return Some(seat) };
            let pause = poll.saturating_mul(1 + before as u32).min(LONGEST_POLL);
            drop(FREED.1.wait_timeout_while(lock(&FREED.0), pause, |now| *now == freed));
        }
        None
    }

    /// Takes up to `most` cores that would be idle, or none if there are fewer than `least`.
    pub(crate) fn spare(want: Want, least: usize, most: usize) -> Vec<Self> {
        // A user who names a count of cores has set them aside for us.
        let is_set_aside = matches!(settings::jobs(), Ok(Some(_))) || APART.get().is_some();
        with(|process, ledger| {
            let mut count = ledger.idle(want, process.room()).min(most);
            if count >= least && !is_set_aside {
                count = count.min(machine::idle_cores().unwrap_or(count));
            }
            if count < least || !process.borrow(least, count) {
                return Vec::new();
            }
            let count = count.min(process.allowance());
            Vec::from_iter((0..count).map(|_| process.claim(want, true, true)))
        })
    }

    /// Notes the memory that the seat's step now has, and tells whether it must stop to free that.
    pub(crate) fn must_yield(&self, used_bytes: u64) -> bool {
        with(|process, ledger| {
            let room = process.room();
            process.find(self).is_some_and(|claim| {
                claim.used_bytes = used_bytes;
                ledger.must_yield(claim, room)
            })
        })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        with(|process, _| {
            process.claims.retain(|claim| claim.id != self.0);
            process.give_back();
        });
        *lock(&FREED.0) += 1;
        FREED.1.notify_all();
    }
}
