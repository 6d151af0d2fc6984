//! Calls that do not fit the function that another module defines. LTO links them without a word.

use std::collections::HashMap;

use super::{Module, Selection, spell};
use crate::Error;
use crate::link::format::{Linkage, Symbol, wrong_signature};

pub(crate) struct WrongCall<'a> {
    pub(crate) caller: &'a Module,
    pub(crate) function: &'a str,
    pub(crate) error: Error,
}

pub(crate) fn wrong_calls(selection: &Selection) -> impl Iterator<Item = WrongCall<'_>> {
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
    let needs = selection.modules().flat_map(|module| {
        let needed = module.symbols().iter().filter(|symbol| symbol.linkage == Linkage::Undefined);
        needed.map(Symbol::name).map(move |function| (module, function))
    });
    needs.filter_map(move |(caller, function)| {
        let definer = definers.get(function)?;
        let (expected, found) = (caller.signature_of(function)?, definer.signature_of(function)?);
        (!expected.fits(found)).then(|| {
            let error =
                wrong_signature(&spell(function), (&caller.name, expected), (&definer.name, found));
            WrongCall { caller, function, error }
        })
    })
}
