//! Compiling some of a file's kernels, in copies of it where the others have no body.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::runs::{self, Purpose, Runs};
use super::source::Source;
use crate::Input;
use crate::exec::seats::Seat;
use crate::format::cpp::{DeviceCode, KernelId, Ties};
use crate::format::{ItemKind, Mergeable, Outline};
use crate::nvcc::halt::{Outcome, plain};
use crate::nvcc::process::Ran;
use crate::nvcc::threads::all_at_once;

/// Each share reads the whole file, so more would only cost memory.
pub(super) const MOST_SHARES: usize = 32;

/// The PTX of a run, in which some of the kernels have their bodies.
pub(super) struct Share {
    pub(super) ptx: Outline,
    pub(super) kernels: HashSet<String>,
    pub(super) ran: Ran,
}

/// What a roll call tells: how a copy picks each kernel.
pub(super) struct Roll {
    /// The kernels, in the order of the source, but for those of the `working` bodies.
    pub(super) ids: Vec<(String, KernelId)>,
    /// The numbers of the bodies that the roll call compiled.
    working: Vec<usize>,
}

pub(super) fn outline(ptx: Vec<u8>) -> Outcome<Outline> {
    Outline::read(&Input::new("", ptx), 1).map_or_else(|| plain("its PTX is not understood"), Ok)
}

impl Share {
    /// `is_own` tells the kernels that have their bodies.
    pub(super) fn new(ptx: Vec<u8>, ran: &Ran, is_own: impl Fn(&str) -> bool) -> Outcome<Self> {
        let ptx = outline(ptx)?;
        let kernels = ptx.items.iter().filter(|item| item.is_kernel() && is_own(item.name()));
        Ok(Self {
            kernels: kernels.map(|item| item.name().into()).collect(),
            ptx,
            ran: ran.clone(),
        })
    }

    /// What its code shows to be treated by all its users, each with a user.
    pub(super) fn ties(&self, module: &Mergeable, code: &DeviceCode) -> Ties {
        let (items, mut ties) = (&self.ptx.items, Ties::new());
        let is_own =
            |&place: &usize| items[place].is_kernel() && self.kernels.contains(items[place].name());
        for root in (0..items.len()).filter(is_own).chain(module.kept().iter().copied()) {
            // Assembly can name a variable that the listing does not show it to use.
            let reach =
                LazyCell::new(|| code.reach(&Vec::from_iter(code.find(items[root].name()))));
            let is_unlisted = |name: &str| {
                code.find(name)
                    .is_some_and(|used| code.entities[used].is_defined && !reach.contains(&used))
            };
            let (mut seen, mut pending) = (HashSet::from([root]), vec![root]);
            while let Some(item) = pending.pop().map(|place| &items[place]) {
                pending.extend(item.content.uses.iter().filter(|&&used| seen.insert(used)));
                let is_tie = match item.kind {
                    _ if item.is_definition && is_unlisted(item.name()) => true,
                    // Its one argument is never known, since the sine of a constant is worked out.
                    ItemKind::Function if item.name() == "__internal_trig_reduction_slowpathd" => {
                        false
                    }
                    ItemKind::Function => item.is_definition,
                    // Only the maths library's own code uses its tables.
                    _ if item.name().starts_with("__cudart_") => false,
                    ItemKind::Global | ItemKind::Constant | ItemKind::Literal => {
                        code.may_be_raised(item.name(), self.ptx.alignment(item))
                    }
                    _ => false,
                };
                // A string's number differs from one run to the next.
                let name = item.literal_stem().unwrap_or(item.name());
                ties.extend(is_tie.then(|| (name.into(), items[root].name().into())));
            }
        }
        ties
    }

    /// The size of some kernels' PTX.
    pub(super) fn bytes(&self, is_wanted: impl Fn(&String) -> bool) -> usize {
        let kernels =
            self.ptx.items.iter().filter(|item| item.is_kernel() && is_wanted(&item.names[0]));
        kernels.map(|kernel| self.ptx.text_of(kernel).len()).sum()
    }
}

impl Roll {
    /// The `working` bodies are compiled meanwhile.
    pub(super) fn call(
        runs: &Runs,
        source: &Source,
        working: Vec<usize>,
        seat: Option<&Seat>,
        is_spoilt: &dyn Fn() -> bool,
    ) -> Outcome<(Self, Share)> {
        let copy = source.bodies.roll_call(&working);
        let run = runs.run(Purpose::Copy(&copy), seat, is_spoilt)?.succeeded()?;
        let ptx = run.read(runs::PTX)?;
        let ids = source.bodies.ids(&ptx);
        // A kernel whose body we missed has done its work too.
        let announced: HashSet<&str> = ids.iter().map(|(name, _)| name.as_str()).collect();
        let share = Share::new(ptx, &run.ran, |name| !announced.contains(name))?;
        Ok((Self { ids, working }, share))
    }

    /// Deals back and forth, since the instances of a template often grow from the first to the last.
    pub(super) fn deal<'g>(
        &self,
        groups: impl Iterator<Item = &'g [String]>,
        most: usize,
    ) -> Vec<HashSet<String>> {
        let ids: HashMap<&String, KernelId> =
            self.ids.iter().map(|(name, id)| (name, *id)).collect();
        let most = most.clamp(1, MOST_SHARES);
        let (mut shares, mut holders) = (vec![HashSet::new(); most], HashMap::new());
        let mut turns = (0..most).chain((0..most).rev()).cycle();
        for group in groups {
            // A share that has one kernel of an id compiles all of them anyway.
            let own = || group.iter().map(|name| ids.get(name));
            let holder = own().find_map(|id| holders.get(&id).copied());
            let Some(share) = holder.or_else(|| turns.next()) else { break };
            holders.extend(own().map(|id| (id, share)));
            shares[share].extend(group.iter().cloned());
        }
        shares.retain(|share| !share.is_empty());
        shares
    }

    /// Stops all shares if one must stop. Those that get no seat wait for one.
    pub(super) fn compile(
        &self,
        (runs, source): (&Runs, &Source),
        shares: &[HashSet<String>],
        seats: Vec<Seat>,
        is_spoilt: &(dyn Fn() -> bool + Sync),
    ) -> Outcome<Vec<Share>> {
        let has_failed = AtomicBool::new(false);
        let all = Vec::from_iter(self.ids.iter().map(|(_, id)| *id));
        let compile = |share: &HashSet<String>, seat: Option<Seat>| {
            let ids = self.ids.iter().filter(|(name, _)| share.contains(name)).map(|(_, id)| *id);
            let ids = Vec::from_iter(ids);
            let working = if ids.len() < share.len() { &self.working[..] } else { &[] };
            let copy = source.bodies.share(&ids, &all, working);
            let run = runs.run(Purpose::Copy(&copy), seat.as_ref(), &|| {
                has_failed.load(SeqCst) || is_spoilt()
            });
            drop(seat);
            let run = run?.succeeded()?;
            Share::new(run.read(runs::PTX)?, &run.ran, |name| share.contains(name))
        };
        let mut seats = seats.into_iter();
        let work = Vec::from_iter(shares.iter().map(|share| (share, seats.next())));
        drop(seats);
        all_at_once(work, |(share, seat)| {
            compile(share, seat).inspect_err(|_| has_failed.store(true, SeqCst))
        })
    }
}
