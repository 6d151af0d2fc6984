//! One source's steps, and their way to the cache.

use crate::cache::Key;
use crate::exec::file::Digest;
use crate::nvcc::halt::Outcome;
use crate::nvcc::identity::{Identity, digest};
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
}

impl Unit<'_> {
    /// Gets `files` from the cache, or else from `make`. NVIDIA's tools are added to the key.
    pub(super) fn cached(
        &self,
        key: &impl serde::Serialize,
        files: &[String],
        make: impl FnOnce() -> Outcome<Work>,
    ) -> Outcome<Work> {
        let Some(identity) = self.identity else {
            let work = make()?;
            return files
                .iter()
                .try_for_each(|file| self.session.announce(file).map(drop))
                .and(Ok(work));
        };
        self.session.restore(Key::new(&digest(&(identity.nvidia, key))), files, || {
            make().map(|work| Work {
                is_fleeting: work.is_fleeting || !identity.still_holds(),
                ..work
            })
        })
    }

    /// Tells this source from the others of a program: its steps have its path and its flags.
    pub(super) fn seed(&self) -> Digest {
        let compiling = self.steps.iter().filter(|step| step.tool != Tool::Dependencies);
        digest(&Vec::from_iter(compiling.map(|step| self.session.describe(step))))
    }
}
