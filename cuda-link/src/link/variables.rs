//! The variables of opaque LTO-IR, which only the PTX made of it shows.

use super::backend::{self, Unit};
use super::check::Part;
use super::choose::Choice;
use super::settings::Settings;
use super::{Emit, Feature, Linker};
use crate::engine::exec::Deadline;
use crate::link::format::{Code, InputKind, Linkage, Symbol, SymbolKind};
use crate::{ErrorKind, Result};

/// Reads the IR as unoptimised PTX, at a small part of a link's cost. `None` if it gives none:
/// it has no kernel, or a fault that is for the real link to report.
fn listing(
    linker: &Linker,
    choice: &Choice,
    settings: &Settings,
    (parts, units): (&[&Part], &[Unit]),
    deadline: &Deadline,
) -> Result<Option<Code>> {
    let settings = Settings {
        emit: Emit::Ptx,
        kernels_used: settings.kernels_used.clone(),
        nvvm_options: vec!["-opt=0".into()],
        nvvm_latest: settings.nvvm_latest,
        driver_cache: settings.driver_cache,
        ..Settings::default()
    };
    let ir = parts.iter().zip(units).filter(|(part, _)| part.is_ir(true));
    let ir = Vec::from_iter(ir.map(|(_, unit)| unit.clone()));
    match backend::link(linker, &settings, choice, &ir, None, deadline) {
        Ok(output) => crate::link::format::read(InputKind::Ptx, &output.image).map(Some),
        Err(error) if matches!(error.kind(), ErrorKind::Rejected | ErrorKind::BadOutput) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

fn needed(symbols: &[Symbol]) -> impl Iterator<Item = String> {
    let is_needed =
        |it: &&Symbol| (it.kind, it.linkage) == (SymbolKind::Variable, Linkage::Undefined);
    symbols.iter().filter(is_needed).map(|symbol| symbol.name.clone())
}

/// The variables that the IR uses and does not define. Every module must be IR.
pub(super) fn undefined(
    linker: &Linker,
    choice: &Choice,
    settings: &Settings,
    modules: (&[&Part], &[Unit]),
    deadline: &Deadline,
) -> Result<Vec<String>> {
    let symbols = listing(linker, choice, settings, modules, deadline)?.and_then(|it| it.symbols);
    Ok(needed(&symbols.unwrap_or_default()).collect())
}

/// Adds the variables in use to those that `settings` keeps. Returns a warning if it can't.
///
/// nvJitLink takes each variable that is not named for one that the host never touches, and so
/// folds even a `__constant__` that a kernel reads to its initial value.
pub(super) fn keep_used(
    linker: &Linker,
    choice: &Choice,
    settings: &mut Settings,
    (parts, units): (&[&Part], &[Unit]),
    deadline: &Deadline,
) -> Result<Option<String>> {
    let ptx = listing(linker, choice, settings, (parts, units), deadline)?.and_then(|it| it.ptx);
    let mut used = ptx.map_or(vec!["*".into()], |ptx| ptx.used_variables.clone());
    let others = parts.iter().filter(|part| !part.is_ir(true));
    used.extend(others.flat_map(|part| needed(part.symbols())));

    let plan = &choice.plan;
    if !used.is_empty() && !plan.supports(Feature::TrimmingWithLto) {
        settings.remove_unused_variables = false;
        return Ok(Some(format!(
            "no variable was removed: nvJitLink {} would remove those in use too (fix: use \
             another release)",
            plan.release
        )));
    }
    settings.variables_used.extend(used);
    Ok(None)
}
