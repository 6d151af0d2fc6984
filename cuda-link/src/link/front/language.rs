//! What the link asks of each language.

use crate::engine::runner::Executor;
use crate::engine::tools::Role;
use crate::link::format::Parsed;
use crate::link::request::{Request, Settings};
use crate::link::select::Selection;
use crate::{Input, Result};

/// A front end: it compiles the sources of one language to PTX or LTO-IR.
pub(super) trait Language: Sync {
    fn reads(&self, input: &Input) -> bool;

    /// The files that shape its result, its compiler first.
    fn tools(&self) -> &'static [Role];

    /// Takes out the options that it has applied, on the way to PTX.
    fn take_options(&self, settings: &mut Settings);

    /// Gives one result for each source, in the same order.
    fn compile(
        &self,
        sources: &[&Input],
        order: &Order,
        executor: &Executor,
    ) -> Result<Vec<Compiled>>;

    /// Whether the source calls `function`, and does not just declare it.
    fn may_call(
        &self,
        source: &Input,
        function: &str,
        request: Request,
        executor: &Executor,
    ) -> bool;
}

#[cfg_attr(not(feature = "nvvm"), allow(dead_code))]
pub(super) struct Order<'a> {
    pub(super) request: Request<'a>,
    pub(super) to_lto_ir: bool,
    /// Whether to keep even the weak functions that no module is known to need.
    pub(super) keeps_weak: bool,
    /// The modules of the inputs that are no sources.
    pub(super) others: Selection,
}

pub(super) struct Compiled {
    pub(super) parsed: Parsed,
    pub(super) log: String,
    /// Whether it had weak functions that nothing is known to need, and that may be gone.
    pub(super) may_lack_weak_functions: bool,
}
