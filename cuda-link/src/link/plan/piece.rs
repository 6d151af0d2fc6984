//! What one run of `ptxas` takes.

use std::sync::Arc;

use super::independent::Group;
use crate::format::{Excerpt, Item};
use crate::tools::ptxas::{Mode, Ptxas, WORTHWHILE_BYTES};

/// About as many as a token of a compiler's PTX takes up.
const BYTES_PER_TOKEN: usize = 4;

#[derive(Clone)]
pub(crate) struct Piece {
    /// Indexes into the plan's modules.
    pub(crate) modules: Vec<usize>,
    /// The part of its one module that it is, where it does not take the text as it stands.
    pub(crate) excerpt: Option<Excerpt>,
    pub(crate) mode: Mode,
    pub(crate) has_constants: bool,
    pub(crate) bytes: usize,
    pub(crate) kernels: usize,
    /// Whether threads would shorten the run. They take a kernel each.
    pub(crate) wants_threads: bool,
    pub(crate) ptxas: Ptxas,
    /// The one run that it was cut from, if the cut must not change any kernel's code.
    pub(crate) uncut: Option<Arc<Piece>>,
}

impl Piece {
    pub(super) fn new(group: Group, mode: Mode, ptxas: &Ptxas) -> Self {
        let Group { modules, has_constants, bytes, kernels, .. } = group;
        // They would raise the register counts of relocatable code.
        let wants_threads = mode != Mode::Relocatable && kernels > 1 && bytes >= WORTHWHILE_BYTES;
        let (excerpt, uncut, ptxas) = (None, None, ptxas.clone());
        Self { modules, excerpt, mode, has_constants, bytes, kernels, wants_threads, ptxas, uncut }
    }

    /// The piece for one excerpt of this one's module.
    pub(super) fn part(&self, excerpt: Excerpt, mode: Mode, is_batch: bool) -> Self {
        let tokens: usize = excerpt.items().map(|item| item.content.tokens).sum();
        let bytes = tokens * BYTES_PER_TOKEN;
        let kernels = excerpt.items().filter(|item| item.is_kernel()).count();
        let has_constants = excerpt.items().any(Item::has_constants);
        let wants_threads = !is_batch && kernels > 1 && bytes >= WORTHWHILE_BYTES;
        let excerpt = Some(excerpt);
        Self { excerpt, mode, has_constants, bytes, kernels, wants_threads, ..self.clone() }
    }
}
