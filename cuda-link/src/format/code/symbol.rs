//! The names that modules define and use.

use super::demangle;

/// A kernel, function or variable that a module defines or needs.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Symbol {
    pub(crate) name: String,
    pub(crate) kind: SymbolKind,
    pub(crate) linkage: Linkage,
}

/// What a [`Symbol`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SymbolKind {
    /// An entry point.
    Kernel,
    /// A device function.
    Function,
    /// A variable in global, constant or shared memory.
    Variable,
}

/// How a [`Symbol`] takes part in a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Linkage {
    /// Defined here, and no other module may define it.
    Strong,
    /// Defined here, and other modules may define it too.
    Weak,
    /// Defined here, for this module alone.
    Local,
    /// Used here, and left for another module or the driver to define.
    Undefined,
}

impl Symbol {
    pub(super) fn new(name: &[u8], kind: SymbolKind, linkage: Linkage) -> Self {
        Self { name: String::from_utf8_lossy(name).into_owned(), kind, linkage }
    }

    /// The name that the linker sees.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name as C++ spells it. Other names are unchanged.
    pub fn demangled(&self) -> String {
        demangle(&self.name)
    }

    /// What it stands for.
    pub fn kind(&self) -> SymbolKind {
        self.kind
    }

    /// How it takes part in a link.
    pub fn linkage(&self) -> Linkage {
        self.linkage
    }

    pub(crate) fn is_defined_kernel(&self) -> bool {
        self.kind == SymbolKind::Kernel && self.linkage != Linkage::Undefined
    }
}
