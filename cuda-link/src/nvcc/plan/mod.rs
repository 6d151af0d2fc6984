//! nvcc's steps, and which of them compile each source.

mod arguments;
mod dry_run;
mod flags;
mod step;
mod tool;
mod units;

pub(crate) use self::arguments::{Arguments, Rule};
pub(crate) use self::dry_run::DryRun;
pub(crate) use self::step::{Step, Words};
pub(crate) use self::tool::Tool;
pub(crate) use self::units::Plan;
