//! Trimming variables under LTO, without losing those that device code uses.
//!
//! nvJitLink takes each variable that is not named for one that the host never touches, and so
//! folds even a `__constant__` that a kernel reads to its initial value.

use super::backend::{self, Unit};
use super::check::Part;
use super::choose::Choice;
use super::settings::Settings;
use super::{Emit, Feature, Linker};
use crate::format::{Code, InputKind, Linkage, SymbolKind};
use crate::run::Deadline;
use crate::{ErrorKind, Result};

/// Adds the variables in use to those that `settings` keeps. Returns a warning if it can't.
pub(super) fn keep_used(
    linker: &Linker,
    choice: &Choice,
    settings: &mut Settings,
    (parts, units): (&[&Part], &[Unit]),
    deadline: &Deadline,
) -> Result<Option<String>> {
    // Unoptimised PTX shows what opaque LTO-IR uses, at a small part of a link's cost.
    let listing = Settings {
        emit: Emit::Ptx,
        kernels_used: settings.kernels_used.clone(),
        nvvm_options: vec!["-opt=0".into()],
        nvvm_latest: settings.nvvm_latest,
        ..Settings::default()
    };
    let ir = parts.iter().zip(units).filter(|(part, _)| part.is_ir(true));
    let ir = Vec::from_iter(ir.map(|(_, unit)| unit.clone()));
    let mut used = match backend::link(linker, &listing, choice, &ir, None, deadline) {
        Ok(output) => {
            let ptx = Code::read(InputKind::Ptx, &output.image)?.ptx.unwrap_or_default();
            ptx.used_variables.clone()
        }
        // IR without a kernel gives no PTX. A fault in the IR is for the real link to report.
        Err(error) if matches!(error.kind(), ErrorKind::Rejected | ErrorKind::BadOutput) => {
            vec!["*".into()]
        }
        Err(error) => return Err(error),
    };
    let others = parts.iter().filter(|part| !part.is_ir(true)).flat_map(|part| part.symbols());
    let needed =
        others.filter(|it| (it.kind, it.linkage) == (SymbolKind::Variable, Linkage::Undefined));
    used.extend(needed.map(|symbol| symbol.name().to_owned()));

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
