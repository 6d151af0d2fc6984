//! What must hold of the cutter for any text. A property test and a fuzz target both check it.

#![allow(clippy::unwrap_used, reason = "a panic is how they learn of a fault")]
#![cfg_attr(not(fuzzing), allow(unreachable_pub))]

use std::sync::Arc;

use super::{Graph, View};
use crate::format::Outline;
use crate::{Input, format};

/// Cuts `text` by kernel. Panics if a kernel is lost or doubled, or an excerpt reads differently.
pub fn cut(text: &[u8]) {
    let read = |text: &[u8]| Outline::read(&Input::new("input", text), 1).map(Arc::new);
    let Some(outline) = read(text) else { return };
    let views = [View::Items(outline.clone())];
    let mut graph = Graph::new(&views);
    graph.tie_constants();
    let excerpt = |group: &Vec<usize>| graph.excerpt(0, &graph.reach(group)).unwrap();
    let excerpts = Vec::from_iter(graph.all_groups().iter().map(excerpt));

    let all = outline.items.iter().filter(|item| item.is_kernel());
    let cut = excerpts.iter().flat_map(|excerpt| excerpt.items()).filter(|item| item.is_kernel());
    let [mut all, mut cut] = [Vec::from_iter(all), Vec::from_iter(cut)]
        .map(|kernels| Vec::from_iter(kernels.iter().map(|item| item.name())));
    all.sort_unstable();
    cut.sort_unstable();
    assert_eq!(cut, all);

    for excerpt in &excerpts {
        let again = read(&excerpt.in_place()).unwrap();
        assert!(
            again.items.iter().map(|item| &item.names).eq(excerpt.items().map(|item| &item.names))
        );
        excerpt.canonical();
    }
    format::join(&outline, &excerpts, None);
}
