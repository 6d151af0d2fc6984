//! Choosing the backend for one link.

use super::check::{Part, warnings};
use super::pieces::{Assembly, Divider};
use super::prepare::Prepared;
use super::ptxas::Ptxas;
use super::recovery::Recoveries;
use super::{Backend, Emit, Feature, Linker, Plan, backend, feature};
use crate::engine::exec::Deadline;
use crate::engine::tools::{Role, ToolFile};
use crate::link::format::InputKind;
use crate::{Error, ErrorKind, Result, Version};

/// A way to do the link.
pub(super) struct Choice {
    pub(super) plan: Plan,
    pub(super) library: ToolFile,
    pub(super) assembly: Option<Assembly>,
}

pub(super) struct Chooser<'a> {
    pub(super) linker: &'a Linker,
    /// `None` when a plan is asked for before any input is added.
    pub(super) prepared: Option<&'a Prepared>,
    pub(super) recoveries: &'a Recoveries,
    pub(super) deadline: &'a Deadline,
}

/// Whether the other backend may still succeed after this error.
pub(super) fn allows_fallback(error: &Error) -> bool {
    use ErrorKind::{Driver, InputTooNew, MissingFunction, MissingLibrary, NotSupported};
    matches!(error.kind(), MissingLibrary | MissingFunction | NotSupported | InputTooNew | Driver)
}

/// The error when `first` failed and the other backend can't take over.
pub(super) fn neither(first: Error, other: Backend, other_error: Error) -> Error {
    if !allows_fallback(&other_error) {
        return other_error;
    }
    first.suffixed(&format!("{other} can't take over: {}", other_error.summary()))
}

impl Chooser<'_> {
    pub(super) fn choose(&self) -> Result<Choice> {
        if let Some((failed, error)) = self.recoveries.failed_backend() {
            return self.after(failed, error.clone());
        }
        if let Some(choice) = self.ptxas_alone()? {
            return Ok(choice);
        }
        if let Some(backend) = self.linker.settings.backend {
            let mut choice = self.consider(backend, "the caller chose it".into())?;
            choice.plan.warnings.extend(self.unloadable(&choice.plan));
            return Ok(choice);
        }
        let mut first = match self.consider(Backend::NvJitLink, "it can do this link".into()) {
            Ok(choice) => choice,
            Err(error) if allows_fallback(&error) => return self.after(Backend::NvJitLink, error),
            Err(error) => return Err(error),
        };
        let Some(problem) = self.unloadable(&first.plan) else { return Ok(first) };
        self.fall_back(Backend::Driver, &problem).or_else(|error| {
            first.plan.reason = format!("the driver can't do this link: {}", error.summary());
            first.plan.warnings.push(problem);
            Ok(first)
        })
    }

    /// A lone module needs no linker, so any `ptxas` will do that reads it and suits the driver.
    fn ptxas_alone(&self) -> Result<Option<Choice>> {
        let settings = &self.linker.settings;
        let Some(divider) = self.divider().filter(Divider::may_need_no_linker) else {
            return Ok(None);
        };
        let ptxas = match Ptxas::new(self.linker.tool(Role::Ptxas), self.deadline) {
            Err(error) if error.kind() == ErrorKind::MissingLibrary => return Ok(None),
            found => found?,
        };
        let linker = self.library(Backend::NvJitLink).ok();
        let (library, release) = linker
            .filter(|(_, release)| release.without_patch() == ptxas.release)
            .unwrap_or((ptxas.file.clone(), ptxas.release));
        let reason = match settings.backend {
            Some(_) => "the caller chose it",
            None => "a lone module needs only ptxas",
        };
        let mut plan = self.plan(Backend::NvJitLink, &library, release, reason.into());
        if self.check(&plan).is_err() || self.unloadable(&plan).is_some() {
            return Ok(None);
        }
        let assembly = divider.divide(&mut plan, || Ok(ptxas))?.filter(Assembly::finishes);
        Ok(assembly.is_some().then_some(Choice { plan, library, assembly }))
    }

    /// The other backend, now that `failed` gave `error`.
    fn after(&self, failed: Backend, error: Error) -> Result<Choice> {
        let other = failed.other();
        match self.fall_back(other, &error.summary()) {
            Ok(mut choice) => {
                choice.plan.warnings.extend(self.unloadable(&choice.plan));
                Ok(choice)
            }
            Err(other_error) => Err(neither(error, other, other_error)),
        }
    }

    fn fall_back(&self, backend: Backend, problem: &str) -> Result<Choice> {
        let mut choice = self.consider(backend, problem.into())?;
        choice.plan.warnings.push(format!("fell back to {backend}: {problem}"));
        Ok(choice)
    }

    fn consider(&self, backend: Backend, reason: String) -> Result<Choice> {
        let (library, release) = self.library(backend)?;
        let mut plan = self.plan(backend, &library, release, reason);
        let ptxas = || Ptxas::matching(self.linker.tool(Role::Ptxas), release, self.deadline);
        let assembly = self
            .check(&plan)
            .and_then(|()| self.check_reach(&mut plan))
            .and_then(|()| match self.divider() {
                Some(divider) => divider.divide(&mut plan, ptxas),
                None if self.linker.settings.must_split() => {
                    (plan.is_split, plan.ptxas) = (true, Some(ptxas()?.file.path));
                    Ok(None)
                }
                None => Ok(None),
            })
            .map_err(|error| error.with_library(&library.path, Some(release)))?;
        Ok(Choice { plan, library, assembly })
    }

    fn divider(&self) -> Option<Divider<'_>> {
        let Prepared { survey, lto, .. } = self.prepared?;
        let (settings, recoveries) = (&self.linker.settings, self.recoveries);
        Some(Divider { settings, survey, lto: *lto, recoveries })
    }

    /// A plan that has the warnings about the inputs, but nothing yet about their compilation.
    fn plan(&self, backend: Backend, library: &ToolFile, release: Version, reason: String) -> Plan {
        let settings = &self.linker.settings;
        let mut plan = Plan { reason, ..Plan::new(backend, library.path.clone(), release) };
        let Some(Prepared { survey, lto, .. }) = self.prepared else {
            return Plan { lto: settings.prefers_lto(), ..plan };
        };
        plan.warnings = [survey.warnings(), &warnings::twin_kernels(survey)].concat();
        if !settings.debug && settings.opt_level != Some(0) {
            plan.warnings.extend(warnings::debug_targets(survey, *lto));
        }
        let protects = feature::PROTECTS_WHOLE_PROGRAMS;
        if settings.stack_protector && *lto && survey.all_lto_ir() && !protects.contains(release) {
            plan.warnings.push(format!(
                "stack_protector may have no effect: the LTO of CUDA {release} leaves the canaries \
                 out (fix: {}, or link without LTO)",
                protects.upgrade_from(release)
            ));
        }
        Plan { lto: *lto, ..plan }
    }

    fn library(&self, backend: Backend) -> Result<(ToolFile, Version)> {
        match backend {
            Backend::NvJitLink => {
                let library = self.linker.tool(Role::Linker)?;
                let release = backend::nvjitlink_release(&library, self.linker.settings.emit)?;
                Ok((library.file, release))
            }
            Backend::Driver => {
                let library = self.linker.tool(Role::Driver)?;
                let release =
                    backend::driver_release(&library, &self.linker.runner, self.deadline)?;
                Ok((library.file, release))
            }
        }
    }

    /// Refuses what the planned backend can't do, or would silently ignore.
    fn check(&self, plan: &Plan) -> Result<()> {
        let (arch, settings) = (&self.linker.arch, self.linker.settings_for(plan));
        let Plan { backend, release, .. } = *plan;
        let lacks = |what: &str, feature: Feature| {
            let fix = match feature.releases(Backend::NvJitLink).first_from(release) {
                Some(first) if first > release => format!("use nvJitLink {first} or later"),
                _ => "use nvJitLink".into(),
            };
            let message = format!("{backend} (CUDA {release}) does not support {what}");
            Error::new(ErrorKind::NotSupported, message).with_fix(fix)
        };
        if let Some((name, feature)) = settings.needs(plan.lto).find(|need| !plan.supports(need.1))
        {
            return Err(lacks(&format!("the option {name}"), feature));
        }
        if let Some(name) = settings.ir_options().next().filter(|_| !plan.lto) {
            let message = format!("the option {name} needs LTO: without it {backend} ignores it");
            return Err(Error::new(ErrorKind::InvalidArgument, message)
                .with_fix("set it when the PTX is made, or link LTO-IR or NVVM IR with lto on"));
        }
        if let Some(fix) = feature::way_to(*arch, backend, release) {
            let message = format!("{backend} (CUDA {release}) does not support {arch}");
            return Err(Error::new(ErrorKind::NotSupported, message).with_fix(fix));
        }
        let Some(prepared) = self.prepared else { return Ok(()) };
        let unknown = prepared.modules.iter().find(|it| it.input.kind() == InputKind::Unknown);
        if let Some(module) = unknown.filter(|_| !plan.supports(Feature::UnknownInputs)) {
            return Err(backend::unknown_kind().with_input(module.input.name()));
        }
        prepared.survey.readable_by(release, plan.lto)
    }

    /// Refuses an option that comes too late for every input, and warns if it does for some.
    fn check_reach(&self, plan: &mut Plan) -> Result<()> {
        let Some(prepared) = self.prepared else { return Ok(()) };
        let settings = self.linker.settings_for(plan);
        // The device runtime comes last, and is not the caller's to compile.
        let parts = || (0..self.linker.inputs.len()).flat_map(|input| prepared.survey.parts(input));
        let ir_options = settings.ir_options().map(|name| (name, true));
        for (name, needs_ir) in
            ir_options.chain(settings.compile_options().map(|name| (name, false)))
        {
            let is_too_late = |part: &&Part| {
                if needs_ir { !part.is_ir(plan.lto) } else { part.is_compiled(plan.lto) }
            };
            let Some(first) = parts().find(is_too_late) else { continue };
            if parts().all(|part| is_too_late(&part)) {
                let message = format!(
                    "the option {name} can't take effect: {} has nothing left to compile",
                    plan.backend
                );
                return Err(Error::new(ErrorKind::InvalidArgument, message)
                    .with_fix("set it when the inputs are compiled"));
            }
            plan.warnings.push(format!(
                "the option {name} does not reach inputs that are already compiled, such as {}",
                first.name
            ));
        }
        Ok(())
    }

    /// Why the installed driver could not load what `plan` makes, if that is so.
    fn unloadable(&self, plan: &Plan) -> Option<String> {
        if plan.backend != Backend::NvJitLink || self.linker.settings.emit != Emit::Cubin {
            return None;
        }
        let driver = self.linker.tool(Role::Driver).ok()?;
        // The file's name usually settles it, and spares loading the driver.
        let branch =
            driver.found.file()?.driver_version().and_then(|it| it.split('.').next()?.parse().ok());
        let lowest = cuda_dyn::catalog::lowest_driver(plan.release.major());
        if branch.zip(lowest).is_some_and(|(branch, lowest): (u32, _)| branch >= lowest) {
            return None;
        }
        let runs = backend::driver_release(&driver, &self.linker.runner, self.deadline).ok()?;
        (runs.major() < plan.release.major()).then(|| {
            format!(
                "the installed driver runs CUDA {runs} and can't load cubins from nvJitLink {}; \
                 update the driver, or install nvJitLink {}.x",
                plan.release,
                runs.major(),
            )
        })
    }
}
