//! The cache's entries for groups of kernels.

use std::collections::HashSet;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::keys::{Keyed, Keys};
use super::listing::Listing;
use super::source::Source;
use crate::bulk;
use crate::cache::Stored;
use crate::format::cpp::Ties;
use crate::format::{Mergeable, merge};

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    ties: Vec<(String, String)>,
    /// A module with only the group, packed. There is none if its ties joined it to another.
    ptx: Option<Bytes>,
    cpu_time: Duration,
}

impl Stored for Entry {}

/// What the cache has of a group.
pub(super) struct Found {
    pub(super) ties: Ties,
    pub(super) ptx: Option<Vec<u8>>,
    pub(super) cpu_time: Duration,
}

pub(super) struct Shelf<'a> {
    pub(super) source: &'a Source<'a>,
    pub(super) listing: &'a Listing,
    pub(super) keys: Keys<'a>,
}

impl Shelf<'_> {
    pub(super) fn find(&self, keyed: &Keyed) -> Option<Found> {
        let Entry { ties, ptx, cpu_time } = self.source.unit.session.visit.find(keyed.key?)?;
        let restore = |text: &[u8]| self.listing.in_names.restore(text).into_owned();
        let name = |name: &str| String::from_utf8_lossy(&restore(name.as_bytes())).into_owned();
        let ptx = match ptx {
            Some(packed) => Some(bulk::unpack(&packed)?),
            None => None,
        };
        let ties = ties.iter().map(|(tie, kernel)| (name(tie), name(kernel))).collect();
        Some(Found { ties, ptx: ptx.as_deref().map(restore), cpu_time })
    }

    /// The names of all that a group reaches.
    pub(super) fn names(&self, keyed: &Keyed) -> HashSet<&str> {
        let entities = keyed.reach.iter().map(|&entity| &self.listing.code.entities[entity]);
        entities.filter(|entity| entity.is_defined).map(|entity| entity.name.as_str()).collect()
    }

    /// Keeps a group that `module` has compiled.
    pub(super) fn keep(&self, keyed: &Keyed, module: &Mergeable, ties: &Ties, cpu_time: Duration) {
        let names = self.names(keyed);
        let ptx = merge(&[(module, &|name| names.contains(name))], &|_| None).ok().filter(|ptx| {
            // No release is known to name anything after a local variable, and so after its line.
            let names_a_line = bulk::find(ptx, b"__cuda_local_var_").is_some();
            !names_a_line && self.keys.has_lines_of(keyed, ptx)
        });
        let packed = ptx.and_then(|ptx| bulk::pack(&self.listing.in_names.remove(&ptx)));
        self.write(keyed, ties, packed.map(Bytes::from), cpu_time);
    }

    /// Keeps the ties of each group that they joined to another, so that the way to it is known.
    pub(super) fn keep_ties(&self, joined: &[Keyed], ties: &Ties) {
        let apart =
            if ties.is_empty() { Vec::new() } else { self.listing.code.groups(&Ties::new()) };
        for group in
            apart.into_iter().filter(|group| joined.iter().all(|keyed| keyed.group != *group))
        {
            self.write(&self.keys.of(group), ties, None, Duration::ZERO);
        }
    }

    fn write(&self, keyed: &Keyed, ties: &Ties, ptx: Option<Bytes>, cpu_time: Duration) {
        let Some(key) = keyed.key.filter(|_| self.source.unit.may_keep()) else { return };
        let names = if ties.is_empty() { HashSet::new() } else { self.names(keyed) };
        let name = |name: &str| {
            String::from_utf8_lossy(&self.listing.in_names.remove(name.as_bytes())).into_owned()
        };
        let own = ties.iter().filter(|(_, user)| names.contains(user.as_str()));
        let ties = own.map(|(tie, user)| (name(tie), name(user))).collect();
        self.source.unit.session.visit.keep(key, Entry { ties, ptx, cpu_time });
    }
}
