//! Which backend does a link, which pieces `ptxas` gets, and why.

mod cut;
mod divide;
mod independent;
mod options;
mod piece;
mod report;
mod route;
mod warnings;

pub(crate) use self::piece::Piece;
pub use self::report::{Compilation, Plan, PlannedModule};
pub(crate) use self::route::{Planner, Route, allows_fallback, neither, surely_loads};
