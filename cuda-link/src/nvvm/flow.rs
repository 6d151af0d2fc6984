//! One compile from end to end: cache, checks, options, libNVVM, checks.

use std::sync::Arc;

use super::calls::CompileJob;
use super::settings::Flags;
use super::sources::Sources;
use super::{Compiled, Compiler, Emit, Probe, explain};
use crate::engine::exec::Deadline;
use crate::engine::runner::Cached;
use crate::engine::tools::{Role, ToolFile};
use crate::engine::wire::Wire;
use crate::error::append_log;
use crate::{Error, ErrorKind, Result};

pub(super) fn compile(compiler: &Compiler, deadline: &Deadline) -> Result<Compiled> {
    check_request(compiler)?;
    let runner = &compiler.runner;
    let files = match runner.cache {
        Some(_) => runner.toolchain.identify(&[Role::Nvvm, Role::Libdevice], compiler.is_paired)?,
        None => Vec::new(),
    };
    let make = || Prepared::new(compiler, deadline)?.compile();
    let Cached { value: mut compiled, is_hit, warning } =
        runner.cached(|| request(compiler), &files, deadline, make)?;
    compiled.is_cached = is_hit;
    compiled.warnings.extend(warning);
    Ok(compiled)
}

pub(super) fn verify(compiler: &Compiler, deadline: &Deadline) -> Result<String> {
    check_request(compiler)?;
    let prepared = Prepared::new(compiler, deadline)?;
    prepared.run(prepared.verify_job()).map(|(_, log)| log)
}

/// The checks that cost nothing.
fn check_request(Compiler { arch, inputs, settings, runner, .. }: &Compiler) -> Result<()> {
    settings.validate(*arch)?;
    if inputs.iter().all(|&(_, is_lazy)| is_lazy) {
        return Err(Error::new(ErrorKind::InvalidArgument, "there is no module to compile"));
    }
    runner.limits.check_count(inputs.len())?;
    inputs
        .iter()
        .try_for_each(|(it, _)| runner.limits.check_size(it.name(), it.bytes().len() as u64))
}

fn request(compiler: &Compiler) -> Vec<u8> {
    let mut request = "nvvm".to_owned().encode();
    compiler.arch.to_virtual().put(&mut request);
    compiler.settings.put(&mut request);
    for (input, is_lazy) in &compiler.inputs {
        (input.name().to_owned(), (input.digest(), *is_lazy)).put(&mut request);
    }
    request
}

/// Checked modules, the library for them, and its flags.
struct Prepared<'a> {
    compiler: &'a Compiler,
    deadline: &'a Deadline,
    sources: Sources,
    library: Probe,
    flags: Flags,
}

impl<'a> Prepared<'a> {
    fn new(compiler: &'a Compiler, deadline: &'a Deadline) -> Result<Self> {
        let sources = Sources::read(&compiler.inputs)?;
        for (caller, function, error) in sources.wrong_calls() {
            if compiler.may_call(caller, function, deadline) {
                return Err(error);
            }
        }
        let library = Probe::of(&compiler.runner, compiler.is_paired)?;
        let flags = compiler.settings.flags(compiler.arch, |set| library.accepts(set, deadline))?;
        Ok(Self { compiler, deadline, sources, library, flags })
    }

    fn compile(self) -> Result<Compiled> {
        let (emit, tool) = (self.flags.emit(), &self.library.tool);
        let settings = &self.compiler.settings;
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
            None => self.library.facts(None, self.deadline)?.release,
        };
        let unchecked = |name| {
            format!(
                "{name} is bitcode of an unknown version: LTO keeps only its @llvm.used kernels"
            )
        };
        Ok(Compiled {
            image: Arc::new(image),
            kernels: self.sources.kernel_names(),
            log,
            library: tool.file.path.clone(),
            release,
            warnings: self.sources.unknown().map(unchecked).collect(),
            flags: self.flags,
            is_cached: false,
        })
    }

    fn verify_job(&self) -> CompileJob {
        CompileJob {
            library: self.library.tool.file.clone(),
            libdevice: None,
            flags: self.flags.passed.clone(),
            keep_alive: None,
            modules: self.sources.modules(),
            verifies: true,
            compiles: false,
        }
    }

    fn run(&self, job: CompileJob) -> Result<(Vec<u8>, String)> {
        let Self { compiler, deadline, sources, library, flags } = self;
        let ((image, mut log), printed) = compiler.runner.run(job, deadline).map_err(|error| {
            library.tool.blame(explain::failure(error, sources, flags, library, deadline))
        })?;
        append_log(&mut log, &printed);
        Ok((image, log))
    }

    fn libdevice(&self) -> Result<Option<ToolFile>> {
        let Compiler { settings, runner, is_paired, .. } = self.compiler;
        if settings.forbids_libdevice {
            return Ok(None);
        }
        let find = || runner.toolchain.find(Role::Libdevice, *is_paired).map(|tool| tool.file);
        match self.sources.libdevice_user() {
            Some((function, module)) => find().map(Some).map_err(|error| {
                error.prefixed(&format!("{function} needs libdevice")).with_input(module)
            }),
            None => Ok(self.sources.unknown().next().and_then(|_| find().ok())),
        }
    }
}
