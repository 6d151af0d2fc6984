//! From inputs to checked modules: what is known about a link before a backend is chosen.

use std::borrow::Cow;

use super::check::{self, Named, Part, Survey};
use super::recovery::{Recoveries, Recovery};
use super::settings::Settings;
use super::{Emit, Linker, Plan, ir};
use crate::engine::exec::{Deadline, cores};
use crate::engine::tools::{Role, Tool};
use crate::link::format::{self, InputKind, Parsed};
use crate::{Error, ErrorKind, Input, Limits, Result};

/// Below this, starting threads costs more than hashing or parsing on one.
pub(super) const BYTES_PER_THREAD: usize = 512 << 10;

/// An input as a backend takes it, and what it holds.
pub(super) struct Module {
    pub(super) input: Input,
    pub(super) parsed: Parsed,
    /// What was logged while it was compiled from NVVM IR.
    pub(super) log: String,
    /// Whether its IR has weak functions that nothing is known to need, and that may be gone.
    pub(super) has_unkept_functions: bool,
}

impl Module {
    pub(super) fn parse(input: &Input, limits: &Limits) -> Result<Self> {
        let input = input.cleaned()?;
        let parsed = format::parse(input.name(), input.bytes(), limits)?;
        Ok(Self { input, parsed, log: String::new(), has_unkept_functions: false })
    }
}

pub(super) struct Prepared {
    pub(super) modules: Vec<Module>,
    pub(super) survey: Survey,
    pub(super) lto: bool,
    pub(super) has_device_runtime: bool,
    /// Whether libNVVM may have dropped a function that opaque code calls.
    pub(super) may_lack_weak_functions: bool,
}

impl Linker {
    /// Whether an input must go through libNVVM first.
    pub(super) fn has_nvvm_ir(&self) -> bool {
        self.inputs.iter().any(|input| input.kind() == InputKind::NvvmIr)
    }

    /// The settings that are left for the backend.
    pub(super) fn settings_for(&self, plan: &Plan) -> Cow<'_, Settings> {
        if self.has_nvvm_ir() && !plan.lto {
            Cow::Owned(self.settings.after_nvvm())
        } else {
            Cow::Borrowed(&self.settings)
        }
    }

    /// Finds a file. With NVVM IR, the linker is one that can read what libNVVM writes.
    pub(super) fn tool(&self, role: Role) -> Result<Tool> {
        self.runner.toolchain.find(role, self.has_nvvm_ir())
    }

    fn survey<'a>(&self, modules: impl IntoIterator<Item = &'a Module>) -> Result<Survey> {
        let named =
            |module: &'a Module| Named { name: module.input.name(), parsed: &module.parsed };
        check::survey(&Vec::from_iter(modules.into_iter().map(named)), self.arch.to_real())
    }

    pub(super) fn prepare(&self, recoveries: &Recoveries, deadline: &Deadline) -> Result<Prepared> {
        let keeps_weak = recoveries.has(&Recovery::KeepWeakFunctions);
        let mut prepared = self.prepared(self.modules(keeps_weak, deadline)?)?;
        let is_certain = recoveries.has(&Recovery::AddDeviceRuntime);
        if let Some(runtime) = self.device_runtime(&prepared.survey, is_certain)? {
            prepared.modules.push(runtime);
            prepared = self.prepared(prepared.modules)?;
        }
        self.check_calls(&prepared.survey, deadline)?;
        Ok(prepared)
    }

    /// `libcudadevrt`, if a failed link `is_certain` of the need, or it defines what is called.
    fn device_runtime(&self, survey: &Survey, is_certain: bool) -> Result<Option<Module>> {
        let called = survey.device_runtime_calls();
        if !is_certain && (called.is_empty() || self.settings.emit != Emit::Cubin) {
            return Ok(None);
        }
        let library = match self.tool(Role::DeviceRuntime) {
            // Opaque code may define those functions.
            Err(_) if !is_certain && survey.has_opaque_code() => return Ok(None),
            found => found.map_err(|error| {
                error
                    .prefixed("an input launches kernels from the device, which needs libcudadevrt")
            })?,
        };
        let runtime = Module::parse(&Input::read(&library.file.path)?, &Limits::default())?;
        let offered = self.survey([&runtime])?;
        let mut symbols = offered.all_parts().flat_map(Part::symbols);
        let is_needed = is_certain
            || offered.has_opaque_code()
            || symbols.any(|symbol| called.contains(symbol.name()));
        Ok(is_needed.then_some(runtime))
    }

    fn check_calls(&self, survey: &Survey, deadline: &Deadline) -> Result<()> {
        for call in check::wrong_calls(survey, self.inputs.len()) {
            let source = &self.inputs[call.input];
            if !call.caller.is_only_ir() || ir::may_call(self, source, call.function, deadline) {
                return Err(call.error);
            }
        }
        Ok(())
    }

    fn prepared(&self, modules: Vec<Module>) -> Result<Prepared> {
        let survey = self.survey(&modules)?;
        let lto = self.decide_lto(&survey)?;
        let is_one_ptx = matches!(&modules[..], [only] if only.input.kind() == InputKind::Ptx);
        if self.settings.emit == Emit::Relocatable && !is_one_ptx {
            let message = "a relocatable cubin comes from exactly one PTX or NVVM IR module, \
                           because nvJitLink's own incremental link can write wrong code";
            return Err(Error::new(ErrorKind::NotSupported, message).with_fix(
                "compile each module on its own; other kinds can be linked as they are",
            ));
        }
        let has_device_runtime = modules.len() > self.inputs.len();
        let may_lack_weak_functions =
            survey.has_opaque_code() && modules.iter().any(|it| it.has_unkept_functions);
        Ok(Prepared { modules, survey, lto, has_device_runtime, may_lack_weak_functions })
    }

    fn modules(&self, keeps_weak: bool, deadline: &Deadline) -> Result<Vec<Module>> {
        let bytes: usize = self.inputs.iter().map(|input| input.bytes().len()).sum();
        let threads = self.job_count().min(bytes / BYTES_PER_THREAD);
        let parsed = cores::map(&self.inputs, threads, |input| {
            let is_ir = input.kind() == InputKind::NvvmIr;
            (!is_ir).then(|| Module::parse(input, &self.runner.limits)).transpose()
        })?;
        let sources = self.inputs.iter().filter(|input| input.kind() == InputKind::NvvmIr);
        let mut compiled = if self.has_nvvm_ir() {
            // Faults in the other inputs are reported with the whole link's.
            let others = self.survey(parsed.iter().flatten()).ok();
            let to_lto_ir = self.settings.emit != Emit::Relocatable
                && (self.settings.prefers_lto()
                    || self.settings.lto.is_none()
                        && others.as_ref().is_some_and(Survey::needs_lto));
            // A relocatable cubin is for links that are yet to come.
            let keeps_weak = keeps_weak || self.settings.emit == Emit::Relocatable;
            let request = ir::Request { to_lto_ir, keeps_weak, others: others.as_ref() };
            ir::compile(self, &Vec::from_iter(sources), &request, deadline)?.into_iter()
        } else {
            Default::default()
        };
        Ok(parsed.into_iter().filter_map(|module| module.or_else(|| compiled.next())).collect())
    }

    fn decide_lto(&self, survey: &Survey) -> Result<bool> {
        let settings = &self.settings;
        let refuse = |message: &str, fix: &str| {
            Err(Error::new(ErrorKind::InvalidArgument, message).with_fix(fix))
        };
        let make_ir = "compile with `-dlto`, or pass NVVM IR";
        match settings.lto {
            _ if settings.emit.is_ir() && !survey.all_lto_ir() => {
                refuse("to emit PTX or LTO-IR, every input must be LTO-IR or NVVM IR", make_ir)
            }
            Some(true) if !survey.has_lto_ir() => {
                refuse("lto is on, but no input has LTO-IR", make_ir)
            }
            Some(false) if survey.needs_lto() => {
                refuse("lto is off, but an input has only LTO-IR", "leave lto unset")
            }
            _ => Ok(survey.needs_lto() || settings.prefers_lto() && survey.has_lto_ir()),
        }
    }
}
