//! Calls that do not fit the function that another module defines. LTO links them without a word.

use std::collections::HashMap;

use super::{Module, Selection, spell};
use crate::Error;
use crate::format::{Linkage, wrong_signature};

/// Each call that does not fit, as its caller, its function and the error to report.
pub(crate) fn wrong_calls(selection: &Selection) -> impl Iterator<Item = (&Module, &str, Error)> {
    let mut definers: HashMap<&str, &Module> = HashMap::new();
    for module in selection.modules() {
        for symbol in module.symbols() {
            match symbol.linkage {
                Linkage::Strong => drop(definers.insert(symbol.name(), module)),
                Linkage::Weak => drop(definers.entry(symbol.name()).or_insert(module)),
                Linkage::Local | Linkage::Undefined => {}
            }
        }
    }
    let needs = selection
        .modules()
        .flat_map(|module| module.needs().map(move |need| (module, need.name())));
    needs.filter_map(move |(caller, name)| {
        let definer = definers.get(name)?;
        let (expected, found) = (caller.signature_of(name)?, definer.signature_of(name)?);
        let error =
            || wrong_signature(&spell(name), (&caller.name, expected), (&definer.name, found));
        (!expected.fits(found)).then(|| (caller, name, error()))
    })
}
