//! What the host and each target see of a source: preprocessing it, or knowing that nothing changed.

mod dependencies;
mod preprocessor;
mod watch;

pub(crate) use self::dependencies::dependency_file;
pub(crate) use self::preprocessor::{Sources, preprocess, preprocessor_steps};
pub(crate) use self::watch::Watch;
