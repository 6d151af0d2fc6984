//! NVML's lifetime, and what it says about the driver.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use cuda_dyn::{Library, Search, catalog};
use nvml_sys::{self as sys, Nvml};

use super::call::{known, read_text, text};
use super::fault::Fallback;
use crate::{Error, Result, Version};

/// One use of NVML, shared by its clones and by all that they give out.
///
/// When the last of those is dropped, the session ends and lets go of the library. The GPUs can
/// then sleep and the driver can be reloaded. NVML counts its users, so other sessions, and other
/// code in the process that uses it, go on as before. Nothing runs at exit.
///
/// A child made by `fork` must open a session of its own.
#[derive(Clone)]
pub struct Session(Arc<Started>);

struct Started {
    api: Nvml,
    library: Library,
    /// The first two numbers of the driver's version, for the few that need special care.
    driver: Option<(u32, u32)>,
}

impl Session {
    /// Finds NVML, loads it and starts it.
    ///
    /// # Errors
    ///
    /// [`MissingLibrary`](crate::ErrorKind::MissingLibrary) without a driver, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if `CUDA_DYN_NVML` is wrong. If NVML
    /// does not start, [`Error::code`] is 9 when the kernel driver is not loaded, and 18 when it is
    /// of another version than the library.
    #[doc(alias = "nvmlInit", alias = "nvmlShutdown")]
    pub fn open() -> Result<Self> {
        Self::open_with(&Search::new())
    }

    /// [`open`](Self::open), with the NVML that this search finds.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn open_with(search: &Search) -> Result<Self> {
        let library = search.find(&catalog::NVML)?.load()?;
        // SAFETY: discovery chose this file as NVML.
        let api = unsafe { Nvml::new(library.clone()) };
        let loaded = Loaded(&api);
        // SAFETY: it takes nothing, and may be called again and again.
        let started =
            unsafe { call!(loaded, nvmlInit_v2()).or_older(|| call!(loaded, nvmlInit())) };
        started.map_err(|fault| {
            Error::from(fault).prefixed("NVML did not start").with_library(library.path(), None)
        })?;
        let driver = loaded.driver_version().ok().and_then(|version| {
            let mut numbers = version.split('.').map(|number| number.parse().ok());
            Some((numbers.next()??, numbers.next()??))
        });
        Ok(Self(Arc::new(Started { api, library, driver })))
    }

    /// The file that NVML was loaded from.
    pub fn library(&self) -> &Path {
        self.0.library.path()
    }

    /// The kernel driver's version, such as `580.82.07`.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemGetDriverVersion")]
    pub fn driver_version(&self) -> Result<String> {
        Loaded(self.api()).driver_version()
    }

    /// The branch that the driver was built from, such as `r580_00`.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemGetDriverBranch")]
    pub fn driver_branch(&self) -> Result<String> {
        let version = sys::nvmlSystemDriverBranchInfo_v1;
        let mut info = sys::nvmlSystemDriverBranchInfo_t { version, ..Default::default() };
        let length = info.branch.len() as u32;
        // SAFETY: the record states its version, and its text has that length.
        unsafe { call!(self, nvmlSystemGetDriverBranch(&mut info, length)) }?;
        Ok(text(&info.branch))
    }

    /// The library's version, such as `13.580.82.07`.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemGetNVMLVersion")]
    pub fn nvml_version(&self) -> Result<String> {
        // SAFETY: the buffer has that length.
        let fill =
            |buffer, length| unsafe { call!(self, nvmlSystemGetNVMLVersion(buffer, length)) };
        Ok(read_text::<256>("nvmlSystemGetNVMLVersion", fill)?)
    }

    /// The newest CUDA that the driver runs.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemGetCudaDriverVersion")]
    pub fn cuda_version(&self) -> Result<Version> {
        let mut number = -1;
        // SAFETY: each writes one integer.
        unsafe {
            // The older one also answers where the CUDA driver's library is not installed.
            call!(self, nvmlSystemGetCudaDriverVersion_v2(&mut number))
                .or_else(|_| call!(self, nvmlSystemGetCudaDriverVersion(&mut number)))
        }?;
        let number = known("nvmlSystemGetCudaDriverVersion", number)?;
        Ok(Version::from_cuda_number(number.unsigned_abs()))
    }

    #[inline]
    pub(super) fn api(&self) -> &Nvml {
        &self.0.api
    }

    pub(super) fn driver(&self) -> Option<(u32, u32)> {
        self.0.driver
    }

    /// Whether both run on one loaded copy of NVML, and so can take each other's handles.
    pub(super) fn shares_library_with(&self, other: &Self) -> bool {
        let start = |session: &Self| {
            let library = &session.0.library;
            library.address(c"nvmlInit_v2").or_else(|| library.address(c"nvmlInit"))
        };
        Arc::ptr_eq(&self.0, &other.0) || start(self) == start(other)
    }
}

/// The library, before there is a session or after.
struct Loaded<'a>(&'a Nvml);

impl Loaded<'_> {
    fn api(&self) -> &Nvml {
        self.0
    }

    fn driver_version(&self) -> Result<String> {
        Ok(read_text::<256>("nvmlSystemGetDriverVersion", |buffer, length| {
            // SAFETY: the buffer has that length.
            unsafe { call!(self, nvmlSystemGetDriverVersion(buffer, length)) }
        })?)
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        // SAFETY: this undoes our one start, and nothing that holds a handle is left.
        if unsafe { call!(Loaded(&self.api), nvmlShutdown()) }.is_err() {
            // It may still have threads, which must not lose their code.
            self.library.keep_loaded();
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Session").field(&self.library()).finish()
    }
}
