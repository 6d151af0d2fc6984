//! What a search is told: the machine, explicit choices and needs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::component::Kind;
use crate::{Candidate, Component, Environment, FoundVia, Need};

/// Looks for the parts of CUDA, without loading or running any of them.
///
/// The first usable file wins, in this order:
///
/// 1. An explicit choice: [`file`](Self::file), [`root`](Self::root), `CUDA_DYN_<NAME>`,
///    `CUDA_DYN_ROOT`. A wrong choice is an error, not a reason to look on.
/// 2. A copy that the process has already loaded.
/// 3. Wheels in `VIRTUAL_ENV`.
/// 4. `CONDA_PREFIX`.
/// 5. `CUDA_PATH`, `CUDA_HOME`, `CUDA_ROOT`, `CUDA_TOOLKIT_PATH`.
/// 6. The loader's own places.
/// 7. Default roots such as `/usr/local/cuda`, then the user's and the system's site-packages.
/// 8. The run path of the shared library that this code is built into.
/// 9. What Python would import: `PYTHONPATH`, `.pth` files, the environment that holds this program,
///    and those on `PATH`.
/// 10. Toolkits and conda prefixes on `PATH`.
/// 11. What `cuda-link install` has fetched, the newest release first.
///
/// The driver's libraries skip the chosen root and steps 3 to 5 and 9 to 11, so that they are the ones that
/// the rest of the process gets. The working directory and stubs are never used.
#[derive(Clone, Debug)]
pub struct Search {
    pub(super) environment: Arc<Environment>,
    root: Option<PathBuf>,
    files: Vec<(Component, PathBuf)>,
    pub(super) needs: Vec<(Component, Need)>,
    /// A search that is not thorough ends at step 7.
    pub(super) is_thorough: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self::new()
    }
}

impl Search {
    /// A search of this process's environment, as it is now.
    pub fn new() -> Self {
        // SAFETY: what the real environment leads to is trusted, as the system's loader trusts it.
        unsafe { Self::in_environment(Environment::current()) }
    }

    /// A search of a made-up environment.
    ///
    /// # Safety
    ///
    /// Each library that is found and then loaded must be the one that its component describes,
    /// and sound to load as for [`Library::open`](crate::Library::open). Looking alone is safe.
    pub unsafe fn in_environment(environment: Environment) -> Self {
        Self {
            environment: Arc::new(environment),
            root: None,
            files: Vec::new(),
            needs: Vec::new(),
            is_thorough: true,
        }
    }

    /// Looks only in this toolkit, conda prefix, virtual environment or folder of unpacked wheels,
    /// whatever the variables say. The driver's libraries are found as before.
    ///
    /// # Safety
    ///
    /// As for [`in_environment`](Self::in_environment).
    #[must_use]
    pub unsafe fn root(mut self, path: impl AsRef<Path>) -> Self {
        self.root = Some(absolute(path.as_ref()));
        self
    }

    /// Uses this file for the component, and no other.
    ///
    /// # Safety
    ///
    /// As for [`in_environment`](Self::in_environment).
    #[must_use]
    pub unsafe fn file(mut self, component: &Component, path: impl AsRef<Path>) -> Self {
        self.files.push((*component, absolute(path.as_ref())));
        self
    }

    /// Passes over the copies of a component that don't meet a need. Needs add up.
    #[must_use]
    pub fn require(mut self, component: &Component, need: Need) -> Self {
        self.needs.push((*component, need));
        self
    }

    /// The machine that is searched.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub(super) fn thorough(self, is_thorough: bool) -> Self {
        Self { is_thorough, ..self }
    }

    /// The program's own choices come before the user's variables.
    pub(crate) fn chosen_file(&self, component: &Component) -> Option<Candidate> {
        if let Some((_, path)) = self.files.iter().rfind(|(chosen, _)| chosen == component) {
            return Some(Candidate { path: path.clone(), via: FoundVia::Caller });
        }
        if self.root.is_some() && component.kind != Kind::DriverLibrary {
            return None;
        }
        self.chosen_by(component.variable())
    }

    pub(super) fn chosen_root(&self, component: &Component) -> Option<Candidate> {
        match &self.root {
            _ if component.kind == Kind::DriverLibrary => None,
            Some(path) => Some(Candidate { path: path.clone(), via: FoundVia::Caller }),
            None => self.chosen_by("CUDA_DYN_ROOT".into()),
        }
    }

    fn chosen_by(&self, variable: String) -> Option<Candidate> {
        let path = absolute(Path::new(self.environment.variable(&variable)?));
        Some(Candidate { path, via: FoundVia::Variable(variable) })
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}
