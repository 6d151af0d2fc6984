//! Weak symbols that libNVVM makes internal, as it does in all bitcode that it adds lazily.

use crate::format::Linkage;
use crate::link::select::{Selection, spell};
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Hidden {
    name: String,
    is_variable: bool,
    /// The input or library that has it.
    owner: String,
}

impl Hidden {
    pub(super) fn of(global: &crate::format::nvvm_ir::Global, owner: &crate::Input) -> Self {
        let is_variable = !global.is_weak_function();
        Self { name: global.name.clone(), is_variable, owner: owner.name().into() }
    }
}

/// Refuses a link in which another module overrides one, shares it as a variable, or has no other copy.
pub(crate) fn check(hidden: &[Hidden], selection: &Selection) -> Result<()> {
    if hidden.is_empty() {
        return Ok(());
    }
    let mut others = std::collections::HashMap::<&str, Vec<(&str, Linkage)>>::new();
    for module in selection.modules() {
        for symbol in module.symbols() {
            others.entry(symbol.name()).or_default().push((&module.name, symbol.linkage));
        }
    }
    let clash = |symbol: &Hidden| {
        let mentions = others.get(&*symbol.name)?.iter();
        let can_give = |module: &str| {
            !hidden.iter().any(|other| other.name == symbol.name && other.owner == module)
        };
        let has_copy =
            mentions.clone().any(|&(module, linkage)| linkage == Linkage::Weak && can_give(module));
        let mut elsewhere = mentions.filter(|(module, _)| *module != symbol.owner);
        let (other, _) = elsewhere.find(|(_, linkage)| match linkage {
            Linkage::Strong => true,
            Linkage::Weak => symbol.is_variable,
            Linkage::Undefined => !has_copy,
            Linkage::Local => false,
        })?;
        let message = format!(
            "libNVVM can't share the weak symbol {} of this bitcode with {other}",
            spell(&symbol.name)
        );
        Some(Error::unsupported(message).with_input(&symbol.owner))
    };
    let fix = "pass it as an input, in text IR (llvm-dis) or PTX";
    hidden.iter().find_map(clash).map_or(Ok(()), |error| Err(error.with_fix(fix)))
}
