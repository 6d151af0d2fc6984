//! What a user should hear of, and what the inputs show before any tool has run.

use std::collections::{HashMap, HashSet};

use super::{Compilation, Plan};
use crate::format::Linkage;
use crate::link::select::{Module, Selection, some_of, spell};
use crate::options::Options;

const MOST_TWINS: usize = 20;

pub(super) fn of_inputs(options: &Options, selection: &Selection) -> Vec<String> {
    let mut warnings = [selection.warnings.clone(), twin_kernels(selection)].concat();
    if !options.debug && options.opt_level != Some(0) {
        warnings.extend(debug_targets(selection));
    }
    warnings
}

/// Static kernels stay apart in a link, and the host can then find only one of them by name.
fn twin_kernels(selection: &Selection) -> Vec<String> {
    let mut first_with: HashMap<&str, (&Module, bool)> = HashMap::new();
    let mut warnings = Vec::new();
    for module in selection.modules() {
        let local = module.symbols().iter().filter(|symbol| symbol.linkage == Linkage::Local);
        let local: HashSet<&str> = local.map(|symbol| symbol.name()).collect();
        let mut twins = module.kernels().filter_map(|name| {
            let is_local = local.contains(name);
            let (first, is_first_local) = *first_with.entry(name).or_insert((module, is_local));
            (!std::ptr::eq(first, module) && (is_local || is_first_local)).then_some((first, name))
        });
        if let Some((first, name)) = twins.next() {
            let names =
                some_of(std::iter::once(name).chain(twins.map(|(_, name)| name)).map(spell));
            warnings.push(format!(
                "{} and {} each have a kernel called {names}, and the host can load only one by \
                 that name (fix: rename one)",
                first.name, module.name
            ));
        }
    }
    warnings.truncate(MOST_TWINS);
    warnings
}

/// `ptxas` says nothing of this.
fn debug_targets(selection: &Selection) -> Option<String> {
    let modules = names_of(
        selection.modules().filter(|module| module.ptx().is_some_and(|ptx| ptx.is_debug)),
    )?;
    Some(format!(
        "the `debug` target turns optimisation off in {modules} (fix: compile the PTX without -G, \
         or with -lineinfo in its place)"
    ))
}

/// Only some logs tell of this: the driver's does not, nor a hit in its cache.
pub(super) fn dropped_setmaxnreg(selection: &Selection, plan: &Plan) -> Option<String> {
    let planned = selection.modules().zip(&plan.modules);
    let relocatable = planned
        .filter(|(_, planned)| planned.compilation == Compilation::Relocatable)
        .map(|(module, _)| module);
    let modules =
        names_of(relocatable.filter(|module| module.ptx().is_some_and(|ptx| ptx.has_setmaxnreg)))?;
    Some(format!(
        "setmaxnreg was dropped from {modules}, because the code is relocatable (fix: put the \
         kernel and all that it calls in one module, or link them all as LTO-IR)"
    ))
}

fn names_of<'a>(modules: impl Iterator<Item = &'a Module>) -> Option<String> {
    Some(some_of(modules.map(|module| module.name.clone()))).filter(|names| !names.is_empty())
}
