//! The directives that NVRTC carried out whose headers only a preprocessor can know.

use std::collections::HashMap;

use crate::format::preprocessor::{Condition, HeaderName, expand, split_definition};

/// A macro that expands to nothing. After our answer to a condition, it holds the condition as it
/// was written, so that the listing shows what that asks.
pub(crate) const ASKED: &str = "__cuda_link_asked";

/// Real conditions take far fewer steps to expand, and a hostile one must end.
const MOST_STEPS: usize = 100_000;

/// An `#include` of a name that a macro made, or a condition that uses `__has_include`.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Request {
    /// The file that it is in.
    pub(crate) file: String,
    pub(crate) header: Option<HeaderName>,
    pub(crate) question: Option<Question>,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Question {
    /// The condition as it was written.
    pub(crate) text: String,
    pub(crate) expanded: Condition,
    /// What decided it, if we did, with no macro left.
    pub(crate) answer: Option<String>,
    /// How many times its file had been entered before.
    pub(crate) visit: u32,
}

/// The macros at the line that is being read.
#[derive(Default)]
pub(super) struct Macros {
    /// A macro that was undefined has `None`, which hides its definition in a precompiled header.
    definitions: HashMap<String, Option<String>>,
    pushed: Vec<(String, Option<String>)>,
    /// Whether some macro has `__has_include` in it.
    may_ask: bool,
}

/// An expansion took too long.
pub(super) struct Unknown;

impl Macros {
    pub(super) fn define(&mut self, definition: &str) {
        if let Some((name, rest)) = split_definition(definition) {
            self.may_ask |= rest.contains("__has_include");
            self.definitions.insert(name.into(), Some(rest.into()));
        }
    }

    pub(super) fn undefine(&mut self, name: String) {
        self.definitions.insert(name, None);
    }

    pub(super) fn pragma(&mut self, text: &str, earlier: &Self) {
        let operand =
            |word: &str| text.strip_prefix(word)?.strip_prefix("(\"")?.strip_suffix("\")");
        if let Some(name) = operand("push_macro") {
            self.pushed.push((name.into(), self.get(name, earlier).map(Into::into)));
        } else if let Some(name) = operand("pop_macro")
            && let Some(at) = self.pushed.iter().rposition(|(pushed, _)| pushed == name)
        {
            self.definitions.extend([self.pushed.remove(at)]);
        }
    }

    fn get<'a>(&'a self, name: &str, earlier: &'a Self) -> Option<&'a str> {
        self.definitions.get(name).or_else(|| earlier.definitions.get(name))?.as_deref()
    }

    /// What this condition asks `__has_include`, if anything. The listing shows only the result.
    pub(super) fn question(
        &self,
        condition: &str,
        visit: u32,
        earlier: &Self,
    ) -> Result<Option<Question>, Unknown> {
        let answered = condition.split_once(ASKED).and_then(|(answer, rest)| {
            Some((answer, rest.strip_prefix("((")?.strip_suffix("))")?))
        });
        let text = answered.map_or(condition, |(_, text)| text);
        let may_ask = self.may_ask || earlier.may_ask || text.contains("__has_include");
        if !may_ask && answered.is_none() {
            return Ok(None);
        }
        let expand =
            |text| expand(text, &|name| self.get(name, earlier), MOST_STEPS).ok_or(Unknown);
        let expanded = Condition::cut(&expand(text)?, |word| word.starts_with("__has_include"));
        let answer = answered.map(|(answer, _)| expand(answer)).transpose()?;
        let is_asked = answer.is_some() || !expanded.probes.is_empty();
        Ok(is_asked.then(|| Question { text: text.into(), expanded, answer, visit }))
    }
}
