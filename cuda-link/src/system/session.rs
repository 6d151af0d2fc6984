//! NVML's lifetime, and what it says about the driver.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use cuda_dyn::{Environment, Library, Search, catalog};
use nvml_sys::{self as sys, Nvml};

use super::call::text;
use super::fault::Fallback;
use super::gate::{Gate, Hold};
use super::release::Release;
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
    library_id: usize,
    release: Release,
    environment: Environment,
    gate: &'static Gate,
}

flags! {
    /// How NVML starts, for [`Session::open_with_flags`].
    StartFlags {
        /// It starts even if there is no GPU.
        ALLOW_NO_GPUS = NVML_INIT_FLAG_NO_GPUS,
        /// It attaches no GPU as it starts.
        NO_ATTACH = NVML_INIT_FLAG_NO_ATTACH,
    }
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
        Self::open_with_flags(search, StartFlags::default())
    }

    /// [`open_with`](Self::open_with), for tools that remove GPUs and bring them back.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open). A flag with no name here is an
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument), because it might end the handles
    /// of other sessions.
    #[doc(alias = "nvmlInitWithFlags")]
    pub fn open_with_flags(search: &Search, flags: StartFlags) -> Result<Self> {
        if !(StartFlags::ALLOW_NO_GPUS | StartFlags::NO_ATTACH).contains(flags) {
            let message = format!("NVML's start flags {flags} are not all known to be safe");
            return Err(Error::invalid(message));
        }
        let library = search.find(&catalog::NVML)?.load()?;
        // SAFETY: discovery chose this file as NVML.
        let api = unsafe { Nvml::new(library.clone()) };
        let loaded = Loaded(&api);
        // SAFETY: they take no pointer, and may be called again and again.
        let started = unsafe {
            match flags.is_empty() {
                true => call!(loaded, nvmlInit_v2()).or_older(|| call!(loaded, nvmlInit())),
                false => call!(loaded, nvmlInitWithFlags(flags.0 as u32)),
            }
        };
        started.map_err(|fault| {
            Error::from(fault).prefixed("NVML did not start").with_library(library.path(), None)
        })?;
        let release = Release::new(&loaded.nvml_version().unwrap_or_default(), cfg!(windows));
        let environment = search.environment().clone();
        let gate = Gate::of_this_process();
        let start = library.address(c"nvmlInit_v2").or_else(|| library.address(c"nvmlInit"));
        let library_id = start.map_or(0, |start| start.addr().get());
        Ok(Self(Arc::new(Started { api, library, library_id, release, environment, gate })))
    }

    /// The file that NVML was loaded from.
    pub fn library(&self) -> &Path {
        self.0.library.path()
    }

    /// The kernel driver's version, such as `580.82.07`.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemGetDriverVersion")]
    pub fn driver_version(&self) -> Result<String> {
        // SAFETY: it takes only the buffer and its length.
        Ok(unsafe { call_for_text!(self, nvmlSystemGetDriverVersion()) }?)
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
        Loaded(self.api()).nvml_version()
    }

    /// The newest CUDA that the driver runs.
    #[doc = reasons!()]
    #[doc(alias = "nvmlSystemGetCudaDriverVersion")]
    pub fn cuda_version(&self) -> Result<Version> {
        // SAFETY: each writes one integer.
        let number = unsafe {
            // The older one also answers where the CUDA driver's library is not installed.
            call_for_number!(self, nvmlSystemGetCudaDriverVersion_v2())
                .or_else(|_| call_for_number!(self, nvmlSystemGetCudaDriverVersion()))
        }?;
        Ok(Version::from_cuda_number(number.unsigned_abs()))
    }

    #[inline]
    pub(super) fn api(&self) -> &Nvml {
        &self.0.api
    }

    pub(super) fn gate(&self) -> &'static Gate {
        self.0.gate
    }

    #[inline]
    pub(super) fn hold(&self) -> Hold {
        self.0.gate.hold()
    }

    pub(super) fn release(&self) -> Release {
        self.0.release
    }

    pub(super) fn environment(&self) -> &Environment {
        &self.0.environment
    }

    /// The address of NVML's first function, which tells one loaded copy from another.
    pub(super) fn library_id(&self) -> usize {
        self.0.library_id
    }

    /// Whether both run on one loaded copy of NVML, and so can take each other's handles.
    pub(super) fn shares_library_with(&self, other: &Self) -> bool {
        self.library_id() == other.library_id()
    }
}

/// The library, before there is a session or after.
struct Loaded<'a>(&'a Nvml);

impl Loaded<'_> {
    fn api(&self) -> &Nvml {
        self.0
    }

    fn nvml_version(&self) -> Result<String> {
        // SAFETY: it takes only the buffer and its length.
        Ok(unsafe { call_for_text!(self, nvmlSystemGetNVMLVersion()) }?)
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
