//! The machine that a search looks at.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};

use crate::platform::Processor;
use crate::{Platform, process};

/// A platform, a file-system root and a set of variables: all that a [`Search`] knows of a machine.
///
/// [`Search::new`] uses [`Environment::current`]. A [staged](Self::staged) one describes a folder
/// tree, so that any layout can be tested on any machine.
///
/// [`Search`]: crate::Search
/// [`Search::new`]: crate::Search::new
#[derive(Clone)]
pub struct Environment {
    platform: Platform,
    root: PathBuf,
    variables: Vec<(OsString, OsString)>,
    /// Whether this process's own libraries and run path count.
    pub(crate) is_this_process: bool,
    pub(crate) can_load: bool,
}

impl Environment {
    /// This process, with its variables as they are now.
    ///
    /// A set-user-ID program gets no variables, because its caller is not trusted to choose code.
    pub fn current() -> Self {
        let mut root = OsString::new();
        if cfg!(windows) {
            root = std::env::var_os("SystemDrive").unwrap_or_else(|| "C:".into());
        }
        root.push(std::path::MAIN_SEPARATOR_STR);
        let trusted = !process::is_privileged();
        Self {
            platform: Platform::HOST,
            root: root.into(),
            variables: if trusted { std::env::vars_os().collect() } else { Vec::new() },
            is_this_process: true,
            can_load: process::CAN_LOAD,
        }
    }

    /// A machine whose `/` (or `C:\`) is the folder `root`, with no variables and nothing loaded.
    pub fn staged(platform: Platform, root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        Self { platform, root, variables: Vec::new(), is_this_process: false, can_load: true }
    }

    /// Sets a variable. Paths in it are used as they are, not placed under the root.
    #[must_use]
    pub fn with_variable(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// The platform.
    pub fn platform(&self) -> Platform {
        self.platform
    }

    /// A variable's value. An empty one counts as unset.
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        let is_named = |key: &OsString| match self.platform.windows {
            true => key.eq_ignore_ascii_case(name),
            false => key == name,
        };
        let (_, value) = self.variables.iter().rfind(|(key, _)| is_named(key))?;
        (!value.is_empty()).then_some(value)
    }

    /// Where a fixed path of the machine, such as `/proc/driver/nvidia/version`, really is.
    pub fn path(&self, fixed: impl AsRef<Path>) -> PathBuf {
        let fixed = fixed.as_ref();
        if fixed.starts_with(&self.root) {
            return fixed.into();
        }
        self.root.join(fixed.strip_prefix("/").unwrap_or(fixed))
    }

    /// Where `cuda-link install` keeps a folder for each release. A user without a home has none.
    pub fn folder_of_installs(&self) -> Option<PathBuf> {
        let platform = self.platform;
        let absolute =
            |name| self.variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let data = match platform.windows {
            true => absolute("LOCALAPPDATA"),
            false => {
                absolute("XDG_DATA_HOME").or_else(|| Some(absolute("HOME")?.join(".local/share")))
            }
        };
        // Machines of both kinds may share one home.
        let processor = if platform.processor == Processor::Aarch64 { "aarch64" } else { "x86_64" };
        Some(data?.join("cuda-link").join(format!("cuda-{processor}")))
    }

    /// The folder that a variable names.
    pub(crate) fn folder(&self, name: &str) -> Option<PathBuf> {
        self.variable(name).and_then(|value| named_folder(Path::new(value)))
    }

    pub(crate) fn program_files(&self) -> PathBuf {
        self.folder("ProgramFiles").unwrap_or(self.path("Program Files"))
    }

    /// The folders that a variable such as `PATH` lists.
    pub(crate) fn folders(&self, name: &str) -> Vec<PathBuf> {
        self.entries(name).into_iter().filter_map(named_folder).collect()
    }

    /// The folders of `PATH`, less the relative ones, whose parent may be the working directory.
    pub(crate) fn program_folders(&self) -> Vec<PathBuf> {
        self.entries("PATH")
            .into_iter()
            .filter(|entry| entry.is_absolute())
            .map(Into::into)
            .collect()
    }

    /// A variable's list as it is written.
    pub(crate) fn entries(&self, name: &str) -> Vec<&Path> {
        let Some(list) = self.variable(name) else { return Vec::new() };
        // Linux's loader takes both separators. Windows has colons in its paths.
        let is_separator = |byte: &u8| *byte == b';' || (*byte == b':' && !self.platform.windows);
        let entries = list.as_encoded_bytes().split(is_separator).map(|entry| {
            let unquoted = entry.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\""));
            let entry = unquoted.filter(|_| self.platform.windows).unwrap_or(entry);
            // SAFETY: the bytes are an `OsStr`'s, cut only next to ASCII characters.
            Path::new(unsafe { OsStr::from_encoded_bytes_unchecked(entry) })
        });
        entries.collect()
    }
}

/// Makes a path absolute, but refuses an empty one or a `.`, which is the working directory.
pub(crate) fn named_folder(path: &Path) -> Option<PathBuf> {
    let is_working_directory = path.components().all(|part| part == std::path::Component::CurDir);
    if is_working_directory { None } else { std::path::absolute(path).ok() }
}

/// Leaves out the variables, which may hold secrets.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Environment");
        fields.field("platform", &self.platform).field("root", &self.root).finish_non_exhaustive()
    }
}
