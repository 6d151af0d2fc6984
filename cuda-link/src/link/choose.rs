//! Choosing the backend for one link.

use super::check::Part;
use super::prepare::Prepared;
use super::{Backend, Emit, Feature, Linker, Plan, backend, feature, split};
use crate::format::InputKind;
use crate::run::Deadline;
use crate::toolchain::{Role, Tool};
use crate::{Error, ErrorKind, Result, Version};

/// A backend that can do the link.
pub(super) struct Choice {
    pub(super) plan: Plan,
    pub(super) library: Tool,
    /// Present exactly when the plan is split.
    pub(super) ptxas: Option<Tool>,
}

pub(super) struct Chooser<'a> {
    pub(super) linker: &'a Linker,
    /// `None` when a plan is asked for before any input is added.
    pub(super) prepared: Option<&'a Prepared>,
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

    /// The other backend, now that `failed` gave `error`.
    pub(super) fn after(&self, failed: Backend, error: Error) -> Result<Choice> {
        let other = match failed {
            Backend::NvJitLink => Backend::Driver,
            Backend::Driver => Backend::NvJitLink,
        };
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
        let settings = &self.linker.settings;
        let lto = self.prepared.map_or(settings.prefers_lto(), |prepared| prepared.lto);
        let warnings = self.prepared.map_or(Vec::new(), |it| it.survey.warnings().to_vec());
        let path = library.file.path.clone();
        let mut plan =
            Plan { backend, library: path, release, reason, lto, is_split: false, warnings };
        let ptxas = self
            .check(&plan)
            .and_then(|()| self.check_reach(&mut plan))
            .and_then(|()| split::choose(self.linker, self.prepared, &mut plan, self.deadline))
            .map_err(|error| error.with_library(&library.file.path, Some(release)))?;
        Ok(Choice { plan, library, ptxas })
    }

    fn library(&self, backend: Backend) -> Result<(Tool, Version)> {
        match backend {
            Backend::NvJitLink => {
                let library = self.linker.tool(Role::Linker)?;
                let release = backend::nvjitlink_release(&library, self.linker.settings.emit)?;
                Ok((library, release))
            }
            Backend::Driver => {
                let library = self.linker.tool(Role::Driver)?;
                let release =
                    backend::driver_release(&library, &self.linker.runner, self.deadline)?;
                Ok((library, release))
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
