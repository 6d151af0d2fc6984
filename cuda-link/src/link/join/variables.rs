//! The variables of opaque LTO-IR, which only the PTX made of it shows.

use crate::format::{self, Code, Linkage, Symbol, SymbolKind};
use crate::link::request::Request;
use crate::link::select::Selection;
use crate::options::{Feature, Options};
use crate::tools::Executor;
use crate::tools::backend::Library;
use crate::{ErrorKind, InputKind, Result};

/// What the IR's listing tells. That is nothing if the IR has no kernel, or has a fault that is for
/// the real link to report.
pub(super) fn listing(
    request: Request,
    library: &Library,
    selection: &Selection,
    executor: &Executor,
) -> Result<Code> {
    match library.listing(request.arch, request.options, &selection.lto_ir(), executor) {
        Ok(Some(ptx)) => format::read(InputKind::Ptx, ptx.bytes()),
        Err(error) if error.kind() != ErrorKind::Rejected => Err(error),
        _ => Ok(Code::default()),
    }
}

pub(super) fn needed(symbols: &[Symbol]) -> impl Iterator<Item = String> {
    let is_needed = |symbol: &&Symbol| {
        (symbol.kind, symbol.linkage) == (SymbolKind::Variable, Linkage::Undefined)
    };
    symbols.iter().filter(is_needed).map(|symbol| symbol.name.clone())
}

/// Adds the variables in use to those that `options` keeps. Returns a warning if it can't.
///
/// nvJitLink takes each variable that is not named for one that the host never touches, and so
/// folds even a `__constant__` that a kernel reads to its initial value.
pub(super) fn keep_used(
    options: &mut Options,
    listing: Code,
    library: &Library,
    selection: &Selection,
) -> Option<String> {
    let mut used = listing.ptx.map_or(vec!["*".into()], |ptx| ptx.used_variables.clone());
    let others = selection.modules().filter(|module| !module.is_ir);
    used.extend(others.flat_map(|module| needed(module.symbols())));
    if used.is_empty() || library.supports(Feature::TrimmingWithLto) {
        options.variable_used.extend(used);
        return None;
    }
    options.remove_unused_variables = false;
    Some(format!(
        "no variable was removed: nvJitLink {} would remove those in use too (fix: use another \
         release)",
        library.release
    ))
}
