//! Mending the driver's PTX compiler before its first use.

use std::path::{Path, PathBuf};

use cuda_dyn::{FoundVia, Library};

use super::Driver;
use super::explain::with_findings;
use super::health::companions::Fault;
use super::health::finding::Finding;
use super::health::{Machine, code};
use crate::{Error, ErrorKind, Result};

/// Makes sure that the driver will find its PTX compiler. Call it before anything loads PTX.
///
/// The driver asks the loader for `libnvidia-ptxjitcompiler.so.1`. If that fails once, with error
/// 221, the process is spoilt: even good cubins then fail. So if that name is missing or leads to
/// the wrong file, and the right version is on disk under its full name, this opens that file,
/// which the loader then gives to the driver. It returns the file if it had to.
///
/// It loads the driver but does not initialise it, and changes nothing outside this process.
/// After one success it costs nothing. The driver backend of the linker takes this step itself.
///
/// ```no_run
/// if let Some(file) = cuda_link::driver::prepare_jit()? {
///     eprintln!("using {} for PTX", file.display());
/// }
/// // Load PTX, with cudarc or anything else.
/// # Ok::<(), cuda_link::Error>(())
/// ```
///
/// # Errors
///
/// [`ErrorKind::MissingLibrary`] without a driver. [`ErrorKind::Driver`] if loading PTX would
/// fail, with the [code](Error::code) that it would give: 221 or 223. The process is not spoilt,
/// and can still load cubins.
pub fn prepare_jit() -> Result<Option<PathBuf>> {
    let driver = Driver::shared()?;
    if driver.jit_is_on.get().is_none() {
        if let Some(finding) = driver.machine().jit_disabled() {
            return Err(driver.foreseen(code::JIT_DISABLED, finding));
        }
        driver.jit_is_on.get_or_init(Box::default);
    }
    driver.mend_jit().map(|file| file.map(Into::into))
}

impl Driver {
    /// Returns the file that was opened in place of the loader's choice, if one was.
    pub(crate) fn mend_jit(&self) -> Result<Option<&Path>> {
        if let Some(opened) = self.jit.get() {
            return Ok(opened.as_deref());
        }
        let opened = self.open_jit(&self.machine())?;
        Ok(self.jit.get_or_init(|| Box::new(opened)).as_deref())
    }

    fn open_jit(&self, machine: &Machine) -> Result<Option<PathBuf>> {
        let Some(jit) = machine.jit() else { return Ok(None) };
        let Some(finding) = jit.finding(machine) else { return Ok(None) };
        // The loader knows a library by the name inside it, and gives out the first that it opened.
        let is_too_late = matches!(jit.file, Some((_, FoundVia::AlreadyLoaded)));
        let right = jit.right.as_ref().filter(|file| file.soname().is_some() && !is_too_late);
        let file = match (right, &jit.fault) {
            (Some(right), _) => right.real_path(),
            // The loader may have places of its own, as on NixOS, and has the last word.
            (None, Some(Fault::Absent | Fault::Dependency(_))) => Path::new(&jit.name),
            (None, _) => return Err(self.foreseen(code::JIT_NOT_FOUND, finding)),
        };
        // SAFETY: it is the driver's own companion, from the places that the driver came from.
        match unsafe { Library::open(file) } {
            Ok(library) => {
                library.keep_loaded();
                Ok(right.map(|_| file.into()))
            }
            Err(cause) => {
                let finding = finding.with_evidence(right.map(|_| cause.message().to_owned()));
                Err(self.foreseen(code::JIT_NOT_FOUND, finding))
            }
        }
    }

    fn foreseen(&self, code: i32, finding: Finding) -> Error {
        let error = Error::new(ErrorKind::Driver, format!("the driver would give error {code}"));
        self.blame(with_findings(error.with_code(code), &[finding]))
    }
}
