//! Undefined symbols that are certain before the link. nvJitLink leaks memory on each such failure.

use std::collections::{HashMap, HashSet};

use super::explain::undefined;
use crate::format::{self, Linkage};
use crate::link::request::Request;
use crate::link::select::Selection;
use crate::options::{Backend, Route};
use crate::tools::Executor;
use crate::tools::backend::Library;
use crate::tools::ptxas::{self, Mode, Ptxas};
use crate::{Error, Input, InputKind};

/// The error if a kernel's machine code needs what nothing defines. `code` is for the linker.
pub(crate) fn undefined_symbols(
    Request { arch, options, .. }: Request,
    library: &Library,
    selection: &Selection,
    code: &[Input],
    executor: &Executor,
) -> Option<Error> {
    // The linker or the driver may supply names of these forms.
    let is_users = |name: &str| !["__", "cuda", "cnp"].iter().any(|start| name.starts_with(start));
    let open: HashMap<&str, &str> =
        selection.undefined().filter(|(name, _)| is_users(name)).collect();
    // A worker's leaks end with it.
    let would_leak = executor.runner.worker.is_none() && library.backend == Backend::NvJitLink;
    // The linker must make the code that `ptxas` would, although cubins need no run of that.
    let is_plain = !(selection.lto
        || selection.has_opaque_code()
        || options.trims()
        || options.names_a_file())
        && options.only(|row| row.name != "child_processes").against(Route::Modules).is_none();
    if open.is_empty() || !would_leak || !is_plain {
        return None;
    }
    // Only machine code shows which calls are left after optimisation.
    let functions_of = |input: &Input| match input.kind() {
        InputKind::Cubin => format::references(input.bytes()),
        InputKind::Ptx if !options.child_processes.is_off => {
            let ptxas = Ptxas::matching(library.release, executor).ok()?;
            let flags = ptxas::flags(arch, options, Mode::Relocatable);
            let compiled = ptxas.compile(&flags, std::slice::from_ref(input), &executor.deadline);
            format::references(&compiled.ok()?.0)
        }
        _ => None,
    };
    let functions = code.iter().map(functions_of).collect::<Option<Vec<_>>>()?.concat();
    // Where a name has several definitions, we can't tell which is meant.
    let mut uses: HashMap<&str, Option<&[String]>> = HashMap::new();
    for (function, names) in &functions {
        uses.entry(function.name()).and_modify(|names| *names = None).or_insert(Some(names));
    }
    let kernels = functions
        .iter()
        .filter(|(symbol, _)| symbol.is_defined_kernel() && symbol.linkage != Linkage::Local);
    let mut pending = Vec::from_iter(kernels.map(|(kernel, _)| kernel.name()));
    let mut reached = HashSet::new();
    while let Some(name) = pending.pop() {
        let names = uses.get(name).copied().flatten().filter(|_| !reached.contains(name));
        pending.extend(names.into_iter().flatten().map(String::as_str));
        reached.insert(name);
    }
    let needed =
        selection.undefined().filter(|(name, _)| open.contains_key(name) && reached.contains(name));
    undefined(&Vec::from_iter(needed.map(|(name, user)| (name, Some(user)))), Some(selection))
}
