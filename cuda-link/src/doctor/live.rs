//! Trying things for real, side by side, each in a process of its own.

use std::process::Command;
use std::thread::{self, Scope};
use std::time::Duration;

use cuda_dyn::{ErrorKind as Miss, Found, Search, catalog};

use self::NoResult::{Failed, NotTried};
use super::jobs::{NvmlJob, RunJob, StartJob};
use super::modes::Modes;
use super::screen::counted;
use super::toolkit::Toolkit;
use super::{Ability, Check, Gpu, Outcome};
use crate::driver::health::code;
use crate::exec::{Deadline, Job, ToolFile, child, no_thread};
use crate::link::{Backend, Linked, Linker};
use crate::nvvm::Compiler;
use crate::{Arch, Error, ErrorKind, Input, Toolchain, Version, Worker};

/// A hit in the driver's cache would hide a broken compiler, and a miss would write to it.
const VARIABLES: &[(&str, &str)] = &[("CUDA_CACHE_DISABLE", "1")];

/// The target where there is no GPU. Every release knows it.
const ANY_ARCH: Arch = Arch::SM_75;

const CUDA_CPP: &str = r#"extern "C" __global__ void answer(int* out) { *out = 42; }"#;

/// What the kernel `answer` stores, in each of its forms.
const ANSWER: u32 = 42;

const PTX: &str = include_str!("answer.ptx");

fn nvvm_ir() -> Input {
    Input::new("answer.ll", include_str!("answer.ll"))
}

/// Why a check has no result.
#[derive(Clone)]
pub(super) enum NoResult {
    NotTried(&'static str),
    Failed(Error),
}

impl From<Error> for NoResult {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

type Result<T> = std::result::Result<T, NoResult>;

/// How each check went, with what did the work.
pub(super) struct Live {
    /// The newest CUDA that the driver says it runs.
    pub(super) release: Option<Version>,
    cuda_gpus: Vec<Gpu>,
    nvml_gpus: Vec<Gpu>,
    pub(super) modes: Vec<Modes>,
    /// Why the `ptxas` that was found does not run.
    pub(super) ptxas_fault: Option<Error>,
    results: Vec<(Ability, Result<String>)>,
}

impl Live {
    pub(super) fn all(&self) -> impl Iterator<Item = (Ability, &Result<String>)> {
        self.results.iter().map(|(ability, result)| (*ability, result))
    }

    pub(super) fn failure(&self, of: Ability) -> Option<&Error> {
        match self.all().find(|(ability, _)| *ability == of)? {
            (_, Err(Failed(error))) => Some(error),
            _ => None,
        }
    }

    /// The result code with which a check failed.
    pub(super) fn code(&self, of: Ability) -> Option<i32> {
        self.failure(of)?.code()
    }

    pub(super) fn has_started(&self) -> bool {
        !self.cuda_gpus.is_empty()
    }

    pub(super) fn gpus(&self) -> &[Gpu] {
        if self.has_started() { &self.cuda_gpus } else { &self.nvml_gpus }
    }

    pub(super) fn checks(&self) -> Vec<Check> {
        let check = |(ability, result): (Ability, &Result<String>)| {
            let (outcome, detail, code) = match result {
                Ok(detail) => (Outcome::Works, detail.as_str(), None),
                Err(NotTried(why)) => (Outcome::NotTried, *why, None),
                Err(Failed(error)) if error.kind() == ErrorKind::Worker => {
                    (Outcome::NotTried, "the worker did not run", None)
                }
                Err(Failed(error)) => (Outcome::Fails, headline(error), error.code()),
            };
            Check { ability, outcome, detail: detail.into(), code }
        };
        self.all().map(check).collect()
    }
}

/// What failed, without the causes that follow it: those are findings.
pub(super) fn headline(error: &Error) -> &str {
    error.message().split([';', '\n']).next().unwrap_or_default()
}

fn is_shut_out(check: &Result<String>) -> bool {
    matches!(check, Err(Failed(error)) if error.code() == Some(code::UNAVAILABLE))
}

/// Starts `work` on a thread, and returns the way to wait for it.
fn start<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> Result<T> + Send + 'scope,
) -> impl FnOnce() -> Result<T> + 'scope {
    let thread = thread::Builder::new().spawn_scoped(scope, work);
    || thread.map_err(no_thread)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// What the checks work with.
pub(super) struct Checker<'a> {
    pub(super) search: &'a Search,
    pub(super) worker: Option<&'a Worker>,
    pub(super) timeout: Duration,
    pub(super) driver: Option<&'a Found>,
    pub(super) toolkit: &'a Toolkit,
}

/// What the checks that make code need to know of the driver.
struct Target {
    arch: Arch,
    has_gpu: bool,
    /// A link asks the driver for its version, and must not hang or crash with it.
    avoids_driver: bool,
}

impl Checker<'_> {
    /// Runs the checks, and `meanwhile` on this thread.
    pub(super) fn run_while<T>(&self, meanwhile: impl FnOnce() -> T) -> (Live, T) {
        thread::scope(|scope| {
            let live = start(scope, || Ok(self.all()));
            let other = meanwhile();
            // Without a second thread, the checks that need none can still be made.
            (live().unwrap_or_else(|_| self.all()), other)
        })
    }

    fn all(&self) -> Live {
        let worker = self.worker();
        thread::scope(|scope| {
            let nvml = start(scope, || self.nvml());
            let jit = start(scope, || self.run_image(&self.worker(), PTX.as_bytes()));
            let ptxas_fault = self.ptxas_fault();
            let started = self.driver().and_then(|driver| self.run(&worker, driver, StartJob));
            let release = started.as_ref().ok().and_then(|(release, _)| *release);
            let avoids_driver = matches!(started, Err(Failed(_)));
            let gpus = started.and_then(|(_, gpus)| Ok(gpus?));
            let first = gpus.as_deref().unwrap_or_default().first();
            let arch = first.and_then(|gpu| gpu.arch).unwrap_or(ANY_ARCH);
            let target = Target { arch, has_gpu: first.is_some(), avoids_driver };
            let needs_gpu = || match &gpus {
                Ok(_) => Ok(()),
                Err(Failed(_)) => Err(NotTried("the driver did not start")),
                Err(not_tried) => Err(not_tried.clone()),
            };

            let (linked, mut run_cubin, link_lto_ir, compile) = thread::scope(|scope| {
                let link_lto_ir = start(scope, || self.link_lto_ir(&target));
                let compile = start(scope, || self.compile(&target));
                let linked = self.link_ptx(&target);
                // The process that started the driver need not do so again.
                let run_cubin = needs_gpu().and_then(|()| self.run_cubin(&worker, &linked));
                (linked, run_cubin, link_lto_ir(), compile())
            });
            let (mut jit, nvml) = (jit(), nvml());
            // A GPU in exclusive mode admits one process, and the two checks ran side by side.
            if is_shut_out(&run_cubin) || is_shut_out(&jit) {
                drop(worker);
                jit = self.run_image(&self.worker(), PTX.as_bytes());
                if is_shut_out(&run_cubin) {
                    run_cubin = self.run_cubin(&self.worker(), &linked);
                }
            }
            let results = vec![
                (Ability::StartDriver, gpus.clone().map(|gpus| counted(gpus.len(), "GPU"))),
                (Ability::LinkPtx, linked.map(|linked| describe(&linked, &target))),
                (Ability::LinkLtoIr, link_lto_ir),
                (Ability::CompileNvvmIr, compile),
                (Ability::DriverPtxJit, needs_gpu().and(jit)),
                (Ability::RunCubin, run_cubin),
                (Ability::Nvml, nvml.clone().map(|gpus| counted(gpus.len(), "GPU"))),
            ];
            let cuda_gpus = gpus.unwrap_or_default();
            let (nvml_gpus, modes) = nvml.unwrap_or_default().into_iter().unzip();
            Live { release, cuda_gpus, nvml_gpus, modes, ptxas_fault, results }
        })
    }

    /// Processes that have run nothing yet, and that end with the check.
    fn worker(&self) -> Result<Worker> {
        let worker = self.worker.ok_or(NotTried("the doctor has no worker"))?;
        Ok(worker.apart(VARIABLES))
    }

    fn run<J: Job>(&self, worker: &Result<Worker>, library: ToolFile, job: J) -> Result<J::Output> {
        let result = worker.clone()?.run(&library, &job, &Deadline::new(Some(self.timeout)));
        Ok(result.map_err(|error| error.with_library(&library.path, None))?.0)
    }

    fn driver(&self) -> Result<ToolFile> {
        Ok(ToolFile::of(self.driver.ok_or(NotTried("there is no driver"))?.path()))
    }

    fn run_cubin(&self, worker: &Result<Worker>, linked: &Result<Linked>) -> Result<String> {
        let linked = linked.as_ref().map_err(|_| NotTried("no cubin could be linked"))?;
        self.run_image(worker, linked.bytes())
    }

    fn run_image(&self, worker: &Result<Worker>, image: &[u8]) -> Result<String> {
        match self.run(worker, self.driver()?, RunJob { image: image.into() })? {
            ANSWER => Ok("a kernel ran and gave the right result".into()),
            other => {
                let message = format!("the kernel stored {other}, and not {ANSWER}");
                Err(Error::bad_output(message).into())
            }
        }
    }

    fn ptxas_fault(&self) -> Option<Error> {
        let (ptxas, _) = self.toolkit.get(&catalog::PTXAS).zip(self.worker)?;
        let mut command = Command::new(ptxas.path());
        command.arg("--version");
        match child::run(command, &Deadline::new(Some(self.timeout))) {
            Ok((_, output)) if output.contains(" release ") => None,
            Ok((_, output)) => Some(Error::bad_output(format!("it tells no release. {output}"))),
            Err(error) => Some(error),
        }
    }

    fn nvml(&self) -> Result<<NvmlJob as Job>::Output> {
        let nvml = self.toolkit.get(&catalog::NVML).ok_or(NotTried("there is no NVML"))?;
        self.run(&self.worker(), ToolFile::of(nvml.path()), NvmlJob)
    }

    fn link(&self, linker: Linker, toolchain: &Toolchain, input: Input) -> Result<Linked> {
        let linker = linker.toolchain(toolchain).worker(&self.worker()?);
        let linked = linker.timeout(self.timeout).input(input).link()?;
        match linked.kernels().iter().any(|kernel| kernel.name() == "answer") {
            true => Ok(linked),
            false => Err(Error::bad_output("the result lacks the kernel")
                .with_library(linked.plan().library(), None)
                .into()),
        }
    }

    fn link_ptx(&self, target: &Target) -> Result<Linked> {
        // Otherwise `ptxas` would do all the work, and the linker would go untried.
        let linker = Linker::new(target.arch).relocatable_code(true);
        let linker = match (self.toolkit.get(&catalog::NVJITLINK), target.has_gpu) {
            (Some(_), true) => linker,
            (Some(_), false) => linker.backend(Backend::NvJitLink),
            (None, true) => linker.backend(Backend::Driver),
            (None, false) => {
                return Err(NotTried("it needs nvJitLink, or a driver and a GPU"));
            }
        };
        let toolchain = Toolchain::with(self.search, target.avoids_driver);
        self.link(linker, &toolchain, Input::new("answer.ptx", PTX))
    }

    fn link_lto_ir(&self, target: &Target) -> Result<String> {
        self.toolkit.get(&catalog::NVJITLINK).ok_or(NotTried("there is no nvJitLink"))?;
        let [nvjitlink, compiler] =
            self.toolkit.lto.as_ref().map_err(|error| match error.kind() {
                Miss::Incompatible => NotTried("nvJitLink is older than the compilers"),
                _ => NotTried("there is no libNVVM or NVRTC to make any"),
            })?;
        let (input, maker) = if *compiler.component() == catalog::NVRTC {
            (Input::cuda_cpp("answer.cu", CUDA_CPP), "NVRTC")
        } else {
            (nvvm_ir(), "libNVVM")
        };
        // SAFETY: the same search found this file as nvJitLink.
        let search = unsafe { self.search.clone().file(&catalog::NVJITLINK, nvjitlink.path()) };
        let linker = Linker::new(target.arch).backend(Backend::NvJitLink).lto(true);
        let linked = self.link(linker, &Toolchain::with(&search, target.avoids_driver), input)?;
        Ok(format!("{}, from {maker}", describe(&linked, target)))
    }

    fn compile(&self, target: &Target) -> Result<String> {
        self.toolkit.get(&catalog::NVVM).ok_or(NotTried("there is no libNVVM"))?;
        let compiler = Compiler::new(target.arch).toolchain(&Toolchain::new(self.search));
        let compiler = compiler.worker(&self.worker()?).timeout(self.timeout);
        let compiled = compiler.input(nvvm_ir()).compile()?;
        Ok(format!("libNVVM {}, for {}", compiled.release(), target.arch.to_virtual()))
    }
}

/// Says what linked the code, and for which architecture.
fn describe(linked: &Linked, target: &Target) -> String {
    format!("{} {}, for {}", linked.plan().backend(), linked.plan().release(), target.arch)
}
