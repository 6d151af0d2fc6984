//! Telling which kernels were compiled, and what changed for each. It decides nothing.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::keys::Keyed;
use super::listing::Listing;
use super::source::Source;
use crate::bulk;
use crate::cache::{Key, Stored};
use crate::exec::lock;
use crate::format::cpp::Entity;
use crate::format::short_hash;
use crate::nvcc::compile::costs::readable;
use crate::nvcc::compile::unit::{CompiledKernel, Unit};
use crate::nvcc::identity::digest;
use crate::nvcc::plan::{Step, Words};

/// The names and the texts of a file's functions, variables and types, as short hashes.
#[derive(Clone, Serialize, Deserialize)]
struct Seen {
    names: HashSet<u64>,
    texts: HashSet<u64>,
}

impl Stored for Seen {}

fn target(step: &Step) -> &str {
    step.words.value("-arch").unwrap_or_default()
}

/// Adds each kernel of `ptx` for which `cause` gives anything. Gives their count.
fn tell(
    step: &Step,
    unit: &Unit,
    ptx: &[u8],
    cause: &mut dyn FnMut(&str) -> Option<Option<String>>,
) -> u64 {
    const ENTRY: &[u8] = b".entry ";
    let starts = Vec::from_iter(bulk::find_iter(ptx, ENTRY).chain([ptx.len()]));
    let kernels = starts.windows(2).filter_map(|pair| {
        let text = &ptx[pair[0] + ENTRY.len()..pair[1]];
        let name = str::from_utf8(&text[..memchr::memchr2(b'(', b'\n', text)?]).ok()?;
        Some(CompiledKernel {
            name: name.into(),
            target: target(step).into(),
            bytes: text.len(),
            cause: cause(name)?,
        })
    });
    let kernels = Vec::from_iter(kernels);
    let count = kernels.len() as u64;
    lock(&unit.compiled).extend(kernels);
    lock(&unit.session.tally).compiled += count;
    count
}

/// `why` is what keeps the kernels from being taken apart.
pub(super) fn tell_whole(step: &Step, unit: &Unit, ptx: &[u8], why: &str) {
    tell(step, unit, ptx, &mut |_| {
        Some(Some(format!("the file is compiled as one, because {why}")))
    });
}

/// Gives the count of the kernels in the `compiled` groups.
pub(super) fn tell_by_kernel(
    source: &Source,
    listing: &Listing,
    compiled: &[&Keyed],
    ptx: &[u8],
) -> u64 {
    let (Source { step, unit, .. }, code) = (source, &listing.code);
    let name = |entity: &Entity| short_hash(&listing.in_names.remove(entity.name.as_bytes()));
    let text =
        |entity: &Entity| entity.digest.first_chunk().map_or(0, |start| u64::from_le_bytes(*start));
    let key = Key::new(&digest(&("seen", unit.path(), target(step))));
    let before = unit.session.visit.read_here::<Seen>(key);
    let kernels = code.entities.iter().filter(|entity| entity.is_kernel);
    let now = Seen {
        names: kernels.map(name).collect(),
        texts: code.entities.iter().map(text).collect(),
    };
    unit.session.visit.keep_here(key, &now);

    let groups = compiled
        .iter()
        .flat_map(|&keyed| keyed.group.kernels.iter().map(move |name| (name.as_str(), keyed)));
    let groups: HashMap<&str, &Keyed> = groups.collect();
    let otherwise = match source.setback.get() {
        Some(why) => format!("the file is compiled as one, because {why}"),
        None if source.keeps_lines => {
            "the code is the same, but with -lineinfo its lines count too".into()
        }
        None => "the code is the same, but for its flags, attributes or ties, \
            or it has left the cache"
            .into(),
    };
    let mut spelt = HashMap::new();
    let mut spell = |entity: usize| {
        spelt.entry(entity).or_insert_with(|| readable(&code.entities[entity].name)).clone()
    };
    let mut cause = |kernel: usize, keyed: &Keyed| {
        if let Some(why) = source.unaccounted() {
            return Some(format!("the key covers the whole file, because {why}"));
        }
        let before = before.as_ref()?;
        let changed = |reach: &[usize]| {
            reach
                .iter()
                .copied()
                .find(|&entity| !before.texts.contains(&text(&code.entities[entity])))
        };
        Some(match (changed(&code.reach(&[kernel])), changed(&keyed.reach), keyed.unaccounted) {
            _ if !before.names.contains(&name(&code.entities[kernel])) => "new".into(),
            (Some(entity), ..) => format!("{} changed", spell(entity)),
            (_, Some(entity), _) => {
                format!("{} changed, and a variable or a call ties them", spell(entity))
            }
            (.., Some(entity)) => {
                let what = match &code.entities[entity] {
                    Entity { has_nan: true, .. } => "has a NaN",
                    Entity { spans, .. } if spans.len() > 1 => "is not in one place",
                    _ => "has an assumption",
                };
                format!("the key covers the whole file, because {} {what}", spell(entity))
            }
            _ => otherwise.clone(),
        })
    };
    tell(step, unit, ptx, &mut |name| Some(cause(code.find(name)?, groups.get(name)?)))
}
