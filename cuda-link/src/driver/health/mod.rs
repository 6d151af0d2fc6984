//! The checks that read files and run nothing. They serve the doctor and the driver's errors.

mod access;
mod bus;
pub(crate) mod codes;
pub(crate) mod companions;
pub(crate) mod finding;
mod libraries;
pub(crate) mod loader;
mod names;
mod versions;

use std::cell::OnceCell;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use cuda_dyn::{Environment, Found, LibraryFile, Search, catalog};

pub(crate) use self::codes::code;
use self::finding::{Finding, FindingId, Severity};

/// A machine and the driver library in use on it. What costs time is read when first needed.
pub(crate) struct Machine {
    pub(crate) search: Search,
    pub(crate) driver: Result<Found, cuda_dyn::Error>,
    names: OnceCell<Vec<String>>,
}

impl Machine {
    pub(crate) fn new(search: &Search) -> Self {
        let driver = search.find(&catalog::DRIVER);
        Self { search: search.clone(), driver, names: OnceCell::new() }
    }

    /// This machine, as a process that has loaded `driver` sees it.
    pub(crate) fn using(driver: &Path) -> Self {
        let mut machine = Self::new(&Search::new());
        if machine.driver().is_none_or(|found| found.path() != driver) {
            // SAFETY: the process has loaded this file as the driver already.
            let chosen = unsafe { Search::new().file(&catalog::DRIVER, driver) };
            machine.driver = chosen.find(&catalog::DRIVER);
        }
        machine
    }

    pub(crate) fn driver(&self) -> Option<&Found> {
        self.driver.as_ref().ok()
    }

    fn driver_file(&self) -> Option<&LibraryFile> {
        self.driver()?.file()
    }

    /// The names of the libraries that the driver's file says it may load.
    fn names(&self) -> &[String] {
        let read = || self.driver_file().map(|file| names::in_file(file.real_path()));
        self.names.get_or_init(|| read().unwrap_or_default())
    }

    /// The driver's version, from its file's name or, for a renamed copy, from the names inside it.
    pub(crate) fn driver_version(&self) -> Option<&str> {
        self.driver_file()?.driver_version().or_else(|| {
            self.names().iter().find_map(|name| as_driver_version(name.split_once(".so.")?.1))
        })
    }

    /// How a message names the driver, as in `driver 580.82.09`.
    pub(crate) fn driver_name(&self) -> String {
        self.driver_version().map_or("the driver".into(), |version| format!("driver {version}"))
    }

    pub(crate) fn kernel_version(&self) -> Option<String> {
        ["/proc/driver/nvidia/version", "/sys/module/nvidia/version"].iter().find_map(|file| {
            let text = self.read(file)?;
            text.lines().next()?.split_whitespace().find_map(as_driver_version).map(Into::into)
        })
    }

    pub(crate) fn environment(&self) -> &Environment {
        self.search.environment()
    }

    /// Unlike a search, this tells an empty variable from an unset one.
    pub(crate) fn variable(&self, name: &str) -> Option<OsString> {
        let is_real = || self.path("/") == Environment::current().path("/");
        let empty = || std::env::var_os(name).filter(|value| value.is_empty() && is_real());
        self.environment().variable(name).map(Into::into).or_else(empty)
    }

    fn path(&self, fixed: &str) -> PathBuf {
        self.environment().path(fixed)
    }

    fn read(&self, fixed: &str) -> Option<String> {
        fs::read_to_string(self.path(fixed)).ok()
    }

    /// The entries of a folder, sorted.
    fn list(&self, fixed: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(fixed)).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.sort_unstable();
        paths
    }

    fn is_container(&self) -> bool {
        let variables = ["container", "KUBERNETES_SERVICE_HOST", "APPTAINER_CONTAINER"];
        ["/.dockerenv", "/run/.containerenv"].iter().any(|file| self.path(file).exists())
            || variables.iter().any(|name| self.environment().variable(name).is_some())
    }

    /// Under Windows and WSL, Windows' own driver sees to the kernel's side and the companions.
    fn is_native_linux(&self) -> bool {
        let is_wsl =
            || ["/usr/lib/wsl/lib", "/dev/dxg"].iter().any(|file| self.path(file).exists());
        !self.environment().platform().is_windows() && !is_wsl()
    }

    /// The findings that account for a code from the driver.
    pub(crate) fn causes(&self, code: i32) -> Vec<Finding> {
        let mut findings = match code {
            code::STUB => Vec::from_iter(self.driver_stub()),
            code::INSUFFICIENT_DRIVER => {
                let runtime = self.search.find(&catalog::CUDART).ok();
                let too_new = runtime.and_then(|runtime| self.cuda_too_new(&runtime, None));
                let hiding =
                    self.versions(None).filter(|finding| finding.id == FindingId::OldDriverFirst);
                self.driver_library().into_iter().chain(hiding.or(too_new)).collect()
            }
            code::NO_DEVICE => {
                let findings = [self.driver_library(), self.access()].concat();
                let is_explained =
                    findings.iter().any(|finding| finding.severity == Severity::Error);
                let hidden = self.hidden_gpus(!is_explained);
                hidden.into_iter().chain(findings).collect()
            }
            code::JIT_NOT_FOUND => Vec::from_iter(self.jit().and_then(|jit| jit.finding(self))),
            code::JIT_DISABLED => Vec::from_iter(self.jit_disabled()),
            code::MISMATCH | code::COMPAT_UNSUPPORTED => Vec::from_iter(self.versions(Some(code))),
            code::NOT_READY | code::FABRIC_NOT_READY => vec![self.fabric_not_ready(code)],
            code::UNKNOWN => match self.access() {
                none if none.is_empty() => Vec::from_iter(self.suspended()),
                findings => findings,
            },
            _ => Vec::new(),
        };
        let lacks_gpu = [code::INSUFFICIENT_DRIVER, code::NO_DEVICE].contains(&code);
        findings.retain(|finding| {
            finding.severity > Severity::Info || lacks_gpu && finding.id == FindingId::NoGpu
        });
        findings
    }

    pub(crate) fn jit_disabled(&self) -> Option<Finding> {
        let is_on =
            |name: &&str| self.environment().variable(name).is_some_and(|value| value == "1");
        let names =
            Vec::from_iter(["CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"].into_iter().filter(is_on));
        let name = names.first()?;
        let message =
            format!("{name}=1 turns the driver's PTX compiler off, so loading PTX gives error 223");
        let fix = format!("run `unset {}`, or load cubins", names.join(" "));
        Some(Finding::error(FindingId::JitDisabled, message, fix))
    }
}

fn as_driver_version(text: &str) -> Option<&str> {
    matches!(names::numbers(text)[..], [branch, _, ..] if branch >= 100).then_some(text)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
