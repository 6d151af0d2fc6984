//! A toolkit whose nvcc is ours, for builds that know nothing of us.

mod faults;
mod layout;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use cuda_dyn::{Search, catalog};

pub(crate) use self::faults::{Fault, empty_compile, fault};
use self::layout::Layout;
pub(crate) use self::layout::behind;
use super::identity::digest;
use super::plan::DryRun;
use super::tally::{self, Tally};
use crate::cache::kind_of;
use crate::exec::Temporary;
use crate::named_nvcc::{NAME_NVCC, named_nvcc};
use crate::{Cache, Error, ErrorKind, Result};

/// How long the end of a build waits for its store.
const LAST_RESULTS: Duration = Duration::from_secs(2);

/// Where cc, CMake, bindgen_cuda, cudarc and PyTorch look for the toolkit.
const NAME_THE_ROOT: [&str; 6] = [
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_ROOT",
    "CUDA_TOOLKIT_PATH",
    "CUDA_TOOLKIT_ROOT_DIR",
    "CUDAToolkit_ROOT",
];

/// The nvcc that discovery finds.
///
/// # Errors
///
/// [`ErrorKind::MissingLibrary`], with the line that installs one.
pub fn find() -> Result<PathBuf> {
    Ok(Search::new().find(&catalog::NVCC)?.path().into())
}

/// A folder that looks like a CUDA toolkit, and whose `bin/nvcc` runs this program.
pub struct Toolkit {
    layout: Layout,
    nvcc: PathBuf,
    scratch: Temporary,
}

impl std::fmt::Debug for Toolkit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.layout.root.fmt(f)
    }
}

impl Toolkit {
    /// Lays one out around the nvcc that the build would use, or else the one that discovery finds.
    /// Its place stays the same from run to run, since build systems remember it.
    ///
    /// # Errors
    ///
    /// If there is no nvcc, it does not run, or the folder can't be written.
    pub fn lay_out() -> Result<Self> {
        // `CUDACXX` may name clang.
        let named = named_nvcc().transpose()?.filter(|path| path.ends_with("nvcc"));
        let nvcc = behind(named.map_or_else(find, Ok)?);
        let scratch = Temporary::scratch()?;
        let program = std::env::current_exe()
            .map_err(|cause| Error::io("find", "cuda-link".as_ref(), &cause))?;
        let name =
            blake3::Hash::from_bytes(digest(&(nvcc.as_os_str(), program.as_os_str()))).to_hex();
        let cache = Cache::user();
        let root = cache.path().unwrap_or(scratch.path()).join("toolkits").join(&name[..16]);
        // nvcc tells its folders before it refuses this, unless it lacks a host compiler.
        let asked = DryRun::ask(&nvcc, &["__no_such_input".into()], scratch.path());
        let variables = asked.map(|dry_run| dry_run.variables).unwrap_or_default();
        if variables.contains_key("_HERE_") && !variables.contains_key("TOP") {
            let message = format!("{} does not tell where its toolkit is", nvcc.display());
            let fix =
                "name nvcc by its own path, not through a link, and keep nvcc.profile beside it";
            return Err(Error::new(ErrorKind::MissingLibrary, message).with_fix(fix));
        }
        let layout = Layout::make(&root, &nvcc, &variables, &program).map_err(|cause| {
            Error::io("lay out a toolkit in", &root, &cause)
                .with_fix("set CUDA_LINK_CACHE_DIR to a folder that you can write")
        })?;
        scratch.write("tally", b"")?;
        cache.forget_troubles();
        Ok(Self { layout, nvcc, scratch })
    }

    /// What will make compiles fail with the default host compiler, if anything will.
    pub fn fault(&self) -> Option<Error> {
        fault(&self.nvcc, &empty_compile()).map(Fault::into_error)
    }

    /// Has `command` find this toolkit before any other.
    pub fn offer_to(&self, command: &mut Command) {
        let Layout { root, libraries, is_of_wheels } = &self.layout;
        let first_in = |name: &'static str, folder: &Path| {
            let mut list = OsString::from(folder);
            if let Some(rest) = std::env::var_os(name).filter(|rest| !rest.is_empty()) {
                list.extend([":".into(), rest]);
            }
            (name, list)
        };
        command.envs([first_in("PATH", &root.join("bin"))]);
        // Build scripts ask for `-lcudart` and name no folder. `/usr/lib` needs no help.
        if !libraries.starts_with("/usr/lib") {
            command.envs([first_in("LIBRARY_PATH", &root.join("lib64"))]);
        }
        if *is_of_wheels {
            command.envs([first_in("LD_LIBRARY_PATH", libraries)]);
        }
        command.envs(NAME_NVCC.map(|name| (name, root.join("bin/nvcc"))));
        command.envs(NAME_THE_ROOT.map(|name| (name, root)));
        command.env(tally::VARIABLE, self.scratch.path().join("tally"));
    }

    /// What the compiles of the commands that it was offered to have done, and one warning of each
    /// kind. It gives their last results a moment to reach the store.
    pub fn finish(self) -> (Tally, Vec<String>) {
        let (cache, (tally, mut warnings)) =
            (Cache::user(), tally::read(&self.scratch.path().join("tally")));
        warnings.extend(cache.last_words(LAST_RESULTS));
        let mut kinds = HashSet::new();
        warnings.retain(|warning| kinds.insert(kind_of(warning).to_owned()));
        (tally, warnings)
    }
}

/// The status as a shell gives it.
pub fn exit_code(status: ExitStatus) -> i32 {
    use std::os::unix::process::ExitStatusExt;
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}
