//! Running the preprocessor, and what that tells.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::bulk;
use crate::exec::file::Digest;
use crate::exec::note;
use crate::format::cpp::{Included, digest_without_lines, included_files};
use crate::format::short_hash;
use crate::nvcc::halt::{Halt, Outcome, plain};
use crate::nvcc::identity::digest;
use crate::nvcc::plan::{Step, Tool, Words};
use crate::nvcc::process::Log;
use crate::nvcc::session::{Session, want};
use crate::nvcc::threads::side_by_side;

/// The headers that the host's compiler reads after `cudafe++`, through the stubs and the fatbin.
const RUNTIME_HEADERS: &str = "#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__\n\
    #include \"crt/host_runtime.h\"\n#include \"fatbinary_section.h\"\n";

/// What preprocessing a unit tells.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sources {
    /// Stands for every preprocessed text, and for every file's content, which warnings quote.
    pub(crate) digest: Digest,
    /// Stands for every preprocessed text but for its line numbers, unless one may ask for them.
    pub(crate) without_lines: Option<Digest>,
    /// Tells which of the `included` files have changed.
    pub(crate) contents: Vec<u64>,
    /// Stands for the headers that the host's last step reads.
    pub(crate) runtime_headers: Digest,
    /// The log of each of the preprocessor's steps.
    pub(crate) logs: Vec<Log>,
    /// The files that those steps read, in their order.
    pub(crate) included: Vec<Included>,
    /// Whether the host's assembler may read a file, which no key would have.
    pub(crate) embeds_files: bool,
    /// The size of the largest text, without what nvcc gives every source.
    pub(crate) own_bytes: u64,
}

pub(crate) fn preprocessor_steps(unit: &[Step]) -> impl Iterator<Item = &Step> {
    unit.iter().filter(|step| step.tool == Tool::Preprocessor)
}

struct Preprocessed {
    log: Log,
    text: Digest,
    without_lines: Option<Digest>,
    included: Vec<Included>,
    embeds_files: bool,
    own_bytes: u64,
}

/// The content of each file that was read.
pub(crate) struct Contents {
    pub(super) files: BTreeMap<String, Vec<u8>>,
    /// When the first of them may have been read.
    pub(super) start: SystemTime,
}

/// Runs the preprocessor for the host and for each target.
pub(crate) fn preprocess(unit: &[Step], session: &Session) -> Outcome<(Sources, Contents)> {
    let start = SystemTime::now();
    let steps = Vec::from_iter(preprocessor_steps(unit));
    let is_clang = unit.iter().any(|step| step.words.has("--clang"));
    let results = side_by_side(session, &steps, |step| {
        let log = session
            .try_run(step, &session.folders.with_short_file_macro(&step.words), want(step))?
            .log;
        if log.status != 0 {
            // nvcc runs other steps between these, and may have more to say first.
            return plain("the preprocessor failed");
        }
        let text = fs::read(&step.writes[0])?;
        let Some(included) = included_files(&text) else {
            return plain("the preprocessor's output does not name its files plainly");
        };
        let has = |word: &str| bulk::find(&text, word.as_bytes()).is_some();
        let embeds_files = [".incbin", ".include \\\"", ".include\\t"].into_iter().any(has);
        // clang spells a lambda's type with its line.
        let may_tell_lines = is_clang && has("__PRETTY_FUNCTION__");
        let portable = session.folders.hide_in_markers(&text);
        // The front ends read a file's name from the markers, as they do a line.
        let may_tell_files = session.folders.are_left_out() && has("__builtin_FILE");
        let without_lines =
            (!may_tell_lines && !may_tell_files).then(|| digest_without_lines(&portable)).flatten();
        let exactly = session.announce(&step.writes[0])?;
        let is_portable = session.folders.are_left_out() && without_lines.is_some();
        let digest = if is_portable { blake3::hash(&portable).into() } else { exactly };
        let own_bytes = own_bytes(&text);
        Ok(Preprocessed { log, text: digest, without_lines, included, embeds_files, own_bytes })
    })?;
    let runtime_headers = match unit.iter().find(|step| step.tool == Tool::Host) {
        Some(host) => read_by_host(host, &unit[0], session)?,
        None => Vec::new(),
    };
    let mut seen = BTreeSet::new();
    let included = results.iter().flat_map(|result| &result.included);
    let included = Vec::from_iter(included.filter(|file| seen.insert(&file.path)).cloned());
    let mut files = BTreeMap::new();
    for Included { path, .. } in included.iter().chain(&runtime_headers) {
        // A line marker in the source may name a file that is not there.
        let is_file = std::path::Path::new(path).is_file();
        files
            .entry(path.clone())
            .or_insert_with(|| is_file.then(|| fs::read(path).ok()).flatten().unwrap_or_default());
    }
    let contents = |all: &[Included]| {
        let hash = |file: &Included| *blake3::hash(&files[&file.path]).as_bytes();
        digest(&Vec::from_iter(all.iter().map(hash)))
    };
    let texts = Vec::from_iter(results.iter().map(|result| result.text));
    let without_lines: Option<Vec<_>> = results.iter().map(|result| result.without_lines).collect();
    let sources = Sources {
        without_lines: without_lines.map(|texts| digest(&texts)),
        contents: included.iter().map(|file| short_hash(&files[&file.path])).collect(),
        digest: digest(&(texts, contents(&included))),
        runtime_headers: contents(&runtime_headers),
        embeds_files: results.iter().any(|result| result.embeds_files),
        own_bytes: results.iter().map(|result| result.own_bytes).max().unwrap_or(0),
        logs: results.iter().map(|result| result.log.clone()).collect(),
        included,
    };
    if sources.embeds_files {
        note!("the object is not cached: its assembly may read a file");
    }
    Ok((sources, Contents { files, start }))
}

/// Those are read before gcc is back at its command line, or clang at its built-in text.
fn own_bytes(text: &[u8]) -> u64 {
    let returns =
        ["\"<command-line>\" 2", "\"<built-in>\" 2"].map(|it| bulk::find_iter(text, it).last());
    (text.len() - returns.into_iter().flatten().max().unwrap_or(0)) as u64
}

/// It counts as work of the `first` step.
fn read_by_host(host: &Step, first: &Step, session: &Session) -> Outcome<Vec<Included>> {
    let [source, output] =
        ["cpp", "ii"].map(|kind| format!("{}/{}-runtime.{kind}", session.scratch, host.index));
    fs::write(&source, RUNTIME_HEADERS)?;
    let mut words = host.words.clone();
    words.swap_word("-c", "-E");
    words.swap_word(&host.operand, &source);
    words.set("-o", &output);
    let ran = session.try_run(first, &words, want(host))?;
    let included = (ran.log.status == 0).then(|| fs::read(output)).transpose()?;
    let included = included.and_then(|text| included_files(&text));
    let headers =
        included.ok_or_else(|| Halt::Plain("the runtime's headers can't be read".into()))?;
    Ok(headers.into_iter().filter(|file| file.path != source).collect())
}
