//! One source's steps, and their way to the cache.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::cache::{Key, Visit};
use crate::exec::file::Digest;
use crate::exec::span;
use crate::format::source_files;
use crate::nvcc::halt::Outcome;
use crate::nvcc::identity::{Identity, digest, file_times};
use crate::nvcc::plan::{Step, Tool};
use crate::nvcc::session::{Session, Work};
use crate::nvcc::sources::Sources;

/// The steps of one source, and what their keys have in common.
pub(super) struct Unit<'a> {
    pub(super) steps: &'a [Step],
    pub(super) session: &'a Session<'a>,
    /// Without it nothing is cached.
    pub(super) identity: Option<&'a Identity>,
    pub(super) sources: &'a Sources,
    /// Its kernels that were compiled, for each target.
    pub(super) compiled: Mutex<Vec<CompiledKernel>>,
}

/// A kernel that was compiled.
#[derive(Serialize, Deserialize)]
pub(super) struct CompiledKernel {
    pub(super) name: String,
    pub(super) target: String,
    /// The size of its PTX.
    pub(super) bytes: usize,
    /// Why the cache lacked it, where that is more than the file's own cause.
    pub(super) cause: Option<String>,
}

impl Unit<'_> {
    /// Adds NVIDIA's tools to a key. There is none if nothing can be cached.
    pub(super) fn key(&self, key: &impl Serialize) -> Option<Key> {
        Some(Key::new(&digest(&(self.identity?.nvidia, key))))
    }

    pub(super) fn compiling_steps(&self) -> Vec<&Step> {
        let compiles = |step: &&Step| {
            !matches!(step.tool, Tool::Preprocessor | Tool::Dependencies | Tool::Removal)
        };
        self.steps.iter().filter(compiles).collect()
    }

    /// The files that its compiling steps leave for the user or for later work.
    pub(super) fn products(&self) -> Vec<String> {
        let products = self.compiling_steps().into_iter().flat_map(|step| &step.products);
        products.map(|(file, _)| file.clone()).collect()
    }

    /// The key of its products, and one without line numbers.
    pub(super) fn keys(&self) -> (Option<Key>, Option<Key>) {
        let (steps, sources) = (self.compiling_steps(), self.sources);
        let (host, command) =
            (self.identity.map(|it| it.host), self.session.describe_all(self.steps));
        let files = sources.included.iter().map(|file| &file.path);
        let times = steps.iter().any(|step| step.knows_file_times()).then(|| file_times(files));
        let key = |texts: Digest| {
            self.key(&("unit", host, command, texts, sources.runtime_headers, times))
        };
        let without_lines =
            sources.without_lines.filter(|_| !steps.iter().any(|step| step.knows_its_lines()));
        (key(sources.digest), without_lines.and_then(key))
    }

    /// Whether a result that was made just now is that of the tools in the keys.
    pub(super) fn may_keep(&self) -> bool {
        self.identity.is_some_and(Identity::still_holds)
    }

    /// Gets `files` from the cache, or else from `make`. The second key has no line numbers.
    pub(super) fn cached(
        &self,
        visit: &Visit,
        keys: (Option<Key>, Option<Key>),
        files: &[String],
        make: impl FnOnce() -> Outcome<Work>,
    ) -> Outcome<Work> {
        let (Some(key), without_lines) = keys else {
            let work = make()?;
            return files
                .iter()
                .try_for_each(|file| self.session.announce(file).map(drop))
                .and(Ok(work));
        };
        self.session.restore(visit, (key, without_lines), &self.sources.included, files, || {
            make().map(|work| Work { is_fleeting: work.is_fleeting || !self.may_keep(), ..work })
        })
    }

    /// The key of a step that reads files with these digests.
    pub(super) fn key_of_step(&self, step: &Step, inputs: &[Digest]) -> Option<Key> {
        let seed = step.module_id_file().is_some_and(|(_, writes)| writes).then(|| self.seed());
        let ptx = step.knows_file_times().then(|| std::fs::read(&step.operand).unwrap_or_default());
        let times =
            ptx.map(|ptx| file_times(source_files(&ptx).map(|(_, name)| OsStr::from_bytes(name))));
        self.key(&("step", self.session.describe(step), inputs, seed, times))
    }

    /// Waits for a step's inputs, and gets its outputs from the cache or from `make`.
    pub(super) fn through_cache(
        &self,
        step: &Step,
        make: impl FnOnce() -> Outcome<Work>,
    ) -> Outcome<Work> {
        let inputs = self.session.wait_for(step, &step.reads)?;
        let _span = span!("step", tool = step.words[0], input = step.operand);
        let keys = (self.key_of_step(step, &inputs), None);
        self.cached(self.session.visit_for(step), keys, &step.writes, make)
    }

    /// The source's full path.
    pub(super) fn path(&self) -> String {
        let source = &self.steps[0].operand;
        std::path::absolute(source).map_or(source.clone(), |path| path.to_string_lossy().into())
    }

    /// Tells this source from the others of a program: its steps have its path and its flags.
    pub(super) fn seed(&self) -> Digest {
        let compiling = self.steps.iter().filter(|step| step.tool != Tool::Dependencies);
        digest(&Vec::from_iter(compiling.map(|step| self.session.describe(step))))
    }
}
