//! The one error type of this crate.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::Version;

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, where, and how to fix it.
///
/// `Display` gives the whole story, with control characters escaped. Match on [`kind`](Self::kind) to act on it.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(any(feature = "nvrtc", feature = "nvvm"), derive(serde::Serialize, serde::Deserialize))]
#[error("{0}")]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
#[cfg_attr(any(feature = "nvrtc", feature = "nvvm"), derive(serde::Serialize, serde::Deserialize))]
struct Details {
    kind: ErrorKind,
    message: String,
    fix: Option<String>,
    log: String,
    input: Option<String>,
    line: Option<u32>,
    column: Option<u32>,
    #[cfg_attr(any(feature = "nvrtc", feature = "nvvm"), serde(with = "crate::any_path::option"))]
    library: Option<PathBuf>,
    release: Option<Version>,
    code: Option<i32>,
    is_shortage: bool,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum ErrorKind {
    /// A library or tool is not installed, or would not load.
    MissingLibrary,
    /// The installed library or driver is too old to have the function.
    MissingFunction,
    /// The backend, release or GPU can't do what was asked.
    NotSupported,
    /// An option, argument or `CUDA_DYN_*` variable is wrong, or contradicts another.
    InvalidArgument,
    /// An input is cut, damaged or of the wrong kind.
    InvalidInput,
    /// An input has no code for the architecture.
    WrongArch,
    /// An input was made by a newer CUDA than the one that would read it.
    InputTooNew,
    /// A size, count or depth limit was passed.
    LimitExceeded,
    /// Two inputs define one symbol.
    DuplicateSymbol,
    /// No input defines a symbol that is needed.
    UndefinedSymbol,
    /// The code does not compile or link. The log, if NVIDIA's tools wrote one, says why.
    Rejected,
    /// NVIDIA's code reported success, but its result is incomplete.
    BadOutput,
    /// NVIDIA's code crashed or exited, in a child process.
    Crashed,
    /// The time limit passed.
    TimedOut,
    /// The caller cancelled the job.
    Cancelled,
    /// The worker process could not be started or spoken to.
    Worker,
    /// The driver or NVML failed. [`Error::code`] has its code.
    Driver,
    /// There is no such GPU, process or other item.
    NotFound,
    /// The user lacks the permission.
    NoPermission,
    /// The GPU has fallen off the bus, or needs a reset.
    GpuLost,
    /// A file could not be read or written.
    Io,
}

impl Error {
    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause alone, without the input, library, log or fix.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it, where that is known.
    pub fn fix(&self) -> Option<&str> {
        self.0.fix.as_deref()
    }

    /// What NVIDIA's code logged, or the folders in which a library was looked for.
    pub fn log(&self) -> &str {
        &self.0.log
    }

    /// The name of the input at fault.
    pub fn input(&self) -> Option<&str> {
        self.0.input.as_deref()
    }

    /// The line of [`input`](Self::input) at fault, from 1.
    pub fn line(&self) -> Option<u32> {
        self.0.line
    }

    /// The column of [`line`](Self::line) at fault, from 1.
    pub fn column(&self) -> Option<u32> {
        self.0.column
    }

    /// The library or tool that failed, or that the job was meant for.
    pub fn library(&self) -> Option<&Path> {
        self.0.library.as_deref()
    }

    /// The CUDA release of [`library`](Self::library).
    pub fn release(&self) -> Option<Version> {
        self.0.release
    }

    /// The result code of the C function that failed.
    pub fn code(&self) -> Option<i32> {
        self.0.code
    }

    /// Whether the system ran out of memory, processes or descriptors, or a compiler was killed from
    /// outside. The request may be sound, and worth trying again under less load.
    pub fn is_out_of_resources(&self) -> bool {
        self.0.is_shortage
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            fix: None,
            log: String::new(),
            input: None,
            line: None,
            column: None,
            library: None,
            release: None,
            code: None,
            is_shortage: false,
        }))
    }

    /// `action` reads as in "could not {action} {path}".
    pub(crate) fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        Self::new(ErrorKind::Io, format!("could not {action} {}: {cause}", path.display()))
    }

    pub(crate) fn missing_function(name: &str) -> Self {
        Self::new(ErrorKind::MissingFunction, format!("the library has no function {name}"))
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotSupported, message)
    }

    pub(crate) fn bad_output(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadOutput, message)
    }

    pub(crate) fn bad_input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn marked_as_shortage(mut self) -> Self {
        self.0.is_shortage = true;
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn with_message(mut self, message: impl Into<String>) -> Self {
        self.0.message = message.into();
        self
    }

    /// Says what `cause` says, and keeps the log, the library and the code.
    pub(crate) fn explained_by(self, Self(cause): Self) -> Self {
        let Details { kind, message, fix, input, .. } = *cause;
        let input = input.or(self.0.input.clone());
        Self(Box::new(Details { kind, message, fix, input, ..*self.0 }))
    }

    /// Puts other names for the inputs in the log and in place of the input's.
    pub(crate) fn with_names(mut self, rename: impl Fn(&str) -> String) -> Self {
        (self.0.log, self.0.input) = (rename(self.log()), self.input().map(&rename));
        self
    }

    pub(crate) fn with_fix(mut self, fix: impl Into<String>) -> Self {
        self.0.fix = Some(fix.into());
        self
    }

    /// Puts what was being done before the message.
    pub(crate) fn prefixed(mut self, context: &str) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Puts a further cause after the message.
    pub(crate) fn suffixed(mut self, more: &str) -> Self {
        self.0.message = format!("{}; {more}", self.0.message);
        self
    }

    /// The input, the cause and the fix on one line, to quote in a warning or another error.
    pub(crate) fn summary(&self) -> String {
        let input = self.input().map_or(String::new(), |name| format!("{name}: "));
        let fix = self.fix().map_or(String::new(), |fix| format!(" (fix: {fix})"));
        format!("{input}{}{fix}", self.message().lines().next().unwrap_or_default())
    }

    /// Adds to the log.
    pub(crate) fn with_log(mut self, log: &str) -> Self {
        append_log(&mut self.0.log, log);
        self
    }

    /// Names the input, unless a closer cause already has.
    pub(crate) fn with_input(mut self, name: impl Into<String>) -> Self {
        self.0.input.get_or_insert_with(|| name.into());
        self
    }

    pub(crate) fn with_position(mut self, line: u32, column: Option<u32>) -> Self {
        (self.0.line, self.0.column) = (Some(line), column);
        self
    }

    /// Names the library, unless a closer cause already has.
    pub(crate) fn with_library(mut self, path: &Path, release: Option<Version>) -> Self {
        if self.0.library.is_none() {
            (self.0.library, self.0.release) = (Some(path.into()), release);
        }
        self
    }

    pub(crate) fn with_code(mut self, code: i32) -> Self {
        self.0.code = Some(code);
        self
    }
}

/// A function from a table, or the error for a library that lacks it.
macro_rules! require {
    ($table:expr, $function:ident) => {
        $table.$function().ok_or_else(|| $crate::Error::missing_function(stringify!($function)))
    };
}

pub(crate) use require;

/// A wrong explicit choice is [`ErrorKind::InvalidArgument`], and all else
/// [`ErrorKind::MissingLibrary`].
impl From<cuda_dyn::Error> for Error {
    fn from(cause: cuda_dyn::Error) -> Self {
        let kind = match cause.kind() {
            cuda_dyn::ErrorKind::WrongChoice => ErrorKind::InvalidArgument,
            _ => ErrorKind::MissingLibrary,
        };
        let mut error = Self::new(kind, cause.message());
        error.0.fix = cause.fix().map(Into::into);
        error.0.library =
            cause.path().filter(|_| cause.kind() == cuda_dyn::ErrorKind::Load).map(Into::into);
        let searched = cause.searched().iter().map(|folder| folder.to_string_lossy());
        if !cause.searched().is_empty() {
            error.0.log = format!("searched: {}", Vec::from_iter(searched).join(", "));
        }
        error
    }
}

/// Adds `more` to `log`, on a line of its own.
pub(crate) fn append_log(log: &mut String, more: &str) {
    if !log.is_empty() && !log.ends_with('\n') && !more.is_empty() {
        log.push('\n');
    }
    log.push_str(more);
}

/// Writes text so that a terminal shows its control characters, and does not obey them.
#[derive(Debug)]
pub struct Escaped<T>(pub T);

impl<T: fmt::Display> fmt::Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|letter| {
            match letter.is_control() && letter != '\t' {
                true => write!(f, "{}", letter.escape_debug()),
                false => write!(f, "{letter}"),
            }
        })
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(input) = &self.input {
            write!(f, "{}", Escaped(input))?;
            for number in [self.line, self.column].into_iter().flatten() {
                write!(f, ":{number}")?;
            }
            write!(f, ": ")?;
        }
        // Our own further lines are indented. Any other break is a part of some name.
        for (index, line) in self.message.split("\n  ").enumerate() {
            write!(f, "{}{}", if index == 0 { "" } else { "\n  " }, Escaped(line))?;
        }
        for line in self.log.lines().filter(|line| !line.trim().is_empty()) {
            write!(f, "\n  | {}", Escaped(line))?;
        }
        if let Some(library) = &self.library {
            write!(f, "\n  library: {}", Escaped(library.display()))?;
            if let Some(release) = self.release {
                write!(f, " (CUDA {release})")?;
            }
        }
        self.fix.as_ref().map_or(Ok(()), |fix| write!(f, "\n  fix: {}", Escaped(fix)))
    }
}

/// This is readable too, because `unwrap` and a failing `main` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}
