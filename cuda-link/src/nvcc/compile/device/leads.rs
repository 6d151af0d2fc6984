//! Knowing whether the cache may have some of a file's kernels, before the front end has run.
//!
//! Finding the keys takes a run of the front end, which a cold build must not pay for. So each
//! compile leaves a lead under several things that an edited or moved file may still have. A wrong
//! lead only costs time.

use serde::{Deserialize, Serialize};

use super::source::Source;
use crate::cache::{Key, Stored};
use crate::format::short_hash;

/// How many of the source's own kernels lead to it.
const SAMPLES: usize = 3;

/// A guess runs on one core, so it is made only for a few kernels.
const MOST_GUESSED: usize = 3;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Lead {
    /// The source's path, and the module id that it had there. It is absent if no kernel was kept.
    origin: Option<(String, String)>,
    /// What stands for each kernel's definition.
    bodies: Vec<u64>,
}

impl Stored for Lead {}

/// The most telling comes first.
fn keys(source: &Source) -> Vec<Key> {
    let (common, path) = (source.common(), source.unit.path());
    let own = source.sketches.iter().filter(|body| !body.is_in_header);
    let mut samples = Vec::from_iter(own.map(|body| body.digest));
    samples.sort_unstable();
    let name = path.rsplit('/').next().unwrap_or_default();
    let traits =
        [path.as_bytes(), name.as_bytes(), &source.text.own_lines().concat()].map(short_hash);
    let traits = traits.into_iter().chain(samples.into_iter().take(SAMPLES));
    traits.filter_map(|mark| source.unit.key(&("lead", common, mark))).collect()
}

impl Lead {
    pub(super) fn find(source: &Source) -> Option<Self> {
        let (keys, visit) = (keys(source), &source.unit.session.visit);
        let here = keys.iter().position(|&key| visit.has_here(key)).unwrap_or(keys.len());
        visit.fetch(keys[..here].iter().copied());
        let found = keys.into_iter().find_map(|key| visit.find::<Self>(key));
        found.filter(|lead| lead.origin.is_some())
    }

    /// Without a module id, it tells the next compile of this path not to look for kernels.
    pub(super) fn leave(source: &Source, module_id: Option<String>) {
        let count = if module_id.is_some() { usize::MAX } else { 1 };
        let bodies = source.sketches.iter().map(|body| body.digest).collect();
        let lead = Self { origin: module_id.map(|id| (source.unit.path(), id)), bodies };
        for key in keys(source).into_iter().take(count) {
            source.unit.session.visit.keep(key, lead.clone());
        }
    }

    /// The module id that the source most likely has.
    pub(super) fn module_id(&self, source: &Source) -> Option<&str> {
        let (path, id) = self.origin.as_ref()?;
        (*path == source.unit.path()).then_some(id)
    }

    /// The numbers of the bodies that were edited or added, if they are few and no templates.
    pub(super) fn guess(&self, source: &Source) -> Vec<usize> {
        let bodies = source.sketches.iter().enumerate();
        let new =
            bodies.filter(|(_, body)| !body.is_template && !self.bodies.contains(&body.digest));
        Some(Vec::from_iter(new.map(|(number, _)| number)))
            .filter(|new| new.len() <= MOST_GUESSED)
            .unwrap_or_default()
    }
}
