//! Why some work ended without a result.

use crate::Error;

#[derive(Clone, Debug)]
pub(crate) enum Halt {
    /// A step failed, and its log says why; or the result is no longer wanted.
    Stopped,
    /// We don't understand something, for this reason, and leave the command to nvcc.
    Plain(String),
    /// What nvcc could not tell the user any better.
    Error(Error),
}

pub(crate) type Outcome<T> = Result<T, Halt>;

pub(crate) fn plain<T>(reason: impl Into<String>) -> Outcome<T> {
    Err(Halt::Plain(reason.into()))
}

impl std::fmt::Display for Halt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Stopped => f.write_str("it was stopped"),
            Self::Plain(why) => f.write_str(why),
            Self::Error(error) => f.write_str(error.message()),
        }
    }
}

impl From<std::io::Error> for Halt {
    fn from(cause: std::io::Error) -> Self {
        Self::Plain(format!("a temporary file or a step could not be used: {cause}"))
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        match error.kind() {
            crate::ErrorKind::Cancelled => Self::Stopped,
            _ => Self::Plain(error.message().into()),
        }
    }
}
