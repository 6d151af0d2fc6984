//! Which backend does a link, which pieces `ptxas` gets, and why.

mod cut;
mod divide;
mod independent;
mod piece;
mod planner;
mod reach;
mod report;
mod route;
mod setbacks;
mod warnings;
mod work;

pub(crate) use self::cut::{excerpts, keeps_its_code};
pub(crate) use self::piece::Piece;
use self::planner::Planner;
pub use self::report::{Compilation, Plan, PlannedModule};
pub(crate) use self::route::{allows_fallback, neither};
pub(crate) use self::setbacks::{Division, is_stopped, note_fallback};
pub(crate) use self::work::{Optimised, Work, route};
