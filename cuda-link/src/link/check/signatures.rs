//! Calls that do not fit the function that another module defines. LTO links them without a word.

use std::collections::HashMap;

use super::{Part, Survey, spell};
use crate::Error;
use crate::link::format::{Linkage, Symbol, wrong_signature};

pub(crate) struct WrongCall<'a> {
    /// The index of the caller's input.
    pub(crate) input: usize,
    pub(crate) caller: &'a Part,
    pub(crate) function: &'a str,
    pub(crate) error: Error,
}

pub(crate) fn wrong_calls(survey: &Survey, inputs: usize) -> impl Iterator<Item = WrongCall<'_>> {
    let mut definers: HashMap<&str, &Part> = HashMap::new();
    for part in survey.all_parts() {
        for symbol in part.symbols() {
            match symbol.linkage {
                Linkage::Strong => drop(definers.insert(symbol.name(), part)),
                Linkage::Weak => drop(definers.entry(symbol.name()).or_insert(part)),
                Linkage::Local | Linkage::Undefined => {}
            }
        }
    }
    let parts = (0..inputs).flat_map(|input| survey.parts(input).iter().map(move |it| (input, it)));
    let needs = parts.flat_map(|(input, part)| {
        let needed = part.symbols().iter().filter(|symbol| symbol.linkage == Linkage::Undefined);
        needed.map(Symbol::name).map(move |function| (input, part, function))
    });
    needs.filter_map(move |(input, caller, function)| {
        let definer = definers.get(function)?;
        let (expected, found) = (caller.signature_of(function)?, definer.signature_of(function)?);
        (!expected.fits(found)).then(|| {
            let error =
                wrong_signature(&spell(function), (&caller.name, expected), (&definer.name, found));
            WrongCall { input, caller, function, error }
        })
    })
}
