//! One compile from end to end: cache, checks, options, libNVVM, checks.

use std::sync::Arc;

use super::calls::CompileJob;
use super::prepared::Prepared;
use super::probe::OLDER_LLVM;
use super::sources::{Source, Sources};
use super::{Compiled, Emit, Probe, Settings, explain};
use crate::error::append_log;
use crate::exec::{Memo, ToolFile};
use crate::format::float_note;
use crate::format::nvvm_ir::{Global, Outline, is_libdevice};
use crate::tools::{Cached, Executor, KeyParts, Role};
use crate::{Arch, Error, ErrorKind, FloatOptions, Input, Result};

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) arch: Arch,
    /// Each module, with whether it is a library that is added lazily.
    pub(crate) inputs: &'a [(Input, bool)],
    pub(crate) settings: &'a Settings,
}

/// The files that shape a compile, the compiler first.
pub(crate) const TOOLS: &[Role] = &[Role::Nvvm, Role::Libdevice];

pub(crate) fn compile(request: Request, executor: &Executor) -> Result<Cached<Compiled>> {
    let source = request.inputs.first().map_or("", |(input, _)| input.name());
    let _span = crate::exec::span!("compile", source = source, arch = request.arch);
    request.check()?;
    let tools =
        if executor.runner.cache.is_some() { executor.identify(TOOLS)? } else { Vec::new() };
    executor.cached(
        || request.parts(tools),
        || Prepared::new(request, executor)?.in_either_dialect(Prepared::compile),
    )
}

pub(crate) fn verify(request: Request, executor: &Executor) -> Result<String> {
    request.check()?;
    Prepared::new(request, executor)?.in_either_dialect(|prepared| {
        let has_head = prepared.sources.0.iter().any(Source::is_behind_head);
        let head = has_head.then(|| prepared.sources.keep_alive(Emit::Ptx, None)).transpose()?;
        let job = CompileJob { keep_alive: head.flatten(), ..prepared.verify_job() };
        prepared.run(job).map(|(_, log)| log)
    })
}

/// Whether `module` calls the function `name` as it declares it. An outline can't tell.
pub(crate) fn may_call(request: Request, module: &Input, name: &str, executor: &Executor) -> bool {
    let settings = &mut Settings { emit: Emit::Ptx, ..request.settings.clone() };
    settings.options.libdevice.is_off = true;
    let alone = Request { inputs: &[(module.clone(), false)], settings, ..request };
    let Ok(compiled) = compile(alone, executor) else { return true };
    let ptx = String::from_utf8_lossy(compiled.value.bytes());
    let code = ptx.lines().map(|line| line.split("//").next().unwrap_or_default());
    // A call has the name in a list of operands.
    code.flat_map(str::split_whitespace).any(|word| word.strip_suffix(',') == Some(name))
}

/// Gives `None` if libdevice has a fault, which is for the compile to report.
fn functions_of_libdevice(executor: &Executor) -> Option<Arc<[Global]>> {
    static READ: Memo<Arc<[Global]>> = Memo::new();
    let file = executor.tool(Role::Libdevice).ok()?.file;
    let read = || {
        Ok::<_, Error>(Outline::read(Input::read(&file.path)?.bytes())?.into_exports().collect())
    };
    READ.get(&file, read).ok()
}

impl Request<'_> {
    fn check(self) -> Result<()> {
        self.settings.validate(self.arch)?;
        if self.inputs.iter().all(|&(_, is_lazy)| is_lazy) {
            return Err(Error::invalid("there is no module to compile"));
        }
        Ok(())
    }

    fn parts(self, tools: Vec<ToolFile>) -> Option<KeyParts> {
        let Self { arch, inputs, settings } = self;
        let contents = Vec::from_iter(inputs.iter().map(|(input, is_lazy)| (input.key(), is_lazy)));
        let parts = KeyParts::new(&("nvvm", arch.to_virtual(), settings, contents), tools)?;
        (!settings.options.names_a_file())
            .then(|| parts.naming(inputs.iter().map(|(input, _)| input)))
    }
}

impl<'a> Prepared<'a> {
    fn new(request: Request<'a>, executor: &'a Executor) -> Result<Self> {
        let Request { arch, inputs, settings } = request;
        let sources = Sources::read(inputs)?;
        let uses_libdevice =
            sources.libdevice_user().is_some() && !settings.options.libdevice.is_off;
        let libdevice = uses_libdevice.then(|| functions_of_libdevice(executor)).flatten();
        for (caller, function, error) in sources.wrong_calls(&libdevice.unwrap_or_default()) {
            if may_call(request, caller, function, executor) {
                return Err(error);
            }
        }
        let library = Probe::of(executor)?;
        let flags = settings.flags(arch, |set| library.accepts(set, executor))?;
        Ok(Self { settings, executor, sources, library, flags, has_changed_dialect: false })
    }

    /// Does `step`, with the newest NVVM if the usual one can't read the modules.
    fn in_either_dialect<T>(mut self, step: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let attempt = |prepared: &Self| {
            prepared.check_attributes()?;
            prepared.check_lazy_bitcode()?;
            step(prepared)
        };
        let may_suit_older =
            !self.sources.0.iter().any(|source| source.outline.has_opaque_pointers);
        let first = match may_suit_older.then(|| attempt(&self)) {
            Some(result) if !result.as_ref().is_err_and(explain::is_unreadable) => return result,
            first => first,
        };
        match self.flags.with_newest_nvvm(|set| self.library.accepts(set, self.executor))? {
            Some(flags) => {
                (self.flags, self.has_changed_dialect) = (flags, true);
                attempt(&self)
            }
            None => first.unwrap_or_else(|| attempt(&self)),
        }
    }

    /// LLVM 7 takes a newer attribute for a string, and reads on past the end of its record.
    fn check_attributes(&self) -> Result<()> {
        match self.sources.0.iter().find(|source| source.outline.has_newer_attributes) {
            Some(source) if self.llvm_release()? == OLDER_LLVM => {
                Err(self.explained(explain::unread(source)))
            }
            _ => Ok(()),
        }
    }

    /// Bitcode that libNVVM can't read is an error if added plainly, and an abort if added lazily.
    fn check_lazy_bitcode(&self) -> Result<()> {
        for source in self.sources.0.iter().filter(|source| source.is_added_lazily()) {
            // The newest NVVM would abort on a plain module with no layout.
            if source.outline.layout.is_empty() && self.flags.use_newest_nvvm() {
                continue;
            }
            let written = source.outline.llvm_release().unwrap_or_default();
            if written <= OLDER_LLVM || written <= self.llvm_release()? {
                continue;
            }
            let (flags, modules) = (self.flags.passed.clone(), vec![source.buffer(false)]);
            match self.run(CompileJob { flags, modules, verifies: true, ..CompileJob::default() }) {
                Err(error) if error.kind() != ErrorKind::Rejected => return Err(error),
                Err(error) if explain::is_unreadable(&error) => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    fn compile(&self) -> Result<Compiled> {
        let (emit, tool) = (self.flags.emit(), &self.library.tool);
        let settings = self.settings;
        let (mut image, log) = self.run(CompileJob {
            libdevice: self.libdevice().map_err(|error| tool.blame(error))?,
            keep_alive: self.sources.keep_alive(emit, settings.kept_for_link.as_deref())?,
            verifies: !settings.options.verify_first.is_off,
            compiles: true,
            ..self.verify_job()
        })?;
        if emit == Emit::Ptx {
            image.pop_if(|last| *last == 0);
        } else {
            float_note::write(&mut image, FloatOptions::of_flags(&self.flags.passed))?;
        }
        let checked = self.sources.check_result(emit, &image);
        checked.map_err(|error| tool.blame(error.with_log(&log)))?;
        let release = match tool.found.release().filter(|release| release.patch().is_some()) {
            Some(release) => release,
            None => self.library.facts(None, self.executor)?.release,
        };
        let unchecked = "is bitcode of an unknown version: LTO keeps only its @llvm.used kernels";
        let unknown = self.sources.unknown().filter(|source| !source.is_lazy);
        let dialect = "compiled with the newest NVVM, because the older one can't read the IR";
        let dialect = self.has_changed_dialect.then(|| dialect.to_owned());
        Ok(Compiled {
            adaptations: self.sources.adaptations().chain(dialect).collect(),
            image: image.into(),
            kernels: self.sources.kernel_names(),
            log,
            library: tool.file.path.clone(),
            release,
            warnings: unknown
                .map(|source| format!("{} {unchecked}", source.input.name()))
                .collect(),
            options: self.flags.passed.clone(),
            left_out: self.flags.left_out.clone(),
            is_cached: false,
        })
    }

    fn verify_job(&self) -> CompileJob {
        let (modules, libraries) = self.sources.buffers();
        let flags = self.flags.passed.clone();
        CompileJob { flags, modules, libraries, verifies: true, ..CompileJob::default() }
    }

    fn run(&self, job: CompileJob) -> Result<(Vec<u8>, String)> {
        let result = self.executor.run(&self.library.tool.file, job);
        let ((image, mut log), printed) = result.map_err(|error| self.explained(error))?;
        append_log(&mut log, &printed);
        Ok((image.into(), log))
    }

    fn libdevice(&self) -> Result<Option<ToolFile>> {
        let is_given = self.sources.0.iter().any(|source| is_libdevice(source.input.bytes()));
        if self.settings.options.libdevice.is_off || is_given {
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
