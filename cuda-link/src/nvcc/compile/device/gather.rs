//! Getting each group of kernels from the cache or from a share, and merging them.
//!
//! Only compiled code shows which kernels are tied to each other. So the groups are made again
//! whenever an entry or a share tells of a new tie, and what is then missing is compiled.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::causes;
use super::copies::{Roll, Share, outline};
use super::kept::{Found, Shelf};
use super::keys::{Keyed, Keys};
use super::leads::Lead;
use super::listing::Survey;
use super::runs::Runs;
use super::source::Source;
use crate::cache::Key;
use crate::exec::seats::Seat;
use crate::exec::{lock, note};
use crate::format::cpp::Ties;
use crate::format::{Mergeable, Part, merge};
use crate::nvcc::halt::{Halt, Outcome, plain};
use crate::nvcc::process::Log;
use crate::nvcc::session::Work;

/// The first compiles what the listing asks for, the second what its ties add, and one may be lost.
const MOST_ROUNDS: usize = 3;

/// Gives the seats for some missing kernels, by the count of their groups and whether they are all.
pub(super) type Seating<'a> = &'a dyn Fn(usize, bool) -> Outcome<Vec<Seat>>;

pub(super) struct Gathering<'a> {
    runs: &'a Runs<'a>,
    survey: &'a Survey,
    shelf: Shelf<'a>,
    shares: Vec<Share>,
    ties: Ties,
    found: HashMap<Key, Option<Found>>,
}

#[derive(Clone, Copy)]
enum Origin {
    Cache,
    Share(usize),
}

/// `shares` are those that have been compiled so far.
pub(super) fn gather(
    (runs, source): (&Runs, &Source),
    survey: &Survey,
    (mut roll, shares): (Option<Roll>, Vec<Share>),
    seating: Seating,
) -> Outcome<Work> {
    let listing = &survey.listing;
    let Some(keys) = Keys::new(source, listing, shares.first().map(|share| &share.ptx)) else {
        return plain("its kernels' directives are not known");
    };
    let (shelf, (ties, found)) = (Shelf { source, listing, keys }, Default::default());
    let mut this = Gathering { runs, survey, shelf, shares: Vec::new(), ties, found };
    this.add(shares)?;
    let mut rounds = 0..MOST_ROUNDS;
    loop {
        let groups = this.groups();
        let missing = Vec::from_iter(groups.iter().filter(|keyed| this.origin(keyed).is_none()));
        if missing.is_empty() {
            return this.finish(&groups);
        }
        let count: usize = missing.iter().map(|keyed| keyed.group.kernels.len()).sum();
        let seats = seating(missing.len(), count == listing.code.kernels().count())?;
        let Some(roll) = &roll else {
            let (called, share) = Roll::call(runs, source, Vec::new(), seats.first(), &|| false)?;
            roll = Some(called);
            this.add(vec![share])?;
            continue;
        };
        if rounds.next().is_none() {
            return plain("memory was short, or its kernels kept turning out to share functions");
        }
        let kernels = missing.iter().map(|keyed| &keyed.group.kernels[..]);
        let shares = roll.deal(kernels, runs.forced_shares.unwrap_or(seats.len()));
        note!("compiling", kernels = count, shares = shares.len());
        match roll.compile((runs, source), &shares, seats, &|| false) {
            Err(Halt::Stopped) if !runs.is_unwanted() => {}
            shares => this.add(shares?)?,
        }
    }
}

impl Gathering<'_> {
    fn add(&mut self, shares: Vec<Share>) -> Outcome<()> {
        for share in shares {
            if says_more(&share.ran.log, &self.survey.run.ran.log) {
                return plain("the optimiser has something to say");
            }
            let listing = self.shelf.listing;
            self.ties.extend(share.ties(&listing.check(&share.ptx)?, &listing.code));
            self.shares.push(share);
        }
        Ok(())
    }

    /// The groups, once the cache has told of all the ties that it knows.
    fn groups(&mut self) -> Vec<Keyed> {
        let code = &self.shelf.listing.code;
        let mut groups = code.groups(&self.ties);
        loop {
            let keyed =
                Vec::from_iter(groups.iter().map(|group| self.shelf.keys.of(group.clone())));
            let new = keyed
                .iter()
                .flat_map(|keyed| keyed.key)
                .filter(|key| !self.found.contains_key(key));
            self.shelf.source.unit.session.visit.fetch(new);
            let known = self.ties.len();
            for (keyed, key) in keyed.iter().filter_map(|keyed| Some((keyed, keyed.key?))) {
                let found = self.found.entry(key).or_insert_with(|| self.shelf.find(keyed));
                self.ties.extend(found.iter().flat_map(|found| found.ties.iter().cloned()));
            }
            let again =
                if self.ties.len() > known { code.groups(&self.ties) } else { return keyed };
            if std::mem::replace(&mut groups, again) == groups {
                return keyed;
            }
        }
    }

    fn found(&self, keyed: &Keyed) -> Option<&Found> {
        self.found.get(&keyed.key?)?.as_ref().filter(|found| found.ptx.is_some())
    }

    fn origin(&self, keyed: &Keyed) -> Option<Origin> {
        let has_all =
            |share: &Share| keyed.group.kernels.iter().all(|name| share.kernels.contains(name));
        let cached = self.found(keyed).map(|_| Origin::Cache);
        cached.or_else(|| self.shares.iter().rposition(has_all).map(Origin::Share))
    }

    fn finish(&self, groups: &[Keyed]) -> Outcome<Work> {
        let Shelf { source, listing, .. } = self.shelf;
        let cached = Vec::from_iter(groups.iter().filter_map(|keyed| self.found(keyed)));
        let fresh = groups.iter().filter_map(|keyed| match self.origin(keyed)? {
            Origin::Share(share) => Some((keyed, share)),
            Origin::Cache => None,
        });
        let fresh = Vec::from_iter(fresh);
        let modules = self.shares.iter().map(|share| listing.check(&share.ptx));
        let modules: Vec<Mergeable> = modules.collect::<Outcome<_>>()?;
        let ptx = self.merged(&cached, &fresh, &modules)?;
        self.runs.is_decided.store(true, SeqCst);
        let work = self.runs.adopt(&self.survey.run, &ptx)?;

        let (reading, mut cpu_time) = (self.survey.run.ran.cpu_time, Duration::ZERO);
        for &(keyed, number) in &fresh {
            let (share, kernels) = (&self.shares[number], &keyed.group.kernels);
            let part = share.bytes(|name| kernels.contains(name)) as f64
                / share.bytes(|name| share.kernels.contains(name)).max(1) as f64;
            let own = share.ran.cpu_time.saturating_sub(reading).mul_f64(part.min(1.0))
                + reading.mul_f64(kernels.len() as f64 / work.kernels.max(1) as f64);
            self.shelf.keep(keyed, &modules[number], &self.ties, own);
            cpu_time += own;
        }
        if !fresh.is_empty() {
            self.shelf.keep_ties(groups, &self.ties);
        }
        Lead::leave(source, Some(listing.module_id.clone()));
        let compiled = Vec::from_iter(fresh.iter().map(|(keyed, _)| *keyed));
        let compiled = causes::tell_by_kernel(source, listing, &compiled, &ptx);
        note!("merged", compiled = compiled, reused = work.kernels - compiled);
        let saved: Duration = cached.iter().map(|found| found.cpu_time).sum();
        let mut tally = lock(&source.unit.session.tally);
        tally.reused += work.kernels - compiled;
        tally.saved += saved.saturating_sub(reading);
        Ok(Work { cpu_time: cpu_time + saved, ..work })
    }

    fn merged(
        &self,
        cached: &[&Found],
        fresh: &[(&Keyed, usize)],
        modules: &[Mergeable],
    ) -> Outcome<Vec<u8>> {
        let code = &self.shelf.listing.code;
        let outlines = cached.iter().map(|found| outline(found.ptx.clone().unwrap_or_default()));
        let outlines: Vec<_> = outlines.collect::<Outcome<_>>()?;
        let cached: Vec<_> =
            outlines.iter().map(Mergeable::of).collect::<Result<_, _>>().map_err(Halt::Plain)?;
        let mut names = vec![HashSet::new(); modules.len()];
        fresh.iter().for_each(|(keyed, share)| names[*share].extend(self.shelf.names(keyed)));
        let is_wanted = Vec::from_iter(names.iter().map(|names| |name: &str| names.contains(name)));
        let shares =
            modules.iter().zip(&is_wanted).map(|(module, is_wanted)| (module, is_wanted as _));
        let parts: Vec<Part> =
            cached.iter().map(|module| (module, &(|_: &str| true) as _)).chain(shares).collect();
        for (keyed, share) in fresh {
            let roots = keyed.group.roots.iter().map(|&root| &code.entities[root]);
            if let Some(lacking) =
                roots.filter(|root| root.is_kept).find(|root| !modules[*share].defines(&root.name))
            {
                return plain(format!("only another kernel's body instantiates {}", lacking.name));
            }
        }
        merge(&parts, &|name| code.position(name)).map_err(Halt::Plain)
    }
}

/// Whether a share's log starts a message that the survey's lacks.
fn says_more(share: &Log, survey: &Log) -> bool {
    // In C++14 our own guards draw a warning, whose number differs between releases.
    let is_ours = |line: &String| {
        line.ends_with("constexpr if statements are a C++17 feature")
            || line.starts_with("Remark: ")
    };
    !share.first_lines().difference(&survey.first_lines()).all(is_ours)
}
