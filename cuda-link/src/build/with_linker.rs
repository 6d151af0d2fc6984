//! A source's way to a fatbin through the linker, which needs no nvcc.

use super::cargo::Cargo;
use super::headers::Headers;
use super::module::Fatbin;
use super::recipe::{Configure, Recipe};
use super::together::Job;
use crate::exec::lock;
use crate::link::{Emit, Linked, Linker};
use crate::{Arch, Cache, Error, ErrorKind, Input, Result, Toolchain, Worker};

pub(super) struct WithLinker<'a> {
    toolchain: &'a Toolchain,
    worker: Option<Worker>,
    recipe: &'a Recipe,
    cargo: &'a Cargo,
    headers: &'a Headers,
}

impl<'a> WithLinker<'a> {
    pub(super) fn new(
        toolchain: &'a Toolchain,
        recipe: &'a Recipe,
        cargo: &'a Cargo,
        headers: &'a Headers,
    ) -> Self {
        Self { toolchain, worker: Worker::current_exe().ok(), recipe, cargo, headers }
    }

    pub(super) fn link(&self, job: &Job) -> Result<Fatbin> {
        let name = &job.source.file_name;
        let linked = match self.link_for(job, &job.targets) {
            // Some code can be kept only as cubins.
            Err(error) if job.is_ptx_a_default && error.kind() != ErrorKind::Rejected => {
                let real =
                    Vec::from_iter(job.targets.iter().copied().filter(|arch| !arch.is_virtual()));
                let linked = self.link_for(job, &real).map_err(|_| error.clone())?;
                self.cargo
                    .warn(name, &format!("it has no PTX for later GPUs: {}", error.message()));
                linked
            }
            linked => linked?,
        };
        for warning in linked.warnings() {
            match warning.starts_with("the cache") {
                true => self.cargo.warn_of_cache(warning),
                false => self.cargo.warn(name, warning),
            }
        }
        let kernels = linked.kernels().iter().map(|kernel| kernel.name().into()).collect();
        Ok(Fatbin { kernels, real_names: linked.real_names().into(), bytes: linked.into_bytes() })
    }

    fn link_for(&self, job: &Job, targets: &[Arch]) -> Result<Linked> {
        let (&first, others) =
            targets.split_first().ok_or_else(|| Error::invalid("there is no target"))?;
        let mut linker = Linker::new(first).also_for(others.iter().copied()).emit(Emit::Fatbin);
        linker = linker
            .toolchain(self.toolchain)
            .cache(&Cache::user())
            .input(Input::read(&job.source.path)?);
        linker = self.cargo.target.iter().fold(linker, |linker, triple| linker.host_target(triple));
        linker = self.worker.iter().fold(linker, Linker::worker);
        let apply = |linker, configure: &Configure| configure(linker, &job.source.file_name);
        let linker = self.recipe.configure.iter().fold(linker, apply);
        let linker = linker.without_idle_cpp_options().seeing(&self.headers.snapshot);
        let files = linker.files();
        lock(&self.headers.inputs).extend(files);
        linker.link()
    }
}
