//! Whether the driver's library suits the kernel module, and the toolkit the driver.

use std::cmp::Ordering;
use std::path::Path;

use cuda_dyn::{Component, Found, Version, catalog};

use super::finding::{Finding, FindingId};
use super::names::numbers;
use super::{Machine, code, folder_of, loader};

impl Machine {
    /// `failure` is the code that the driver gave, if it gave 803 or 804.
    pub(crate) fn versions(&self, failure: Option<i32>) -> Option<Finding> {
        let driver = self.driver().filter(|_| self.is_native_linux())?;
        let (path, version) = (driver.path(), self.driver_version()?);
        let kernel = self.kernel_version();
        let others = self.search.find_all(&catalog::DRIVER);
        let others =
            others.iter().filter(|other| version_of(other).is_some_and(|own| own != version));
        // Without the module's version, only the driver's own refusal shows a mismatch.
        let host = match &kernel {
            Some(kernel) => self.copy_for(&catalog::DRIVER, kernel),
            None => others.max_by_key(|other| version_of(other).map(numbers)).cloned(),
        };
        let against = match (&kernel, host.as_ref().and_then(version_of)) {
            (Some(kernel), _) => Some((kernel.as_str(), format!("kernel module {kernel}"))),
            (None, Some(other)) => {
                failure.map(|_| (other, format!("driver {other}, which it hides")))
            }
            (None, None) => None,
        };
        let what = format!("{} (via {}) is driver {version}", path.display(), driver.found_via());
        let removal = self.giving_way(driver, host.as_ref());
        let Some((other, against)) = against else {
            let code = failure.filter(|_| self.is_compat(driver, None))?;
            let message = format!("{what}, for forward compatibility, and it gave error {code}");
            return Some(Finding::error(FindingId::CompatUnsupported, message, removal).at(path));
        };

        let finding = match numbers(version).cmp(&numbers(other)) {
            Ordering::Equal => return None,
            Ordering::Less if host.is_some() => {
                let message = format!("{what}, older than {against}, so CUDA gives error 803");
                Finding::error(FindingId::OldDriverFirst, message, removal)
            }
            Ordering::Greater if self.is_compat(driver, host.as_ref()) => {
                let what = format!("{what}, for forward compatibility with {against}");
                self.compat(&what, failure, removal)
            }
            _ => {
                let message =
                    format!("{what}, which does not suit {against}: CUDA gives error 803");
                let (reboot_helps, fix) = self.mismatch_fix(driver, host.as_ref(), other);
                let id =
                    if reboot_helps { FindingId::RebootNeeded } else { FindingId::DriverMismatch };
                Finding::error(id, message, fix)
            }
        };
        let host =
            host.as_ref().map(|host| format!("driver {other} is at {}", host.path().display()));
        Some(finding.at(path).with_evidence(host))
    }

    fn compat(&self, what: &str, failure: Option<i32>, removal: String) -> Finding {
        let message = match (self.consumer_gpu(), failure) {
            (Some(model), _) => format!("{what}, which the {model} does not allow: error 804"),
            (None, Some(code::COMPAT_UNSUPPORTED)) => {
                format!("{what}, which this GPU does not allow: error 804")
            }
            (None, Some(code)) => format!("{what}, but it refuses that version: error {code}"),
            (None, None) => {
                let fix = format!("none is needed; to use the host's driver, {removal}");
                return Finding::info(FindingId::CompatDriver, what, fix);
            }
        };
        Finding::error(FindingId::CompatUnsupported, message, removal)
    }

    /// A whole driver has NVML beside it, and a forward-compatibility package has not.
    fn is_compat(&self, driver: &Found, host: Option<&Found>) -> bool {
        let in_compat = |path: &Path| {
            let mut folders = path.iter().rev().skip(1).take(2);
            folders.any(|name| name.to_string_lossy().ends_with("compat"))
        };
        let lacks_nvml =
            || version_of(driver).is_some_and(|own| self.copy_for(&catalog::NVML, own).is_none());
        in_compat(driver.path())
            || driver.file().is_some_and(|file| in_compat(file.real_path()))
            || (host.is_some() && lacks_nvml())
    }

    /// Forward compatibility is for data-centre GPUs and a few professional ones.
    fn consumer_gpu(&self) -> Option<String> {
        self.list("/proc/driver/nvidia/gpus").iter().find_map(|gpu| {
            let text = std::fs::read_to_string(gpu.join("information")).ok()?;
            let model = text.lines().find_map(|line| line.strip_prefix("Model:"))?.trim();
            model.contains("GeForce").then(|| model.to_owned())
        })
    }

    /// A copy of one of the driver's libraries for this version, even if no link leads to it.
    pub(crate) fn copy_for(&self, component: &Component, version: &str) -> Option<Found> {
        let mut linked = self.search.find_all(component).into_iter();
        linked.find(|found| version_of(found) == Some(version)).or_else(|| {
            let stem = self.loader_name(component).strip_suffix(".1")?;
            self.search.loader_candidates(&format!("{stem}.{version}")).iter().find_map(|file| {
                // SAFETY: it is in the loader's places under the name that the driver gives it.
                unsafe { self.search.clone().file(component, file.path()) }.find(component).ok()
            })
        })
    }

    /// How to make `used` give way to `right`.
    fn giving_way(&self, used: &Found, right: Option<&Found>) -> String {
        match right.filter(|right| folder_of(right.path()) == folder_of(used.path())) {
            Some(right) => format!("run `{}`", loader::link(right.path(), used.path())),
            None => self.removal(used.path(), used.found_via()),
        }
    }

    /// Whether a reboot would bring the kernel module to the version of `used`, and the fix.
    pub(crate) fn mismatch_fix(
        &self,
        used: &Found,
        right: Option<&Found>,
        kernel: &str,
    ) -> (bool, String) {
        let fix = if right.is_some() {
            self.giving_way(used, right)
        } else if self.is_container() {
            format!(
                "build the image without {} and the driver's other files, so that the container \
                 gets the host's {kernel}",
                used.path().display()
            )
        } else if self.is_compat(used, None) {
            let removal = self.giving_way(used, None);
            format!("install the libraries of driver {kernel}, and {removal}")
        } else {
            let fix = "reboot, so that the kernel loads the module that is installed now";
            return (true, fix.into());
        };
        (false, format!("a reboot will not help: {fix}"))
    }

    /// `runs` is the newest CUDA that the driver says it runs, if it was asked.
    pub(crate) fn cuda_too_new(&self, library: &Found, runs: Option<Version>) -> Option<Finding> {
        let release = library.release()?;
        let lowest = catalog::lowest_driver(release.major())?;
        let version = self.driver_version();
        let branch = version.and_then(|version| numbers(version).first().copied());
        let driver = match (version, runs) {
            (Some(version), _) if branch < Some(lowest) => format!("is {version}"),
            (_, Some(runs)) if runs.major() < release.major() => format!("runs CUDA {runs}"),
            _ => return None,
        };
        let message = format!(
            "{} is from CUDA {release}, which needs driver {lowest} or later, but the driver {driver}",
            library.path().display(),
        );
        let older = release.major() - 1;
        let fix = match catalog::lowest_driver(older) {
            Some(needed) if branch.is_none_or(|branch| branch >= needed) => {
                format!("update the driver, or use CUDA {older}.x")
            }
            _ => "update the driver".into(),
        };
        Some(Finding::error(FindingId::CudaTooNew, message, fix).at(library.path()))
    }
}

pub(crate) fn version_of(found: &Found) -> Option<&str> {
    found.file()?.driver_version()
}
