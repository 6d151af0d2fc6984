//! Finding a kernel's group by its name, or else the names that were likely meant.

use std::collections::HashMap;

use crate::exec::cores;
use crate::format::demangle;
use crate::link::select::spell;
use crate::tools::nvrtc::SourceFacts;
use crate::{Error, Result};

const MOST_SUGGESTIONS: usize = 5;

/// Comparing names takes time by the product of their lengths.
const LONGEST_COMPARED: usize = 256;

pub(super) struct Names {
    pub(super) groups: Vec<Vec<String>>,
    pub(super) facts: SourceFacts,
    places: HashMap<String, usize>,
}

impl Names {
    /// Where several static kernels have one name, the first keeps it.
    pub(super) fn new(all: Vec<Vec<String>>, facts: SourceFacts) -> Self {
        let (mut groups, mut places) = (Vec::new(), HashMap::new());
        for mut group in all {
            group.retain(|name| {
                !places.contains_key(name) && places.insert(name.clone(), groups.len()).is_none()
            });
            groups.extend((!group.is_empty()).then_some(group));
        }
        Self { groups, facts, places }
    }

    /// The place of its group, if a kernel has exactly this name.
    pub(super) fn group_of(&self, kernel: &str) -> Option<usize> {
        self.places.get(kernel).copied()
    }

    pub(super) fn find(&self, name: &str) -> Result<usize> {
        self.group_of(self.facts.real_name(name).unwrap_or(name)).ok_or_else(|| {
            let error = Error::invalid(format!("no kernel is called {name:?}"));
            match &self.nearest(name)[..] {
                [] => error.with_fix("the inputs have no kernel"),
                nearest => error.with_fix(format!("the nearest names are {}", nearest.join(", "))),
            }
        })
    }

    /// A name that holds `wanted` comes first, so that a C++ name finds its mangled ones.
    fn nearest(&self, wanted: &str) -> Vec<String> {
        let start = |name: &str| String::from_iter(name.chars().take(LONGEST_COMPARED));
        let likeness = |name: &&String| {
            let readable = demangle(name);
            let function = readable.split('(').next().unwrap_or_default();
            let distance = strsim::levenshtein(&start(wanted), &start(function))
                .min(strsim::levenshtein(&start(wanted), &start(name)));
            LONGEST_COMPARED * (1 + usize::from(readable.contains(wanted))) - distance
        };
        let names = Vec::from_iter(self.groups.iter().flatten());
        let best = cores::largest_first(names.iter().map(likeness));
        best.into_iter().take(MOST_SUGGESTIONS).map(|index| spell(names[index])).collect()
    }
}
