//! Doing a step through the cache: its key, and whether an entry holds on this machine.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::Role;
use super::commented::{Pointer, Texts};
use super::runner::Executor;
use crate::cache::{
    Key, Labels, Lookup, Manifest, Moves, Renumbering, Roots, Stored, Visit, Watched,
};
use crate::exec::file::{Digest, variables};
use crate::exec::{ToolFile, encode, note};
use crate::{Input, Result};

/// All that could shape a step's result, from which its key is made.
#[derive(Default)]
pub(crate) struct KeyParts {
    /// The options and the inputs' content, with no name or path that the result does not depend on.
    pub(crate) request: Vec<u8>,
    /// What the inputs are called.
    pub(crate) names: Vec<String>,
    pub(crate) tools: Vec<ToolFile>,
    /// Large tools that the step may do without. All of their content counts only if it runs them.
    pub(crate) optional_tools: Vec<ToolFile>,
    /// A tool that the step may do without, and whose mere presence changes nothing. No key has it.
    pub(crate) unkeyed_tool: Option<ToolFile>,
    /// Tools that few such steps need. They are looked for only where an entry was made with one.
    pub(crate) rare_tools: &'static [Role],
    /// Where its headers come from, if it has any. Only doing the step reveals which ones.
    pub(crate) roots: Option<Roots>,
    /// The inputs that are C++. `request` lacks their content.
    pub(crate) sources: Vec<Input>,
    /// The macros that are defined in no file. It is absent if the result notes the lines of its code.
    pub(crate) loose_macros: Option<Vec<Bytes>>,
}

/// A result, and for a hit the time that making it took.
pub(crate) struct Cached<T> {
    pub(crate) value: T,
    pub(crate) cost: Option<Duration>,
}

/// What an entry holds.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct Record<T> {
    /// The fingerprint and the digest of each tool that made it.
    makers: Vec<(Digest, Digest)>,
    labels: Labels,
    cost: Duration,
    value: T,
}

impl<T: Stored> Stored for Record<T> {}

impl KeyParts {
    pub(crate) fn new(request: &impl serde::Serialize, tools: Vec<ToolFile>) -> Option<Self> {
        Some(Self { request: encode(request).ok()?, tools, ..Self::default() })
    }

    /// Names the inputs, for the logs of a result that was made under other names.
    pub(crate) fn naming<'a>(self, inputs: impl IntoIterator<Item = &'a Input>) -> Self {
        Self { names: inputs.into_iter().map(|input| input.name().into()).collect(), ..self }
    }

    fn keyed_tools(&self) -> impl Iterator<Item = &ToolFile> {
        self.tools.iter().chain(&self.optional_tools)
    }

    fn all_tools(&self) -> impl Iterator<Item = &ToolFile> {
        self.keyed_tools().chain(&self.unkeyed_tool)
    }

    /// What its keys start with, before the sources. `None` if a tool can't be read.
    fn stem(&self) -> Option<Vec<u8>> {
        let tools: Option<Vec<_>> = self.keyed_tools().map(ToolFile::fingerprint).collect();
        let shape = self.roots.as_ref().map(Roots::shape);
        encode(&(tools?, variables(), shape, &self.request)).ok()
    }

    fn labels(&self) -> Labels {
        let tools = self.all_tools().map(|file| &file.path);
        let paths: Vec<PathBuf> =
            self.roots.iter().flat_map(Roots::all).chain(tools).cloned().collect();
        Labels { names: self.names.clone(), paths }
    }
}

/// One step's way through the cache.
struct Step<'a> {
    executor: &'a Executor<'a>,
    visit: &'a Visit<'a>,
    parts: KeyParts,
    stem: Vec<u8>,
}

impl Executor<'_> {
    /// The cached result of a step, or else what `make` gives. Without `parts` it is not cached.
    pub(crate) fn cached<T: Stored>(
        &self,
        parts: impl FnOnce() -> Option<KeyParts>,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Cached<T>> {
        self.cached_with_headers(parts, || Ok((make()?, Some(Watched::default()))))
    }

    /// Asks the store in one go for the results of steps that have no headers.
    pub(crate) fn fetch(&self, steps: impl Iterator<Item = KeyParts>) {
        if let Some(visit) = &self.visit {
            visit.fetch(steps.filter_map(|parts| Some(self.step(visit, parts)?.key(&[]))));
        }
    }

    fn step<'a>(&'a self, visit: &'a Visit, parts: KeyParts) -> Option<Step<'a>> {
        Some(Step { executor: self, visit, stem: parts.stem()?, parts })
    }

    /// Like [`cached`](Self::cached), where `make` also tells which headers it depended on, if it can.
    pub(crate) fn cached_with_headers<T: Stored>(
        &self,
        parts: impl FnOnce() -> Option<KeyParts>,
        make: impl FnOnce() -> Result<(T, Option<Watched>)>,
    ) -> Result<Cached<T>> {
        let step = self.visit.as_ref().and_then(|visit| self.step(visit, parts()?));
        let _claim = match step.as_ref().map(Step::look_up).transpose()? {
            Some(Lookup::Hit(cached)) => return Ok(cached),
            Some(Lookup::Miss(claim)) => claim,
            None => Default::default(),
        };
        if let Some(cached) = step.as_ref().and_then(Step::with_other_comments) {
            return Ok(cached);
        }
        let start = Instant::now();
        let (value, watched) = make()?;
        if let Some((step, watched)) = step.as_ref().zip(watched.as_ref()) {
            step.keep(&value, watched, start.elapsed());
        }
        self.watch(watched);
        Ok(Cached { value, cost: None })
    }
}

impl Step<'_> {
    fn key(&self, headers: &[u8]) -> Key {
        let sources = Vec::from_iter(self.parts.sources.iter().map(Input::digest));
        Key::new(&[&self.stem, sources.as_flattened(), headers].concat())
    }

    /// The sources without their lines of comment, and the key of the pointer from those.
    fn uncommented(&self) -> Option<(Texts<'_>, Key)> {
        let roots = self.parts.loose_macros.as_ref().and(self.parts.roots.as_ref())?;
        let texts = Texts::of(&self.parts.sources, roots, &self.executor.runner.limits)?;
        let key = Key::new(&[b"pointer", &self.stem[..], texts.digests().as_flattened()].concat());
        Some((texts, key))
    }

    /// A result of the same code with other lines of comment. It is kept again under today's text.
    fn with_other_comments<T: Stored>(&self) -> Option<Cached<T>> {
        let (texts, key) = self.uncommented()?;
        let pointer: Pointer = self.visit.find(key)?;
        let (roots, limits) = (self.parts.roots.as_ref()?, &self.executor.runner.limits);
        let watched = pointer.manifest.read(roots, limits, self.executor.jobs())?;
        let lines = texts.since(&pointer, &watched, self.parts.loose_macros.as_ref()?)?;
        let found: Cached<T> = self.accept(self.visit.find(pointer.key)?, Some(lines))?;
        note!("hit", place = "the same code with other comments");
        self.keep(&found.value, &watched, found.cost?);
        self.executor.watch(Some(watched));
        Some(found)
    }

    /// With headers, one entry lists them, and the key of the result has their content.
    fn look_up<T: Stored>(&self) -> Result<Lookup<Cached<T>>> {
        let accept = |record| self.accept(record, None);
        let Some(roots) = &self.parts.roots else {
            return self.visit.look_up(self.key(&[]), &accept);
        };
        let manifest: Manifest = match self.visit.look_up(self.key(&[]), &Some)? {
            Lookup::Hit(manifest) => manifest,
            Lookup::Miss(claim) => return Ok(Lookup::Miss(claim)),
        };
        let (limits, threads) = (&self.executor.runner.limits, self.executor.jobs());
        let watched = manifest.read(roots, limits, threads);
        let Some(headers) = watched.as_ref().and_then(|watched| manifest.key(watched, roots))
        else {
            return Ok(Lookup::Miss(Default::default()));
        };
        let found = self.visit.look_up(self.key(&headers), &accept)?;
        if matches!(found, Lookup::Hit(_)) {
            self.executor.watch(watched);
        }
        Ok(found)
    }

    /// Its result under today's names, if the tools that made it are here, byte for byte.
    fn accept<T: Stored>(
        &self,
        record: Record<T>,
        lines: Option<Renumbering>,
    ) -> Option<Cached<T>> {
        let Record { makers, labels, cost, mut value } = record;
        let find_here = |maker: &_| {
            let called = self.parts.rare_tools.iter().flat_map(|&role| self.executor.tool(role));
            let mut files = self.parts.all_tools().cloned().chain(called.map(|tool| tool.file));
            files.find(|file| self.matches(file, maker))
        };
        let makers: Vec<_> = makers.iter().map(find_here).collect::<Option<_>>()?;
        let now = self.parts.labels();
        if labels != now || lines.is_some() {
            let mut moves = Moves::between(&labels, &now)?;
            moves.lines = lines.unwrap_or_default();
            value.relocate(&moves)?;
        }
        makers.iter().for_each(|file| self.executor.note_use(file));
        Some(Cached { value, cost: Some(cost) })
    }

    fn matches(&self, file: &ToolFile, &(fingerprint, digest): &(Digest, Digest)) -> bool {
        file.fingerprint() == Some(fingerprint) && self.digest(file) == Some(digest)
    }

    fn digest(&self, file: &ToolFile) -> Option<Digest> {
        self.visit.digest(file, self.executor.jobs())
    }

    fn keep<T: Stored>(&self, value: &T, watched: &Watched, cost: Duration) -> Option<()> {
        let (KeyParts { tools, optional_tools, unkeyed_tool, roots, .. }, executor) =
            (&self.parts, self.executor);
        let called =
            Vec::from_iter(self.parts.rare_tools.iter().filter_map(|&role| executor.found(role)));
        let used = optional_tools
            .iter()
            .chain(unkeyed_tool)
            .chain(&called)
            .filter(|file| executor.has_used(file));
        let makers = tools.iter().chain(used).map(|file| file.fingerprint().zip(self.digest(file)));
        let makers = makers.collect::<Option<_>>()?;
        // A file that was replaced meanwhile may not be the one that did the work.
        let is_sound = self.parts.all_tools().chain(&called).all(|file| executor.is_current(file));
        (is_sound && !executor.has_met_fault() && self.parts.stem()? == self.stem).then_some(())?;
        let record = Record { makers, labels: self.parts.labels(), cost, value: value.clone() };
        let Some(roots) = roots else {
            self.visit.keep(self.key(&[]), record);
            return Some(());
        };
        let manifest = watched.manifest(roots);
        let key = self.key(&manifest.key(watched, roots)?);
        self.visit.keep(key, record);
        self.visit.keep(self.key(&[]), manifest);
        let (texts, pointers_key) = self.uncommented()?;
        self.visit.keep(pointers_key, texts.pointer(watched, key)?);
        Some(())
    }
}
