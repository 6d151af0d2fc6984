//! Which headers a condition asks `__has_include` about, through any macro. The listing shows only
//! the answer.

use std::collections::HashMap;

use super::lines::{header_name, words};

/// This bounds the recursion too.
const MOST_MACROS: usize = 500;

/// Every definition that each macro has had: its parameters, if it has any, and its body.
#[derive(Clone, Debug, Default)]
pub(super) struct Macros(HashMap<String, Vec<String>>);

impl Macros {
    pub(super) fn define(&mut self, definition: &str) {
        if let Some((name, rest)) = words(definition).next() {
            self.0.entry(name.into()).or_default().push(rest.into());
        }
    }
}

/// The search through one condition.
pub(super) struct Probes<'a> {
    /// Those from precompiled headers, and the rest.
    macros: [&'a Macros; 2],
    /// The macros that were looked into, and whether each may ask.
    seen: HashMap<&'a str, bool>,
    /// Each with whether it is in quotes.
    names: Vec<(&'a str, bool)>,
    is_known: bool,
}

impl<'a> Probes<'a> {
    /// `None` if a macro makes a name.
    pub(super) fn of(condition: &'a str, macros: [&'a Macros; 2]) -> Option<Vec<(&'a str, bool)>> {
        let mut probes = Self { macros, seen: HashMap::new(), names: Vec::new(), is_known: true };
        probes.read(condition, "");
        probes.is_known.then_some(probes.names)
    }

    fn definitions(&self, name: &str) -> Vec<&'a String> {
        self.macros.iter().filter_map(|macros| macros.0.get(name)).flatten().collect()
    }

    /// Tells whether `text`, the body of a macro with these `parameters`, may ask at all.
    fn read(&mut self, text: &'a str, parameters: &str) -> bool {
        let is_parameter =
            |word: &str| word == "__VA_ARGS__" || words(parameters).any(|it| it.0 == word);
        let (mut asks, mut previous) = (false, "");
        for (word, rest) in words(text) {
            let is_only_tested = std::mem::replace(&mut previous, word) == "defined";
            if is_only_tested || !self.may_ask(word) {
                continue;
            }
            asks = true;
            let Some(operand) = rest.trim_start().strip_prefix('(').map(str::trim_start) else {
                continue;
            };
            let is_replaced = |(word, _)| is_parameter(word) || !self.definitions(word).is_empty();
            match header_name(operand) {
                Some((name, false)) if words(name).any(is_replaced) => self.is_known = false,
                Some(name) => self.names.push(name),
                None => {
                    let operand = operand.split(')').next().unwrap_or_default().trim();
                    self.is_known &= operand.is_empty() || is_parameter(operand);
                }
            }
        }
        asks
    }

    fn may_ask(&mut self, word: &'a str) -> bool {
        if word.starts_with("__has_include") {
            return true;
        }
        if let Some(&asks) = self.seen.get(word) {
            return asks;
        }
        if self.seen.len() == MOST_MACROS {
            self.is_known = false;
            return false;
        }
        self.seen.insert(word, false);
        let mut asks = false;
        for definition in self.definitions(word) {
            let function = definition.strip_prefix('(').and_then(|it| it.split_once(')'));
            let (parameters, body) = function.unwrap_or(("", definition));
            asks |= self.read(body, parameters);
        }
        self.seen.insert(word, asks);
        asks
    }
}
