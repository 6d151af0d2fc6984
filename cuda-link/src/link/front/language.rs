//! What the link asks of each language.

use crate::engine::cpp::SourceFacts;
use crate::engine::{Executor, Recipe, Role};
use crate::link::format::Parsed;
use crate::link::request::{Request, Settings};
use crate::link::select::{FloatClash, Selection};
use crate::{Error, FloatOptions, Input, Result};

/// A front end: it compiles the sources of one language to PTX or LTO-IR.
pub(super) trait Language: Sync {
    fn reads(&self, input: &Input) -> bool;

    /// The files that shape its result, its compiler first.
    fn tools(&self) -> &'static [Role];

    /// Adds what its sources depend on beyond their text and its tools.
    fn add_to_recipe(&self, _: Request, _: &mut Recipe, _: &Executor) -> Result<()> {
        Ok(())
    }

    /// Whether its sources should become LTO-IR even if nothing asks for LTO.
    fn is_best_as_lto_ir(&self, _request: Request, _executor: &Executor) -> bool {
        false
    }

    /// Whether LTO-IR keeps the effect of every option that is passed through to its compiler.
    fn survives_lto(&self, _: &Settings) -> bool {
        true
    }

    /// The float options of its sources.
    fn float(&self, settings: &Settings) -> FloatOptions {
        settings.asked_floats()
    }

    /// Takes out the options that it has applied.
    fn take_options(&self, settings: &mut Settings, lto: bool);

    /// Gives one result for each source, in the same order.
    fn compile(
        &self,
        sources: &[&Input],
        order: &Order,
        notes: &mut Notes,
        executor: &Executor,
    ) -> Result<Vec<Parsed>>;

    /// Whether the source calls the function `name`, and does not just declare it.
    fn may_call(&self, _source: &Input, _name: &str, _: Request, _: &Executor) -> bool {
        true
    }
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

/// What the front ends have to tell.
#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) log: String,
    pub(crate) warnings: Vec<String>,
    pub(crate) adaptations: Vec<String>,
    pub(crate) facts: SourceFacts,
    pub(crate) hidden: Vec<super::hidden::Hidden>,
    /// Why the sources became PTX, if they would otherwise have become LTO-IR.
    pub(crate) float_clash: Option<FloatClash>,
    pub(crate) has_libraries: bool,
    /// Why libdevice could not be asked for what is undefined.
    pub(crate) libdevice_fault: Option<Error>,
    /// Whether a source had weak functions that nothing is known to need, and that may be gone.
    pub(crate) may_lack_weak_functions: bool,
}
