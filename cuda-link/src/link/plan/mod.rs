//! Which backend does a link, which pieces `ptxas` gets, and why.

mod independent;
mod options;
mod pieces;
mod report;
mod route;
mod warnings;

pub(crate) use self::pieces::Piece;
pub use self::report::{Compilation, Plan, PlannedModule};
pub(crate) use self::route::{Planner, Route, allows_fallback, neither};
