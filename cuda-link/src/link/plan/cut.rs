//! Cutting one whole program into pieces, by kernel.
//!
//! Where a kernel lands depends on nothing but itself and its neighbours. So the pieces are the
//! same on every machine, and an edit leaves those of the other kernels in the cache.

use std::sync::Arc;

use super::Piece;
use crate::format::{Item, ItemKind, Linkage, Outline};
use crate::link::select::{Graph, View};
use crate::tools::ptxas::Mode;

/// About 16 KiB of PTX, which takes several times as long to compile as `ptxas` takes to start.
const WORTH_A_RUN: usize = 4 << 10;

/// The mean size of a run that smaller kernels share, in tokens too.
const BATCH: usize = 8 << 10;

/// What a kernel costs beyond its tokens.
const PER_KERNEL: usize = 128;

/// The pieces, if there are kernels for more than one.
pub(super) fn by_kernel(whole: &Piece, outline: &Arc<Outline>) -> Option<Vec<Piece>> {
    let views = [View::Items(outline.clone())];
    let mut graph = Graph::new(&views);
    // Whole-program code has the offsets of its constants built in.
    graph.tie_constants();
    let piece = |roots: &[usize], is_batch| {
        let excerpt = graph.excerpt(0, &graph.reach(roots))?;
        Some(whole.part(excerpt, Mode::Extensible, is_batch))
    };
    let (mut pieces, mut batch) = (Vec::new(), Vec::new());
    for group in graph.all_groups() {
        let items = graph.items(&group);
        let size = PER_KERNEL + items.iter().map(|item| item.content.tokens).sum::<usize>();
        if size >= WORTH_A_RUN {
            pieces.push(piece(&group, false)?);
            continue;
        }
        batch.extend(&group);
        if ends_a_batch(outline.items[group[0]].name(), size) {
            pieces.push(piece(&std::mem::take(&mut batch), true)?);
        }
    }
    if !batch.is_empty() {
        pieces.push(piece(&batch, true)?);
    }
    (pieces.iter().filter(|piece| piece.kernels > 0).count() > 1).then_some(pieces)
}

/// A lot that is drawn from the name, with a chance that grows with the size.
fn ends_a_batch(name: &str, size: usize) -> bool {
    let [low, high, ..] = *blake3::hash(name.as_bytes()).as_bytes();
    usize::from(u16::from_le_bytes([low, high])) % BATCH < size
}

/// Whether `ptxas -ewp` gives its kernels the very code of plain `ptxas`.
///
/// It does unless they need the address of a variable or a function. Plain `ptxas` reads those
/// from a table, which no linker can join. Without it, some kernels take more registers.
pub(super) fn keeps_its_code(outline: &Arc<Outline>) -> bool {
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
