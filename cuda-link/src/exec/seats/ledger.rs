//! Who runs and who waits, and the rules that decide it.

use serde::{Deserialize, Serialize};

/// A process that has been silent for this many milliseconds was killed or is suspended.
const SILENCE: u64 = 2_000;

/// What a step is expected to need.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Want {
    pub(crate) memory_bytes: u64,
    /// Steps of one kind are taken to need as much as any of them has. 0 is no kind.
    pub(crate) kind: u32,
    /// Whether it can't be stopped and run again.
    pub(crate) is_pinned: bool,
}

/// One core, held or waited for.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Claim {
    /// When its process started, its process, and its number there. The lowest goes first.
    pub(super) id: (u64, u64, u64),
    pub(super) want: Want,
    pub(super) used_bytes: u64,
    pub(super) is_running: bool,
    /// It took an idle core, for work that the build can do without.
    pub(super) is_spare: bool,
    /// It waits for a token of a jobserver too, so it must hold no other claim up.
    pub(super) needs_token: bool,
    /// When its process last gave a sign of life, in milliseconds.
    pub(super) seen: u64,
}

/// What there is to share, as one process sees it.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) cores: usize,
    /// The most that all claims may have.
    pub(super) cap_bytes: u64,
    /// What is free now, beyond a margin.
    pub(super) free_bytes: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Ledger(pub(super) Vec<Claim>);

impl Ledger {
    /// Drops the claims of silent processes, and puts `own` in place of those of `process`.
    pub(super) fn refresh(&mut self, process: u64, own: &[Claim], now: u64) {
        self.0.retain(|claim| claim.id.1 != process && now.abs_diff(claim.seen) < SILENCE);
        self.0.extend(own.iter().map(|&claim| Claim { seen: now, ..claim }));
    }

    fn running(&self) -> impl Iterator<Item = &Claim> + Clone {
        self.0.iter().filter(|claim| claim.is_running)
    }

    fn expected_bytes(&self, want: Want) -> u64 {
        let alike = self.running().filter(|claim| want.kind != 0 && claim.want.kind == want.kind);
        alike.map(|claim| claim.used_bytes).fold(want.memory_bytes, u64::max)
    }

    /// What is left once every running step has grown to its expected size.
    fn unclaimed_bytes(&self, room: Room) -> u64 {
        let (mut below_cap, mut free) = (room.cap_bytes, room.free_bytes);
        for claim in self.running() {
            let bytes = self.expected_bytes(claim.want).max(claim.used_bytes);
            below_cap = below_cap.saturating_sub(bytes);
            free = free.saturating_sub(bytes - claim.used_bytes);
        }
        below_cap.min(free)
    }

    /// Whether the claim may run, or else how many wait before it. One that memory can't hold yet
    /// holds no other up, and runs once nothing else does.
    pub(super) fn turn(&self, claim: &Claim, room: Room) -> Result<(), usize> {
        let (running, unclaimed) = (self.running().count(), self.unclaimed_bytes(room));
        let fits = |claim: &Claim| running == 0 || self.expected_bytes(claim.want) <= unclaimed;
        let is_before = |other: &&Claim| {
            !other.is_running && !other.needs_token && other.id < claim.id && fits(other)
        };
        let before = self.0.iter().filter(is_before).count();
        if fits(claim) && running + before < room.cores { Ok(()) } else { Err(before) }
    }

    /// How many steps like this could start, with every claim that waits still getting its core.
    pub(super) fn idle(&self, want: Want, room: Room) -> usize {
        let by_memory = self.unclaimed_bytes(room).checked_div(self.expected_bytes(want));
        let by_memory = by_memory.and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX);
        room.cores.saturating_sub(self.0.len()).min(by_memory)
    }

    /// Whether memory is short, and this is the step to stop: spare work first, then the youngest.
    pub(super) fn must_yield(&self, claim: &Claim, room: Room) -> bool {
        let users = self.running().filter(|claim| claim.used_bytes > 0);
        let used: u64 = users.clone().map(|claim| claim.used_bytes).sum();
        let last = users
            .clone()
            .filter(|claim| !claim.want.is_pinned)
            .max_by_key(|claim| (claim.is_spare, claim.id));
        (used > room.cap_bytes || room.free_bytes == 0)
            && users.count() > 1
            && last.is_some_and(|last| last.id == claim.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOM: Room = Room { cores: 3, cap_bytes: 100, free_bytes: u64::MAX };

    fn waiting(process: u64, memory_bytes: u64) -> Claim {
        Claim {
            id: (process, process, 0),
            want: Want { memory_bytes, ..Want::default() },
            ..Claim::default()
        }
    }

    fn running(process: u64, memory_bytes: u64, used_bytes: u64) -> Claim {
        Claim { is_running: true, used_bytes, ..waiting(process, memory_bytes) }
    }

    #[test]
    fn the_oldest_that_memory_can_hold_gets_the_core() {
        let queue = [waiting(3, 60), waiting(4, 10), waiting(5, 10)];
        let ledger = Ledger([&[running(1, 40, 5), running(2, 10, 20)][..], &queue].concat());
        assert_eq!(queue.map(|claim| ledger.turn(&claim, ROOM)), [Err(0), Ok(()), Err(1)]);
        assert_eq!(Ledger::default().turn(&waiting(1, u64::MAX), ROOM), Ok(()));
    }

    #[test]
    fn memory_that_others_hold_and_what_a_like_step_took_both_count() {
        let alike = |claim: Claim| Claim { want: Want { kind: 7, ..claim.want }, ..claim };
        let ledger = Ledger(vec![alike(running(1, 10, 60))]);
        assert_eq!(ledger.turn(&waiting(2, 10), ROOM), Ok(()));
        assert_eq!(ledger.turn(&alike(waiting(2, 10)), ROOM), Err(0));
        assert_eq!(ledger.turn(&waiting(2, 10), Room { free_bytes: 9, ..ROOM }), Err(0));
        assert_eq!([0, 15, 30].map(|bytes| ledger.idle(waiting(2, bytes).want, ROOM)), [2, 2, 1]);
    }

    #[test]
    fn spare_work_yields_first_then_the_youngest_and_never_the_last() {
        let spare = Claim { is_spare: true, ..running(1, 0, 60) };
        let mut ledger = Ledger(vec![running(2, 0, 200), running(3, 0, 60), spare]);
        for expected in [vec![1], vec![3], vec![]] {
            let yielding = ledger.0.iter().filter(|claim| ledger.must_yield(claim, ROOM));
            assert_eq!(Vec::from_iter(yielding.map(|claim| claim.id.1)), expected);
            ledger.0.pop();
        }
    }

    #[test]
    fn a_step_that_can_not_stop_leaves_it_to_an_older_one() {
        let young = running(2, 0, 60);
        let ledger = Ledger(vec![
            running(1, 0, 60),
            Claim { want: Want { is_pinned: true, ..young.want }, ..young },
        ]);
        assert!(ledger.must_yield(&ledger.0[0], ROOM) && !ledger.must_yield(&ledger.0[1], ROOM));
    }

    #[test]
    fn a_silent_process_loses_its_claims() {
        let mut ledger = Ledger(vec![running(1, 0, 0), Claim { seen: 9, ..running(2, 0, 0) }]);
        ledger.refresh(3, &[waiting(3, 0)], SILENCE);
        assert_eq!(Vec::from_iter(ledger.0.iter().map(|claim| claim.id.1)), [2, 3]);
    }
}
