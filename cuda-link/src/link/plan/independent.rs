//! Which modules can be compiled as whole programs, and which of those in one run of `ptxas`.

use std::collections::{HashMap, HashSet};

use crate::FloatOptions;
use crate::format::{Linkage, PtxFacts, Symbol, SymbolKind};
use crate::link::select::{Module, Selection, is_system_call};

/// A module that is PTX, with its index.
pub(super) type Ptx<'a> = (usize, &'a Module, &'a PtxFacts);

pub(super) fn all_ptx(selection: &Selection) -> impl Iterator<Item = Ptx<'_>> {
    selection
        .modules()
        .enumerate()
        .filter_map(|(index, module)| Some((index, module, module.ptx()?)))
}

/// The PTX modules that call into no other module, and that no other uses.
pub(super) fn modules(selection: &Selection) -> Vec<Ptx<'_>> {
    let link = Link::of(selection);
    let is_independent = |&(_, module, ptx): &Ptx| {
        // Beside others, there is nothing to gain without a kernel.
        (selection.modules.len() == 1 || module.has_kernels() && link.leaves_alone(ptx))
            && module.symbols().iter().all(|symbol| link.is_own(symbol))
    };
    all_ptx(selection).filter(is_independent).collect()
}

/// What all the modules together do.
struct Link<'a> {
    mentions: HashMap<&'a str, Mentions>,
    has_opaque_code: bool,
    may_call_through_pointers: bool,
}

/// How many modules define or need one name.
#[derive(Clone, Copy, Default)]
struct Mentions {
    strong: usize,
    weak: usize,
    undefined: usize,
}

impl<'a> Link<'a> {
    fn of(selection: &'a Selection) -> Self {
        let mut mentions: HashMap<&str, Mentions> = HashMap::new();
        for symbol in selection.modules().flat_map(Module::symbols) {
            let counts = mentions.entry(symbol.name()).or_default();
            match symbol.linkage {
                Linkage::Strong => counts.strong += 1,
                Linkage::Weak => counts.weak += 1,
                Linkage::Undefined => counts.undefined += 1,
                Linkage::Local => {}
            }
        }
        let may_call = |module: &Module| module.ptx().is_none_or(|ptx| ptx.calls_through_pointers);
        Self {
            mentions,
            has_opaque_code: selection.has_opaque_code(),
            may_call_through_pointers: selection.modules().any(may_call),
        }
    }

    fn leaves_alone(&self, ptx: &PtxFacts) -> bool {
        // In whole-program code a function's address means nothing to another module.
        let shares_pointers = ptx.calls_through_pointers
            || ptx.takes_function_addresses && self.may_call_through_pointers;
        // Textures of one name merge in a link.
        !(shares_pointers || ptx.has_textures || ptx.is_debug)
    }

    /// Whether no other module has a say in what this symbol is, or needs it.
    fn is_own(&self, symbol: &Symbol) -> bool {
        let Mentions { strong, weak, undefined } =
            self.mentions.get(symbol.name()).copied().unwrap_or_default();
        match (symbol.linkage, symbol.kind) {
            (Linkage::Local, _) => true,
            (Linkage::Undefined, _) => is_system_call(symbol.name()) && strong + weak == 0,
            (_, SymbolKind::Function | SymbolKind::Variable) if self.has_opaque_code => false,
            // Each module can do with its own copy of weak code, but not of a variable.
            (Linkage::Weak, SymbolKind::Function | SymbolKind::Kernel) => strong + undefined == 0,
            _ => strong + weak + undefined == 1,
        }
    }
}

/// Independent modules that one run of `ptxas` can take.
///
/// It reads its files as one text, and so would silently merge variables of one name, even those
/// inside functions.
#[derive(Default)]
pub(crate) struct Group<'a> {
    pub(crate) modules: Vec<usize>,
    pub(crate) bytes: usize,
    pub(crate) kernels: usize,
    pub(crate) has_constants: bool,
    first: Option<(&'a PtxFacts, FloatOptions)>,
    names: HashSet<&'a str>,
}

impl<'a> Group<'a> {
    /// Adds the module unless it clashes with the group. An empty group takes any.
    pub(crate) fn admit(&mut self, (index, module, ptx): Ptx<'a>) -> bool {
        let symbols = module.symbols().iter().filter(|symbol| symbol.linkage != Linkage::Undefined);
        let names = symbols.map(Symbol::name).chain(ptx.other_names.iter().map(String::as_str));
        let fits = |(first, float): (&PtxFacts, FloatOptions)| {
            first.header == ptx.header
                && float == module.float()
                && first.dynamic_shared_alignments == ptx.dynamic_shared_alignments
                && !(first.has_file_scope_state || ptx.has_file_scope_state)
                && !names.clone().any(|name| self.names.contains(name))
        };
        if !self.first.is_none_or(fits) {
            return false;
        }
        self.first.get_or_insert((ptx, module.float()));
        self.names.extend(names);
        self.modules.push(index);
        self.bytes += ptx.bytes;
        self.kernels += module.kernels().count();
        self.has_constants |= ptx.has_constants;
        true
    }
}
