//! Which modules join a link, and which symbols they leave open.

use std::collections::{HashMap, HashSet};

use super::provided::is_from_driver;
use super::{Module, spell};
use crate::format::{Linkage, Symbol};
use crate::{Error, ErrorKind, Result};

/// As in nvJitLink, every archive member joins, since the host may launch its kernels and opaque
/// code may call it. But one that nothing needs stays out where it would define a symbol again.
///
/// Returns each symbol that nothing defines, with the first module that uses it.
pub(super) fn resolve(
    candidates: &mut Vec<Module>,
    warnings: &mut Vec<String>,
) -> Result<Vec<(String, String)>> {
    let mut link = Link {
        candidates,
        is_linked: vec![false; candidates.len()],
        strong: HashMap::new(),
        defined: HashSet::new(),
        used: Vec::new(),
    };
    let mut offered = HashMap::new();
    for (index, candidate) in candidates.iter().enumerate() {
        if !candidate.in_archive {
            link.add(index)?;
            continue;
        }
        for symbol in candidate.symbols().iter().filter(|symbol| is_exported(symbol)) {
            offered.entry(symbol.name()).or_insert(index);
        }
    }

    let mut next = 0;
    while let Some(&(name, _)) = link.used.get(next) {
        next += 1;
        if let Some(&index) = offered.get(name).filter(|_| !link.defined.contains(name)) {
            link.add(index)?;
        }
    }

    let only_archives = candidates.iter().all(|candidate| candidate.in_archive);
    for (index, candidate) in candidates.iter().enumerate() {
        if link.is_linked[index] {
            continue;
        }
        // With nothing but archives, their kernels are what the link is for.
        let is_new_kernel =
            |symbol: &Symbol| symbol.is_defined_kernel() && !link.defined.contains(symbol.name());
        let is_wanted = only_archives && candidate.symbols().iter().any(is_new_kernel);
        match link.clash(index).filter(|_| !is_wanted) {
            None => link.add(index)?,
            Some((symbol, first)) => warnings.push(format!(
                "{} was left out: nothing needs it, and {first} already defines {}",
                candidate.name,
                spell(symbol)
            )),
        }
    }

    let Link { is_linked, mut defined, mut used, .. } = link;
    used.retain(|(name, _)| defined.insert(name) && !is_from_driver(name));
    let undefined = used.into_iter().map(|(name, user)| (name.into(), user.into())).collect();
    let mut is_linked = is_linked.into_iter();
    candidates.retain(|_| is_linked.next() == Some(true));
    Ok(undefined)
}

fn is_exported(symbol: &Symbol) -> bool {
    matches!(symbol.linkage, Linkage::Strong | Linkage::Weak)
}

struct Link<'a> {
    candidates: &'a [Module],
    is_linked: Vec<bool>,
    /// Each strong symbol's module.
    strong: HashMap<&'a str, &'a str>,
    defined: HashSet<&'a str>,
    used: Vec<(&'a str, &'a str)>,
}

impl<'a> Link<'a> {
    /// A symbol that the candidate would define again, and the module that has it.
    fn clash(&self, index: usize) -> Option<(&'a str, &'a str)> {
        let symbols = self.candidates[index].symbols().iter();
        let mut names =
            symbols.filter(|symbol| symbol.linkage == Linkage::Strong).map(Symbol::name);
        names.find_map(|name| Some((name, *self.strong.get(name)?)))
    }

    fn add(&mut self, index: usize) -> Result<()> {
        let module = &self.candidates[index];
        if let Some((symbol, first)) = self.clash(index) {
            let mut both =
                self.candidates.iter().filter(|owner| owner.name == first).chain([module]);
            let only_declares = |owner: &&Module| {
                owner
                    .ptx()
                    .is_some_and(|ptx| ptx.visible_prototypes.iter().any(|name| name == symbol))
            };
            return Err(match both.find(only_declares) {
                Some(caller) => lacks_extern(symbol).with_input(&caller.name),
                None => duplicate(symbol, Some(first), Some(&module.name)),
            });
        }
        self.is_linked[index] = true;
        for symbol in module.symbols() {
            match symbol.linkage {
                Linkage::Strong => drop(self.strong.insert(symbol.name(), &module.name)),
                Linkage::Undefined => self.used.push((symbol.name(), &module.name)),
                Linkage::Weak | Linkage::Local => {}
            }
            if is_exported(symbol) {
                self.defined.insert(symbol.name());
            }
        }
        Ok(())
    }
}

fn lacks_extern(function: &str) -> Error {
    let message = format!(
        "the prototype of {} lacks `.extern`, so it counts as a second definition",
        spell(function)
    );
    Error::new(ErrorKind::DuplicateSymbol, message)
        .with_fix("write `.extern .func` there, in place of `.visible .func`")
}

pub(crate) fn duplicate(symbol: &str, first: Option<&str>, second: Option<&str>) -> Error {
    let places = match (first, second) {
        (Some(first), Some(second)) => format!("in both {first} and {second}"),
        _ => "more than once".to_owned(),
    };
    let error =
        Error::new(ErrorKind::DuplicateSymbol, format!("{} is defined {places}", spell(symbol)))
            .with_fix("link one of them only, or make the symbol static, inline or weak");
    second.into_iter().fold(error, Error::with_input)
}
