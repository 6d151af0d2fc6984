//! Choosing the backend for one link.

use super::reach::{check_reach, check_support, too_new_compiler};
use super::{Piece, Plan, Planner, warnings};
use crate::exec::{note, span};
use crate::link::request::Emit;
use crate::options::Backend;
use crate::tools::Role;
use crate::tools::backend::Library;
use crate::tools::culink::surely_loads;
use crate::tools::ptxas::{Mode, Ptxas};
use crate::{Error, ErrorKind, Result};

/// A way to do the link.
pub(crate) struct Route {
    pub(crate) plan: Plan,
    pub(crate) library: Library,
    /// The work for `ptxas`. The backend compiles the other modules itself.
    pub(crate) pieces: Vec<Piece>,
}

/// Whether the other backend may still succeed after this error.
pub(crate) fn allows_fallback(error: &Error) -> bool {
    use ErrorKind::{Driver, InputTooNew, MissingFunction, MissingLibrary, NotSupported};
    matches!(error.kind(), MissingLibrary | MissingFunction | NotSupported | InputTooNew | Driver)
        && !error.is_out_of_resources()
}

/// The error when `first` failed and the other backend can't take over.
pub(crate) fn neither(first: Error, other: Backend, other_error: Error) -> Error {
    if !allows_fallback(&other_error) {
        return other_error;
    }
    first.suffixed(&format!("{other} can't take over: {}", other_error.summary()))
}

impl Planner<'_> {
    pub(crate) fn route(&self) -> Result<Route> {
        let _span = span!("plan");
        let mut route = if let Some((failed, error)) = &self.setbacks.failed_backend {
            self.take_over_from(*failed, error)?
        } else if let Some(route) = self.ptxas_alone()? {
            route
        } else if let Some(backend) = self.request.options.backend {
            self.through(backend, "the caller chose it")?
        } else {
            self.first_that_can()?
        };
        route.plan.warnings.extend(self.unloadable(&route.library));
        let Plan { backend, release, reason, lto, modules, warnings, .. } = &route.plan;
        note!(
            "chose",
            backend = backend,
            release = release,
            lto = lto,
            pieces = route.pieces.len(),
            because = reason
        );
        for module in modules {
            note!("module", name = module.name, compilation = format!("{:?}", module.compilation));
        }
        warnings.iter().for_each(|warning| note!("warning", text = warning));
        Ok(route)
    }

    fn first_that_can(&self) -> Result<Route> {
        let mut route = match self.through(Backend::NvJitLink, "it can do this link") {
            Err(error) if allows_fallback(&error) => {
                return self.take_over_from(Backend::NvJitLink, &error);
            }
            route => route?,
        };
        let Some(problem) = self.unloadable(&route.library) else { return Ok(route) };
        self.fall_back(Backend::Driver, &problem).or_else(|error| {
            route.plan.reason = format!("the driver can't do this link: {}", error.summary());
            Ok(route)
        })
    }

    /// A lone module needs no linker, so any `ptxas` will do that reads it and suits the driver.
    fn ptxas_alone(&self) -> Result<Option<Route>> {
        if !self.may_need_no_linker() {
            return Ok(None);
        }
        let ptxas = match Ptxas::find(self.executor) {
            Err(error) if error.kind() == ErrorKind::MissingLibrary => return Ok(None),
            found => found?,
        };
        let (backend, Ptxas { file, release }) = (Backend::NvJitLink, ptxas.clone());
        let linker =
            self.library(backend).ok().filter(|linker| linker.release.without_patch() == release);
        let library = linker.unwrap_or(Library { backend, file, release });
        let reason = match self.request.options.backend {
            Some(_) => "the caller chose it",
            None => "a lone module needs only ptxas",
        };
        // Where this `ptxas` won't do, the usual way tells why.
        let route = self.with(library, reason, &|| Ok(ptxas.clone())).ok();
        let finishes =
            |route: &Route| route.pieces.iter().any(|piece| piece.mode == Mode::Finished);
        Ok(route.filter(|route| finishes(route) && self.unloadable(&route.library).is_none()))
    }

    fn take_over_from(&self, failed: Backend, error: &Error) -> Result<Route> {
        let route = self.fall_back(failed.other(), &error.summary());
        route.map_err(|second| neither(error.clone(), failed.other(), second))
    }

    fn fall_back(&self, backend: Backend, problem: &str) -> Result<Route> {
        let mut route = self.through(backend, problem)?;
        route.plan.warnings.push(format!("fell back to {backend}: {problem}"));
        Ok(route)
    }

    fn through(&self, backend: Backend, reason: &str) -> Result<Route> {
        let library = self.library(backend)?;
        let release = library.release;
        self.with(library, reason, &|| Ptxas::matching(release, self.executor))
    }

    fn with(
        &self,
        library: Library,
        reason: &str,
        ptxas: &dyn Fn() -> Result<Ptxas>,
    ) -> Result<Route> {
        let (request, selection) = (self.request, self.selection);
        let blame = |error| library.blame(error);
        check_support(request, selection, &library)
            .map_err(|error| blame(too_new_compiler(error, request, &library, self.executor)))?;
        let too_late = check_reach(request, selection, library.backend).map_err(blame)?;
        let mut plan = Plan::new(library.backend, library.file.path.clone(), library.release);
        (plan.reason, plan.lto) = (reason.into(), selection.lto);
        plan.warnings = [warnings::of_inputs(request.options, selection), too_late].concat();
        let pieces = self.divide(&mut plan, ptxas).map_err(blame)?;
        plan.warnings.extend(warnings::dropped_setmaxnreg(selection, &plan));
        Ok(Route { plan, library, pieces })
    }

    fn library(&self, backend: Backend) -> Result<Library> {
        Library::find(backend, self.request.emit.form(), self.executor)
    }

    /// Why the installed driver could not load what `linker` makes, if that is so.
    fn unloadable(&self, linker: &Library) -> Option<String> {
        let request = self.request;
        if linker.backend != Backend::NvJitLink
            || request.emit != Emit::Cubin
            || request.is_to_ship()
        {
            return None;
        }
        let driver = self.executor.tool(Role::Driver).ok()?;
        if surely_loads(&driver, linker.release.major()) {
            return None;
        }
        self.executor.note_use(&driver.file);
        let runs = self.library(Backend::Driver).ok()?.release;
        let problem = format!(
            "the installed driver runs CUDA {runs} and can't load cubins from nvJitLink {}; update \
             the driver, or install nvJitLink {}.x",
            linker.release,
            runs.major(),
        );
        (runs.major() < linker.release.major()).then_some(problem)
    }
}
