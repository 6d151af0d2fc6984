//! What each kernel reaches, across modules, and which kernels must stay together.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use super::provided::is_from_driver;
use crate::format::{
    Code, Excerpt, InputKind, Item, ItemKind, Linkage, Outline, Symbol, SymbolKind,
};
use crate::tools::Executor;
use crate::{Input, Result, format};

/// A module, as closely as we can look at it.
pub(crate) enum View {
    Items(Arc<Outline>),
    /// A cubin, or PTX that has no outline.
    Whole(Code),
}

impl View {
    pub(super) fn of_ptx(ptx: &Input, executor: &Executor) -> Result<Self> {
        match Outline::read(ptx, executor.threads_to_read(ptx.bytes().len())) {
            Some(outline) => Ok(Self::Items(Arc::new(outline))),
            None => format::read(InputKind::Ptx, ptx.bytes()).map(Self::Whole),
        }
    }
}

/// An item, or a module that is seen whole.
#[derive(Default)]
struct Node<'a> {
    item: Option<&'a Item>,
    uses: Vec<usize>,
    kernels: Vec<&'a str>,
    /// Its variables. A function stands for those that it has inside.
    variables: Vec<&'a str>,
    /// Whether there may be only one of it, as of a variable. A function can be copied.
    is_state: bool,
    uses_pointers: bool,
}

pub(crate) struct Graph<'a> {
    views: &'a [View],
    nodes: Vec<Node<'a>>,
    /// The first node of each view, and the end of the last.
    starts: Vec<usize>,
    /// Whether some name is neither defined in a view nor the driver's.
    pub(crate) is_open: bool,
}

/// Nodes that share state with each other, and with no other group.
pub(crate) type Group = Vec<usize>;

impl<'a> Graph<'a> {
    pub(crate) fn new(views: &'a [View]) -> Self {
        let mut graph = Self { views, nodes: Vec::new(), starts: vec![0], is_open: false };
        let mut shared = Vec::new();
        for view in views {
            match view {
                View::Items(outline) => graph.add_items(outline, &mut shared),
                View::Whole(code) => graph.add_whole(code, &mut shared),
            }
            graph.starts.push(graph.nodes.len());
        }
        let mut definers: HashMap<&str, Vec<usize>> = HashMap::new();
        for &(name, node, _) in shared.iter().filter(|(.., is_definition)| *is_definition) {
            definers.entry(name).or_default().push(node);
        }
        for (name, node, _) in shared {
            graph.nodes[node].uses.extend(definers.get(name).into_iter().flatten());
            graph.is_open |= !definers.contains_key(name) && !is_from_driver(name);
        }
        // A function's address means something only in its own cubin, and travels through memory.
        graph.tie(&|node| node.uses_pointers);
        graph
    }

    /// Notes in `shared` each name that other modules see, its node, and whether that defines it.
    fn add_items(&mut self, outline: &'a Outline, shared: &mut Vec<(&'a str, usize, bool)>) {
        use ItemKind::{Constant, Global, Kernel, Setting};
        let start = self.nodes.len();
        let first_values = outline.first_values();
        for (place, item @ Item { kind, content, .. }) in outline.items.iter().enumerate() {
            if item.linkage != Linkage::Local && *kind != Setting {
                let node = self.nodes.len();
                shared.extend(item.names.iter().map(|name| (&**name, node, item.is_definition)));
            }
            let is_variable = matches!(kind, Global | Constant) && !first_values.contains(&place);
            let has_variables = item.is_definition && is_variable
                || content.has_own_globals
                || content.has_own_constants;
            self.nodes.push(Node {
                item: Some(item),
                uses: content.uses.iter().map(|place| start + place).collect(),
                kernels: item.is_kernel().then(|| item.name()).into_iter().collect(),
                variables: item
                    .names
                    .iter()
                    .filter(|_| has_variables)
                    .map(|name| &**name)
                    .collect(),
                is_state: has_variables || item.is_definition && *kind == Kernel,
                uses_pointers: content.uses_pointers,
            });
        }
    }

    fn add_whole(&mut self, code: &'a Code, shared: &mut Vec<(&'a str, usize, bool)>) {
        let (symbols, node) = (code.symbols(), self.nodes.len());
        let seen = symbols.iter().filter(|symbol| symbol.linkage != Linkage::Local);
        shared
            .extend(seen.map(|symbol| (symbol.name(), node, symbol.linkage != Linkage::Undefined)));
        let defined = |kind| {
            let is_defined =
                |symbol: &&Symbol| symbol.kind == kind && symbol.linkage != Linkage::Undefined;
            Vec::from_iter(symbols.iter().filter(is_defined).map(Symbol::name))
        };
        let (kernels, variables) = (defined(SymbolKind::Kernel), defined(SymbolKind::Variable));
        // PTX may have variables and textures that are no symbols.
        let is_state = !(kernels.is_empty() && variables.is_empty())
            || code.ptx.as_ref().is_some_and(|ptx| ptx.has_textures || !ptx.other_names.is_empty());
        let uses_pointers = !code.lacks_pointers;
        self.nodes.push(Node { kernels, variables, is_state, uses_pointers, ..Node::default() });
    }

    /// Puts everything that has `__constant__` data into one group.
    pub(crate) fn tie_constants(&mut self) {
        self.tie(&|node| node.item.is_some_and(Item::has_constants));
    }

    /// Makes whatever reaches one of these nodes reach them all, and be in their group.
    fn tie(&mut self, is_tied: &dyn Fn(&Node) -> bool) {
        let knot = self.nodes.len();
        let uses = Vec::from_iter((0..knot).filter(|&node| is_tied(&self.nodes[node])));
        uses.iter().for_each(|&node| self.nodes[node].uses.push(knot));
        self.nodes.push(Node { uses, is_state: true, ..Node::default() });
    }

    /// The kernels, in groups that share state, each in the order of the inputs.
    pub(crate) fn kernel_groups(&self) -> Vec<Group> {
        self.groups(self.kernel_nodes(&|_| true))
    }

    /// The kernels' groups, and groups of all that no kernel reaches: `ptxas` must see even a
    /// declaration, to refuse it.
    pub(crate) fn all_groups(&self) -> Vec<Group> {
        let kernels = self.kernel_nodes(&|_| true);
        let reached = self.reach(&kernels);
        let is_left = |node: &usize| {
            let is_of_note = |item: &Item| {
                (item.is_definition || item.linkage == Linkage::Undefined)
                    && !matches!(item.kind, ItemKind::Setting | ItemKind::Literal)
                    && !item.is_line_table()
            };
            !reached.contains(node) && self.nodes[*node].item.is_some_and(is_of_note)
        };
        self.groups([kernels, (0..self.nodes.len()).filter(is_left).collect()].concat())
    }

    fn groups(&self, roots: Vec<usize>) -> Vec<Group> {
        // Each root points to an earlier root of its group, or to itself if it leads the group.
        let mut leaders = Vec::from_iter(0..roots.len());
        let leader_of = |leaders: &mut [usize], mut root: usize| {
            while leaders[root] != root {
                leaders[root] = leaders[leaders[root]];
                root = leaders[root];
            }
            root
        };
        let mut last_visitors = vec![None; self.nodes.len()];
        for (root, &node) in roots.iter().enumerate() {
            let mut pending = vec![node];
            while let Some(node) = pending.pop() {
                match last_visitors[node].replace(root) {
                    Some(visitor) if visitor == root => {}
                    // The other root has been everywhere that this node leads.
                    Some(other) if self.nodes[node].is_state => {
                        let [a, b] = [root, other].map(|member| leader_of(&mut leaders, member));
                        leaders[a.max(b)] = a.min(b);
                    }
                    _ => pending.extend(&self.nodes[node].uses),
                }
            }
        }
        let mut groups = vec![Group::new(); roots.len()];
        for (root, &node) in roots.iter().enumerate() {
            groups[leader_of(&mut leaders, root)].push(node);
        }
        groups.into_iter().filter(|group| !group.is_empty()).collect()
    }

    /// The nodes with a kernel that `is_wanted`.
    pub(crate) fn kernel_nodes(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<usize> {
        let has_one = |node: &usize| self.nodes[*node].kernels.iter().any(|name| is_wanted(name));
        (0..self.nodes.len()).filter(has_one).collect()
    }

    pub(crate) fn kernels<'g>(&'g self, nodes: &'g [usize]) -> impl Iterator<Item = &'a str> + 'g {
        nodes.iter().flat_map(|&node| &self.nodes[node].kernels).copied()
    }

    /// The variables that `roots` reach.
    pub(crate) fn variables(&self, roots: &[usize]) -> Vec<&'a str> {
        self.reach(roots).iter().flat_map(|&node| &self.nodes[node].variables).copied().collect()
    }

    /// Whether all that `roots` reach does nothing with this variable but load from it.
    pub(super) fn only_loads(&self, roots: &[usize], variable: &str) -> bool {
        let defines = |&node: &usize| self.nodes[node].variables.contains(&variable);
        let is_harmless = |view: &View, node: &usize| {
            let Node { item, uses, .. } = &self.nodes[*node];
            let uses_variable = uses.iter().any(defines);
            let (View::Items(outline), Some(item)) = (view, item) else {
                return !defines(node) && !uses_variable;
            };
            // A variable's definition names it too.
            let is_definition = item.kind != ItemKind::Function && defines(node);
            is_definition || !uses_variable || outline.only_loads(item, variable)
        };
        let reached = self.reach(roots);
        let mut views = self.views.iter().enumerate();
        views.all(|(index, view)| {
            reached.range(self.nodes_of(index)).all(|node| is_harmless(view, node))
        })
    }

    fn nodes_of(&self, view: usize) -> Range<usize> {
        self.starts[view]..self.starts[view + 1]
    }

    /// `roots`, and all that they use.
    pub(crate) fn reach(&self, roots: &[usize]) -> BTreeSet<usize> {
        let (mut reached, mut pending) = (BTreeSet::new(), roots.to_vec());
        while let Some(node) = pending.pop() {
            if reached.insert(node) {
                pending.extend(&self.nodes[node].uses);
            }
        }
        reached
    }

    /// The items that `roots` reach.
    pub(crate) fn items(&self, roots: &[usize]) -> Vec<&'a Item> {
        self.reach(roots).into_iter().filter_map(|node| self.nodes[node].item).collect()
    }

    /// Whether any node of this view is among the `reached`.
    pub(crate) fn touches(&self, view: usize, reached: &BTreeSet<usize>) -> bool {
        reached.range(self.nodes_of(view)).next().is_some()
    }

    /// The `reached` items of this view, if it has an outline.
    pub(crate) fn excerpt(&self, view: usize, reached: &BTreeSet<usize>) -> Option<Excerpt> {
        let View::Items(outline) = &self.views[view] else { return None };
        let nodes = reached.range(self.nodes_of(view));
        Some(Excerpt::new(outline, nodes.map(|node| node - self.starts[view])))
    }
}
