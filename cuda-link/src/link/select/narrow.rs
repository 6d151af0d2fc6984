//! Kernels on demand: which ones come together, and what is left of a selection for some of them.

use std::collections::HashSet;

use super::{Graph, Group, Module, Selection, View};
use crate::format::{ItemKind, Linkage};
use crate::link::request::Request;
use crate::options::Options;
use crate::tools::Executor;
use crate::{Input, Result};

impl Selection {
    /// Every kernel, in groups that share state. `listing` is the IR as PTX, if it has a kernel.
    pub(crate) fn kernel_groups(
        &self,
        listing: Option<&Input>,
        executor: &Executor,
    ) -> Result<Vec<Vec<String>>> {
        let mut views = self.views(executor);
        let mut names: HashSet<String> = self.kernels().map(String::from).collect();
        if let Some(ptx) = listing {
            let listed = [View::of_ptx(ptx, executor)?];
            let graph = Graph::new(&listed);
            names.extend(graph.kernels(&graph.kernel_nodes(&|_| true)).map(String::from));
            views.extend(listed);
        }
        let graph = Graph::new(&views);
        let named = |group: &Group| {
            graph.kernels(group).filter(|name| names.contains(*name)).map(String::from).collect()
        };
        Ok(self.sure_groups(&graph).iter().map(named).collect())
    }

    /// The groups of the kernels. Code that we can't see may do anything, and makes them one group.
    pub(super) fn sure_groups(&self, graph: &Graph) -> Vec<Group> {
        let groups = graph.kernel_groups();
        let is_unsure = self.has_unseen_code() || self.lto && graph.is_open;
        if is_unsure { vec![groups.concat()] } else { groups }
    }

    /// Leaves only what the kernels that were asked for by name reach. With LTO, the linker does that.
    pub(super) fn narrowed(mut self, request: Request, executor: &Executor) -> Result<Self> {
        if !request.options.kernel_used.is_empty() {
            return self.without_unused_kernels(request.options, executor);
        }
        if request.exact_kernels.is_empty() || self.lto || self.has_unseen_code() {
            return Ok(self);
        }
        let views = self.views(executor);
        let graph = Graph::new(&views);
        let reached = graph.reach(&graph.kernel_nodes(&|name| request.wants_kernel(name)));
        let needed =
            self.modules().enumerate().filter(|(index, _)| graph.touches(*index, &reached));
        let narrow = |(index, module): (usize, &Module)| match graph.excerpt(index, &reached) {
            Some(excerpt) => module.narrowed_to(&excerpt),
            None => Ok(module.clone()),
        };
        self.modules = needed.map(narrow).collect::<Result<_>>()?;
        Ok(self)
    }

    /// Takes the kernels that `kernel_used` lets go out of the PTX, since nvJitLink can crash when
    /// it takes them out of whole-program code.
    fn without_unused_kernels(mut self, options: &Options, executor: &Executor) -> Result<Self> {
        for module in self.modules.iter_mut().filter(|module| module.has_unused_kernels(options)) {
            let Some(outline) = module.outline(executor) else { continue };
            let stays = |&place: &usize| match &outline.items[place] {
                item if item.is_kernel() => options.uses_kernel(item.name()),
                item => (item.kind, item.linkage) != (ItemKind::Function, Linkage::Local),
            };
            let views = [View::Items(outline.clone())];
            let graph = Graph::new(&views);
            let reached = graph.reach(&Vec::from_iter((0..outline.items.len()).filter(stays)));
            if let Some(excerpt) = graph.excerpt(0, &reached) {
                *module = module.narrowed_to(&excerpt)?;
            }
        }
        Ok(self)
    }

    /// A view of each module that the link does not read as IR.
    pub(super) fn views(&self, executor: &Executor) -> Vec<View> {
        let view = |module: &Module| {
            let whole = || View::Whole(module.picked.code.clone());
            module.outline(executor).map_or_else(whole, View::Items)
        };
        self.modules().filter(|module| !module.is_ir).map(view).collect()
    }

    fn has_unseen_code(&self) -> bool {
        self.modules().any(|module| !module.is_ir && module.picked.code.symbols.is_none())
    }
}
