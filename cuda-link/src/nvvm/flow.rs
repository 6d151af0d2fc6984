//! One compile from end to end: cache, checks, options, libNVVM, checks.

use std::sync::Arc;

use super::calls::CompileJob;
use super::settings::{Flags, Settings};
use super::sources::Sources;
use super::{Compiled, Emit, Probe, explain};
use crate::engine::options::names_a_file;
use crate::engine::{Cached, Executor, Recipe, Role, ToolFile, Wire};
use crate::error::append_log;
use crate::{Arch, Error, ErrorKind, Input, Result};

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(super) arch: Arch,
    /// Each with whether it is lazy.
    pub(super) inputs: &'a [(Input, bool)],
    pub(super) settings: &'a Settings,
}

/// The files that shape a compile, the compiler first.
pub(crate) const TOOLS: &[Role] = &[Role::Nvvm, Role::Libdevice];

pub(crate) fn compile(request: Request, executor: &Executor) -> Result<Cached<Compiled>> {
    request.check()?;
    let tools =
        if executor.runner.cache.is_some() { executor.identify(TOOLS)? } else { Vec::new() };
    executor.cached(|| request.recipe(tools), || Prepared::new(request, executor)?.compile())
}

pub(super) fn verify(request: Request, executor: &Executor) -> Result<String> {
    request.check()?;
    let prepared = Prepared::new(request, executor)?;
    prepared.run(prepared.verify_job()).map(|(_, log)| log)
}

/// Whether `module` calls the function `name` as it declares it. An outline can't tell.
pub(crate) fn may_call(request: Request, module: &Input, name: &str, executor: &Executor) -> bool {
    let settings = &Settings { emit: Emit::Ptx, ..request.settings.clone() };
    let alone = Request { inputs: &[(module.clone(), false)], settings, ..request };
    let Ok(compiled) = compile(alone, executor) else { return true };
    let ptx = String::from_utf8_lossy(compiled.value.bytes());
    let code = ptx.lines().map(|line| line.split("//").next().unwrap_or_default());
    // A call has the name in a list of operands.
    code.flat_map(str::split_whitespace).any(|word| word.strip_suffix(',') == Some(name))
}

impl Request<'_> {
    fn check(self) -> Result<()> {
        self.settings.validate(self.arch)?;
        if self.inputs.iter().all(|&(_, is_lazy)| is_lazy) {
            return Err(Error::new(ErrorKind::InvalidArgument, "there is no module to compile"));
        }
        Ok(())
    }

    fn recipe(self, tools: Vec<ToolFile>) -> Option<Recipe> {
        let Self { arch, inputs, settings } = self;
        let mut passed_through = settings.raw_options.iter().chain(&settings.optional);
        if passed_through.any(|option| names_a_file(option)) {
            return None;
        }
        let contents =
            Vec::from_iter(inputs.iter().map(|(input, is_lazy)| (input.key(), *is_lazy)));
        let request = (format!("nvvm {} {settings:?}", arch.to_virtual()), contents).encode();
        let names = inputs.iter().map(|(input, _)| input.name().into()).collect();
        Some(Recipe { request, names, tools, ..Recipe::default() })
    }
}

/// Checked modules, the library for them, and its flags.
struct Prepared<'a> {
    settings: &'a Settings,
    executor: &'a Executor<'a>,
    sources: Sources,
    library: Probe,
    flags: Flags,
}

impl<'a> Prepared<'a> {
    fn new(request: Request<'a>, executor: &'a Executor) -> Result<Self> {
        let Request { arch, inputs, settings } = request;
        let sources = Sources::read(inputs)?;
        for (caller, function, error) in sources.wrong_calls() {
            if may_call(request, caller, function, executor) {
                return Err(error);
            }
        }
        let library = Probe::of(executor)?;
        let flags = settings.flags(arch, |set| library.accepts(set, executor))?;
        Ok(Self { settings, executor, sources, library, flags })
    }

    fn compile(self) -> Result<Compiled> {
        let (emit, tool) = (self.flags.emit(), &self.library.tool);
        let settings = self.settings;
        let (mut image, log) = self.run(CompileJob {
            libdevice: self.libdevice().map_err(|error| tool.blame(error))?,
            keep_alive: self.sources.keep_alive(emit, settings.kept_for_link.as_deref())?,
            verifies: !settings.skips_verify,
            compiles: true,
            ..self.verify_job()
        })?;
        if emit == Emit::Ptx {
            image.pop_if(|last| *last == 0);
        }
        self.sources
            .check_result(emit, &image)
            .map_err(|error| tool.blame(error.with_log(&log)))?;
        let release = match tool.found.release().filter(|release| release.patch().is_some()) {
            Some(release) => release,
            None => self.library.facts(None, self.executor)?.release,
        };
        let unchecked = "is bitcode of an unknown version: LTO keeps only its @llvm.used kernels";
        Ok(Compiled {
            image: Arc::new(image),
            kernels: self.sources.kernel_names(),
            log,
            library: tool.file.path.clone(),
            release,
            warnings: self.sources.unknown().map(|name| format!("{name} {unchecked}")).collect(),
            flags: self.flags,
            is_cached: false,
        })
    }

    fn verify_job(&self) -> CompileJob {
        CompileJob {
            libdevice: None,
            flags: self.flags.passed.clone(),
            keep_alive: None,
            modules: self.sources.modules(),
            verifies: true,
            compiles: false,
        }
    }

    fn run(&self, job: CompileJob) -> Result<(Vec<u8>, String)> {
        let Self { executor, sources, library, flags, .. } = self;
        let ((image, mut log), printed) =
            executor.run(&library.tool.file, job).map_err(|error| {
                library.tool.blame(explain::failure(error, sources, flags, library, executor))
            })?;
        append_log(&mut log, &printed);
        Ok((image, log))
    }

    fn libdevice(&self) -> Result<Option<ToolFile>> {
        if self.settings.forbids_libdevice {
            return Ok(None);
        }
        let find = || self.executor.tool(Role::Libdevice).map(|tool| tool.file);
        match self.sources.libdevice_user() {
            Some((function, module)) => find().map(Some).map_err(|error| {
                error.prefixed(&format!("{function} needs libdevice")).with_input(module)
            }),
            None => Ok(self.sources.unknown().next().and_then(|_| find().ok())),
        }
    }
}
