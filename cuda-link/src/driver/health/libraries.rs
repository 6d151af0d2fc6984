//! Whether the loader leads to a real driver library.

use std::path::PathBuf;

use cuda_dyn::{Component, ErrorKind, FoundVia, Reason, Skipped, catalog};

use super::finding::{Finding, FindingId, Severity};
use super::loader::{self, LoaderFile};
use super::{Machine, folder_of};

impl Machine {
    /// The name that programs ask the loader for.
    pub(crate) fn loader_name(&self, component: &Component) -> &'static str {
        component.file_names(self.environment().platform()).first().copied().unwrap_or_default()
    }

    pub(crate) fn driver_library(&self) -> Vec<Finding> {
        if let Some(finding) = self.empty_file(&catalog::DRIVER) {
            return vec![finding];
        }
        let other = self.driver_stub().or_else(|| self.driver_for_others());
        let absent = self.driver.as_ref().err().map(|error| self.no_driver(error));
        other.into_iter().chain(absent).collect()
    }

    /// An image saved from a running container keeps an empty file for each library that was mounted.
    pub(crate) fn empty_file(&self, component: &Component) -> Option<Finding> {
        let name = self.loader_name(component);
        let taken = self.taken(name)?;
        let is_empty = |path: &PathBuf| path.metadata().is_ok_and(|data| data.len() == 0);
        let empty = taken.path().canonicalize().ok().filter(is_empty)?;
        let kernel = self.kernel_version();
        let suits_kernel = |version: &str| kernel.as_deref().is_none_or(|kernel| kernel == version);
        let suits = |copy: &LoaderFile| {
            folder_of(copy.path()) == folder_of(taken.path())
                && copy.version().is_some_and(suits_kernel)
        };
        let right =
            self.copies(&format!("{}.*", name.strip_suffix(".1")?)).into_iter().find(suits)?;
        let message = format!(
            "the loader takes {}, which leads to an empty file, although {} is there",
            taken.describe(),
            right.path().display()
        );
        let fix = format!(
            "run `sudo rm {} && {}`; in a container, remove the empty file from the image",
            loader::quoted(&empty),
            loader::link(right.file.as_ref().ok()?.real_path(), taken.path())
        );
        Some(Finding::error(FindingId::EmptyDriverFile, message, fix).at(empty))
    }

    /// The stub that a request gets. Programs that load on demand often ask for the plain name.
    pub(crate) fn stub(&self, component: &Component) -> Option<LoaderFile> {
        let names = component.file_names(self.environment().platform());
        names.iter().filter_map(|name| self.taken(name)).find(LoaderFile::is_stub)
    }

    pub(super) fn driver_stub(&self) -> Option<Finding> {
        let skipped = match &self.driver {
            Ok(found) => found.skipped(),
            Err(error) => error.skipped(),
        };
        let is_loaded_stub = |file: &&Skipped| {
            (file.reason(), file.found_via()) == (&Reason::Stub, &FoundVia::AlreadyLoaded)
        };
        let on_path = self.stub(&catalog::DRIVER);
        let loaded =
            skipped.iter().find(is_loaded_stub).map(|file| (file.path(), file.found_via()));
        let (path, via) =
            on_path.as_ref().map(|stub| (stub.path(), stub.found_via())).or(loaded)?;
        let message = format!(
            "{} (via {via}) is the toolkit's stub, and programs that load it get error 34",
            path.display()
        );
        let real = self.driver().map(|found| format!("the driver is {}", found.path().display()));
        let finding = Finding::error(FindingId::DriverStub, message, self.removal(path, via));
        Some(finding.at(path).with_evidence(real))
    }

    /// Discovery passes over bad files and looks in more places than the loader does.
    fn driver_for_others(&self) -> Option<Finding> {
        let name = self.loader_name(&catalog::DRIVER);
        let taken = self.taken(name);
        if let Some(copy) = &taken
            && let Err(reason) = &copy.file
        {
            let message = format!("the loader takes {} for the driver: {reason}", copy.describe());
            let removal = self.removal(copy.path(), copy.found_via());
            let fix = format!("reinstall the driver, or {removal}");
            return Some(Finding::error(FindingId::DriverUnusable, message, fix).at(copy.path()));
        }
        let (found, file) = (self.driver()?, self.driver_file()?);
        let is_chosen = match found.found_via() {
            FoundVia::Variable(name) => name.starts_with("CUDA_DYN_"),
            via => matches!(via, FoundVia::Caller | FoundVia::AlreadyLoaded),
        };
        if is_chosen || taken.as_ref().is_some_and(|copy| copy.is(file)) {
            return None;
        }
        let (ours, folder) = (found.path(), folder_of(found.path()));
        let (what, at) = match &taken {
            Some(copy) => (format!("gives other programs {}", copy.describe()), copy.path()),
            None => (format!("finds no {name} for other programs"), ours),
        };
        let command = match ours.ends_with(name) {
            true => loader::put_first(folder),
            false => loader::link(ours, &folder.join(name)),
        };
        let message = format!("the driver is {}, but the loader {what}", ours.display());
        let fix = format!("run `{command}`");
        Some(Finding::warning(FindingId::DriverNotOnPath, message, fix).at(at))
    }

    fn no_driver(&self, error: &cuda_dyn::Error) -> Finding {
        if error.kind() != ErrorKind::NotInstalled {
            return refusal(error);
        }
        let name = self.loader_name(&catalog::DRIVER);
        let skipped = error.skipped().iter().map(|file| format!("passed over {file}"));
        let install = match self.is_container() {
            true => "start the container with a GPU, as with `docker run --gpus all`",
            false => "install NVIDIA's driver",
        };
        let broken =
            error.skipped().iter().find(|file| matches!(file.reason(), Reason::Dangling(_)));
        let has_nodes = self.path("/dev/nvidiactl").exists();
        let finding = if let Some(link) = broken {
            let message = format!("there is no usable {name}: {link}");
            Finding::error(FindingId::DriverMissing, message, "reinstall the driver")
                .at(link.path())
        } else if let Some(finding) = self.other_kernel_driver() {
            // Someone who wants no CUDA has nothing to mend.
            Finding { severity: Severity::Warning, ..finding }
        } else if let Some(kernel) = self.kernel_version() {
            // A container sees its host's module, even if it was meant to have no GPU.
            let severity = if has_nodes { Severity::Error } else { Severity::Warning };
            let message =
                format!("kernel module {kernel} is loaded, but there is no usable {name}");
            let fix = match (self.is_container(), has_nodes) {
                (true, true) => "start it with NVIDIA_DRIVER_CAPABILITIES=compute,utility".into(),
                (true, false) => install.into(),
                (false, _) => format!("install the libraries of driver {kernel}"),
            };
            Finding::new(FindingId::DriverMissing, severity, message, fix)
        } else {
            let message = format!("there is no NVIDIA driver ({name}), so no GPU can be used");
            Finding::info(FindingId::NoGpu, message, format!("to run code, {install}"))
        };
        let is_told = |fact: &String| broken.is_some_and(|link| fact.ends_with(&link.to_string()));
        finding.with_evidence(skipped.filter(|fact| !is_told(fact)))
    }

    /// A search that failed for another reason than an absence.
    pub(crate) fn refusal(error: &cuda_dyn::Error) -> Option<Finding> {
        matches!(error.kind(), ErrorKind::WrongChoice | ErrorKind::StaticProgram)
            .then(|| refusal(error))
    }
}

fn refusal(error: &cuda_dyn::Error) -> Finding {
    let id = match error.kind() {
        ErrorKind::StaticProgram => FindingId::StaticProgram,
        _ => FindingId::BadChoice,
    };
    let mut lines = error.message().lines().map(|line| line.trim().to_owned());
    let message = lines.next().unwrap_or_default();
    let mut finding = Finding::error(id, message, error.fix().unwrap_or("choose another file"));
    finding.path = error.path().map(Into::into);
    finding.with_evidence(lines)
}
