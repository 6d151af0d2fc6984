//! From inputs to checked modules: what is known about a link before a backend is chosen.

use std::borrow::Cow;

use super::check::{self, Named, Survey};
use super::settings::Settings;
use super::{Emit, Linker, Plan, ir};
use crate::format::{self, InputKind, Parsed};
use crate::run::{Deadline, cores};
use crate::toolchain::{Role, Tool};
use crate::{Error, ErrorKind, Input, Limits, Result};

/// Below this, starting threads costs more than hashing or parsing on one.
pub(super) const BYTES_PER_THREAD: usize = 512 << 10;

/// An input as a backend takes it, and what it holds.
pub(super) struct Module {
    pub(super) input: Input,
    pub(super) parsed: Parsed,
    /// What was logged while it was compiled from NVVM IR.
    pub(super) log: String,
}

impl Module {
    pub(super) fn parse(input: &Input, limits: &Limits) -> Result<Self> {
        let input = input.cleaned()?;
        let parsed = format::parse(input.name(), input.bytes(), limits)?;
        Ok(Self { input, parsed, log: String::new() })
    }
}

pub(super) struct Prepared {
    pub(super) modules: Vec<Module>,
    pub(super) survey: Survey,
    pub(super) lto: bool,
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

    pub(super) fn prepare(&self, deadline: &Deadline) -> Result<Prepared> {
        let prepared = self.prepared(self.modules(deadline)?)?;
        if prepared.survey.needs_device_runtime() && self.settings.emit == Emit::Cubin {
            return self.with_device_runtime(prepared);
        }
        Ok(prepared)
    }

    pub(super) fn with_device_runtime(&self, prepared: Prepared) -> Result<Prepared> {
        let library = self.tool(Role::DeviceRuntime).map_err(|error| {
            error.prefixed("an input launches kernels from the device, which needs libcudadevrt")
        })?;
        let mut modules = prepared.modules;
        modules.push(Module::parse(&Input::read(&library.file.path)?, &Limits::default())?);
        self.prepared(modules)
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
        Ok(Prepared { modules, survey, lto })
    }

    fn modules(&self, deadline: &Deadline) -> Result<Vec<Module>> {
        let bytes: usize = self.inputs.iter().map(|input| input.bytes().len()).sum();
        let threads = self.job_count().min(bytes / BYTES_PER_THREAD);
        let parsed = cores::map(&self.inputs, threads, |input| {
            let is_ir = input.kind() == InputKind::NvvmIr;
            (!is_ir).then(|| Module::parse(input, &self.runner.limits)).transpose()
        })?;
        let sources = self.inputs.iter().filter(|input| input.kind() == InputKind::NvvmIr);
        let mut compiled = if self.has_nvvm_ir() {
            let others_need_lto =
                || self.survey(parsed.iter().flatten()).is_ok_and(|s| s.needs_lto());
            let to_lto_ir = self.settings.emit != Emit::Relocatable
                && (self.settings.prefers_lto()
                    || self.settings.lto.is_none() && others_need_lto());
            ir::compile(self, &Vec::from_iter(sources), to_lto_ir, deadline)?.into_iter()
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
