//! Cutting one whole program into pieces, by kernel.
//!
//! Where a kernel lands depends on nothing but itself and its neighbours. So the pieces are the
//! same on every machine, and an edit leaves those of the other kernels in the cache.

use std::sync::Arc;

use super::Piece;
use crate::format::{Excerpt, Item, ItemKind, Linkage, Outline};
use crate::link::select::{Graph, View};
use crate::tools::ptxas::Mode;

/// About 16 KiB of PTX, which takes several times as long to compile as `ptxas` takes to start.
const WORTH_A_RUN: usize = 4 << 10;

/// What a kernel costs beyond its tokens.
const PER_KERNEL: usize = 128;

/// The pieces, if there are kernels for more than one.
pub(super) fn by_kernel(whole: &Piece, outline: &Arc<Outline>) -> Option<Vec<Piece>> {
    let piece = |(excerpt, is_batch)| whole.part(excerpt, Mode::Extensible, is_batch);
    Some(excerpts(outline, WORTH_A_RUN)?.into_iter().map(piece).collect())
}

/// The excerpts, if there are kernels for more than one, each with whether it is a batch. Kernels
/// of fewer than `worth_a_run` tokens are in batches, whose mean size is twice that.
pub(crate) fn excerpts(outline: &Arc<Outline>, worth_a_run: usize) -> Option<Vec<(Excerpt, bool)>> {
    let views = [View::Items(outline.clone())];
    let mut graph = Graph::new(&views);
    // Whole-program code has the offsets of its constants built in.
    graph.tie_constants();
    let excerpt = |roots: &[usize]| graph.excerpt(0, &graph.reach(roots));
    let (mut excerpts, mut batch) = (Vec::new(), Vec::new());
    for group in graph.all_groups() {
        let items = graph.items(&group);
        let size = PER_KERNEL + items.iter().map(|item| item.content.tokens).sum::<usize>();
        if size >= worth_a_run {
            excerpts.push((excerpt(&group)?, false));
            continue;
        }
        batch.extend(&group);
        if lot(outline.items[group[0]].name()) % (2 * worth_a_run) < size {
            excerpts.push((excerpt(&std::mem::take(&mut batch))?, true));
        }
    }
    if !batch.is_empty() {
        excerpts.push((excerpt(&batch)?, true));
    }
    let with_kernels = excerpts.iter().filter(|(excerpt, _)| excerpt.items().any(Item::is_kernel));
    (with_kernels.count() > 1).then_some(excerpts)
}

/// It is drawn from a kernel's name, and decides with its size whether it ends a batch.
fn lot(name: &str) -> usize {
    let [low, high, ..] = *blake3::hash(name.as_bytes()).as_bytes();
    u16::from_le_bytes([low, high]).into()
}

/// Whether `ptxas -ewp` gives its kernels the very code of plain `ptxas`, as far as PTX tells.
///
/// It does unless they need the address of a variable or a function. Plain `ptxas` reads those
/// from a table, which no linker can join. Without it, some kernels take more registers.
pub(crate) fn keeps_its_code(outline: &Arc<Outline>) -> bool {
    let views = [View::Items(outline.clone())];
    let graph = Graph::new(&views);
    let needs_an_address = |item: &&Item| {
        matches!(item.kind, ItemKind::Global | ItemKind::Literal)
            || item.kind != ItemKind::Setting && item.linkage == Linkage::Undefined
            || item.content.has_own_globals
            || item.content.uses_pointers
    };
    !graph.items(&graph.kernel_nodes(&|_| true)).iter().any(needs_an_address)
}
