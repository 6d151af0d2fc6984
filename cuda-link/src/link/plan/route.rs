//! Choosing the backend for one link.

use super::divide::Divider;
use super::options::{check_reach, check_support, too_new_compiler};
use super::{Piece, Plan, warnings};
use crate::engine::{Executor, Role, Tool, note, span};
use crate::link::backend::{Library, Ptxas};
use crate::link::request::{Backend, Emit, Mode, Recovery, Request};
use crate::link::select::Selection;
use crate::{Error, ErrorKind, Result};

/// A way to do the link.
pub(crate) struct Route {
    pub(crate) plan: Plan,
    pub(crate) library: Library,
    /// The work for `ptxas`. The backend compiles the other modules itself.
    pub(crate) pieces: Vec<Piece>,
}

impl Route {
    /// Whether `ptxas` gets other text than the modules'.
    pub(crate) fn has_excerpts(&self) -> bool {
        self.pieces.iter().any(|piece| piece.excerpt.is_some())
    }

    /// Whether `ptxas` leaves nothing to link.
    pub(crate) fn finishes_in_ptxas(&self) -> bool {
        self.pieces.iter().any(|piece| piece.mode == Mode::Finished)
    }
}

pub(crate) struct Planner<'a> {
    pub(crate) request: Request<'a>,
    pub(crate) selection: &'a Selection,
    pub(crate) executor: &'a Executor<'a>,
}

/// Whether the driver's name shows that it loads the cubins of this major release. That spares loading it.
pub(crate) fn surely_loads(driver: &Tool, major: u32) -> bool {
    let version = driver.found.file().and_then(|file| file.driver_version());
    let branch = version.and_then(|it| it.split('.').next()?.parse().ok());
    let lowest = cuda_dyn::catalog::lowest_driver(major);
    branch.zip(lowest).is_some_and(|(branch, lowest): (u32, _)| branch >= lowest)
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
        let failed = self.request.recoveries.iter().find_map(Recovery::failed_backend);
        let mut route = if let Some((failed, error)) = failed {
            self.fall_back(failed.other(), &error.summary())?
        } else if let Some(route) = self.ptxas_alone()? {
            route
        } else if let Some(backend) = self.request.settings.backend {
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
                let other = self.fall_back(Backend::Driver, &error.summary());
                return other.map_err(|other| neither(error, Backend::Driver, other));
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
        if !self.divider().may_need_no_linker() {
            return Ok(None);
        }
        let ptxas = match Ptxas::find(self.executor) {
            Err(error) if error.kind() == ErrorKind::MissingLibrary => return Ok(None),
            found => found?,
        };
        let (backend, Ptxas { file, release }) = (Backend::NvJitLink, ptxas.clone());
        let linker = self.library(backend).ok().filter(|it| it.release.without_patch() == release);
        let library = linker.unwrap_or(Library { backend, file, release });
        let reason = match self.request.settings.backend {
            Some(_) => "the caller chose it",
            None => "a lone module needs only ptxas",
        };
        // Where this `ptxas` won't do, the usual way tells why.
        let route = self.with(library, reason, &|| Ok(ptxas.clone())).ok();
        Ok(route.filter(|it| it.finishes_in_ptxas() && self.unloadable(&it.library).is_none()))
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
        plan.warnings = [warnings::of_inputs(request.settings, selection), too_late].concat();
        let pieces = self.divider().divide(&mut plan, ptxas).map_err(blame)?;
        plan.warnings.extend(warnings::dropped_setmaxnreg(selection, &plan));
        Ok(Route { plan, library, pieces })
    }

    fn divider(&self) -> Divider<'_> {
        let Request { settings, recoveries, .. } = self.request;
        Divider { settings, selection: self.selection, recoveries, executor: self.executor }
    }

    fn library(&self, backend: Backend) -> Result<Library> {
        Library::find(backend, self.request.settings.emit, self.executor)
    }

    /// Why the installed driver could not load what `linker` makes, if that is so.
    fn unloadable(&self, linker: &Library) -> Option<String> {
        let settings = self.request.settings;
        if linker.backend != Backend::NvJitLink
            || settings.emit != Emit::Cubin
            || settings.is_to_ship()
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
