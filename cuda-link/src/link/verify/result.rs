//! Checking what a backend calls a success.

use std::collections::{HashMap, HashSet};

use super::explain::undefined;
use crate::format::{InputKind, Linkage, Symbol, SymbolKind, sniff};
use crate::link::request::Request;
use crate::link::select::{Selection, some_of, spell};
use crate::{Error, Input, Result, format};

/// Checks that `output` is well-formed and has every kernel, or all that the request asks for.
pub(crate) fn verify(request: Request, selection: &Selection, output: &[u8]) -> Result<()> {
    let bad = |why: String| Error::bad_output(format!("the linker reported success, but {why}"));
    let kind = sniff(output);
    if !matches!(kind, InputKind::Cubin | InputKind::Ptx | InputKind::LtoIr) {
        return Err(bad(format!("its {} bytes of output are not device code", output.len())));
    }
    let code = format::read(kind, output)
        .map_err(|error| bad(format!("its output is unsound ({})", error.message())))?;
    let Some(symbols) = code.symbols else { return Ok(()) };

    let kernels = symbols.iter().filter(|symbol| symbol.is_defined_kernel());
    let present: HashSet<&str> = kernels.map(Symbol::name).collect();
    if let Some(lost) = request.exact_kernels.iter().find(|name| !present.contains(&***name)) {
        return Err(bad(format!("the kernel {} is not in its output", spell(lost))));
    }
    let is_wanted =
        |kernel: &str| request.wants_kernel(kernel) && request.options.uses_kernel(kernel);
    let is_lost = |kernel: &&str| !present.contains(kernel) && is_wanted(kernel);
    let Some(module) =
        selection.modules().find(|module| module.kernels().any(|name| is_lost(&name)))
    else {
        return Ok(());
    };
    let lost = some_of(selection.kernels().filter(is_lost).map(spell));
    Err(bad(format!("these kernels are not in its output: {lost}"))
        .with_input(&module.name)
        .with_fix("build the input again, or link with another CUDA release"))
}

/// Checks that a cubin is ready to load. Where a variable has no definition, LTO makes one up,
/// or in CUDA 12.0 hands back its own code unlinked. `open_in_ir` are known to have none.
pub(crate) fn verify_linked(
    selection: &Selection,
    cubin: &[u8],
    open_in_ir: &[String],
) -> Result<()> {
    let code = format::read(InputKind::Cubin, cubin)?;
    let Some(output) = code.symbols else { return Ok(()) };
    let users: HashMap<&str, &str> = selection.undefined().collect();
    let is_all_known = !selection.has_opaque_code();
    let variables = output.iter().filter(|symbol| symbol.kind == SymbolKind::Variable);
    let open = variables.filter(|symbol| match symbol.linkage {
        _ if open_in_ir.contains(&symbol.name) => true,
        // The driver fills in some of the linker's own.
        Linkage::Undefined => !symbol.name.starts_with("__"),
        Linkage::Local => false,
        Linkage::Strong | Linkage::Weak => is_all_known && users.contains_key(symbol.name()),
    });
    let open =
        Vec::from_iter(open.map(|symbol| (symbol.name(), users.get(symbol.name()).copied())));
    let unlinked = || {
        let message = "the linker reported success, but its output is not linked";
        let error = Error::bad_output(message);
        (!code.is_linked).then(|| error.with_fix("link with another CUDA release"))
    };
    undefined(&open, Some(selection)).or_else(unlinked).map_or(Ok(()), Err)
}

/// Fails if linking moved the `__constant__` data of a whole-program cubin, whose code has
/// their offsets built in. The linker neither corrects those nor tells.
pub(crate) fn check_constants(linked: &[Input], output: &[u8]) -> Result<()> {
    let mut extensible =
        linked.iter().filter(|input| format::is_extensible(input.bytes())).peekable();
    if extensible.peek().is_none() {
        return Ok(());
    }
    let mut placed = format::constants(output)?;
    for input in extensible {
        // Each place serves one variable, though several may have one name.
        if !format::constants(input.bytes())?.iter().all(|constant| placed.remove(constant)) {
            let message =
                "linking moved its __constant__ data, which code from `ptxas -ewp` can't follow";
            let error = Error::bad_output(message).with_input(input.name());
            return Err(error.with_fix("pass it first, or compile it with `ptxas -c`"));
        }
    }
    Ok(())
}
