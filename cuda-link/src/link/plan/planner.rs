//! What a plan is made from.

use super::setbacks::Setbacks;
use crate::link::request::Request;
use crate::link::select::Selection;
use crate::tools::Executor;

/// It chooses the backend in `route.rs`, and the pieces in `divide.rs`.
pub(crate) struct Planner<'a> {
    pub(crate) request: Request<'a>,
    pub(crate) selection: &'a Selection,
    pub(crate) setbacks: &'a Setbacks,
    pub(crate) executor: &'a Executor<'a>,
}
