//! What has changed since a source was last compiled. It explains a miss, and decides nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::unit::Unit;
use crate::cache::{Key, Stored};
use crate::exec::file::Digest;
use crate::nvcc::identity::{Identity, digest};

/// How many files or flags a cause names.
const MOST: usize = 4;

#[derive(Clone, Serialize, Deserialize)]
struct Inputs {
    /// NVIDIA's, and the host's.
    tools: Option<(Digest, Digest)>,
    flags: BTreeSet<String>,
    files: BTreeMap<String, u64>,
}

impl Stored for Inputs {}

fn some_of<'a>(names: impl Iterator<Item = &'a String>) -> Option<String> {
    let names = Vec::from_iter(names.map(String::as_str));
    match names.len() {
        0 => None,
        1..=MOST => Some(names.join(", ")),
        count => Some(format!("{} and {} more", names[..MOST].join(", "), count - MOST)),
    }
}

/// Gives at least one cause, and notes the inputs for the next time.
pub(super) fn since_last_time(unit: &Unit) -> Vec<String> {
    let (session, sources) = (unit.session, unit.sources);
    let words = unit.steps.iter().flat_map(|step| step.words.iter().skip(1));
    let paths = sources.included.iter().map(|file| file.path.clone());
    let now = Inputs {
        tools: unit.identity.map(Identity::tools),
        flags: words
            .filter(|word| !word.contains(session.scratch) && !word.contains("tmpxft_"))
            .cloned()
            .collect(),
        files: paths.zip(sources.contents.iter().copied()).collect(),
    };
    let key = Key::new(&digest(&("inputs", unit.path())));
    let before = session.visit.read_here::<Inputs>(key);
    session.visit.keep_here(key, &now);
    let Some(before) = before else { return vec!["the cache has not seen this file".into()] };

    let is_edited = |(path, content): &(&String, &u64)| {
        before.files.get(*path).is_some_and(|old| old != *content)
    };
    let edited = some_of(now.files.iter().filter(is_edited).map(|(path, _)| path));
    let new = some_of(now.files.keys().filter(|path| !before.files.contains_key(*path)));
    let differs =
        |pick: fn((Digest, Digest)) -> Digest| before.tools.map(pick) != now.tools.map(pick);
    let has_same_flags = before.flags == now.flags;
    let causes = [
        edited.map(|files| format!("changed: {files}")),
        new.map(|files| format!("newly read: {files}")),
        some_of(now.flags.difference(&before.flags)).map(|flags| format!("new flags: {flags}")),
        some_of(before.flags.difference(&now.flags)).map(|flags| format!("dropped flags: {flags}")),
        differs(|tools| tools.0).then(|| "NVIDIA's programs or their variables changed".into()),
        // The host's flags are a part of what stands for it.
        (differs(|tools| tools.1) && has_same_flags)
            .then(|| "the host's compiler or its variables changed".into()),
        sources
            .embeds_files
            .then(|| "its assembly may read a file, so its object is never cached".into()),
    ];
    let causes = Vec::from_iter(causes.into_iter().flatten());
    let otherwise = "no file or flag changed: it has left the cache, asks for the time, or has debug information for another folder or file time";
    if causes.is_empty() { vec![otherwise.into()] } else { causes }
}
