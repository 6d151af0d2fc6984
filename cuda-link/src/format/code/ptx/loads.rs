//! Whether a function does nothing with a variable but load from it.

use std::collections::HashSet;

use super::outline::{Item, ItemKind, Outline};
use super::tokens::{Token, Tokens, is_name};
use crate::format::Linkage;

impl Outline {
    /// The places of the constants that the compiler has made for the first values of local objects.
    /// They are named as `<function>$7`, the host has no name for them, and code only loads them.
    pub(crate) fn first_values(&self) -> HashSet<usize> {
        let is_made = |item: &Item| {
            let (function, number) = item.name().rsplit_once('$').unwrap_or_default();
            (item.kind, item.linkage) == (ItemKind::Global, Linkage::Local)
                && function.strip_prefix("_Z").is_some_and(|rest| !rest.starts_with('L'))
                && number.parse::<u32>().is_ok()
        };
        let numbered = || self.items.iter().enumerate();
        let mut found = HashSet::from_iter(numbered().filter(|(_, it)| is_made(it)).map(|it| it.0));
        for (user, item) in numbered() {
            for &used in item.content.uses.iter().filter(|&&used| used != user) {
                if found.contains(&used) && !self.only_loads(item, self.items[used].name()) {
                    found.remove(&used);
                }
            }
        }
        found
    }

    /// Follows the variable's address through registers, in any order of the statements. It is
    /// `false` if the address gets anywhere else: into a store, a call or another variable.
    pub(crate) fn only_loads(&self, item: &Item, variable: &str) -> bool {
        if !item.is_code() {
            return false;
        }
        let tokens = Vec::from_iter(Tokens::within(self.text.bytes(), item.range.clone()));
        let mut addresses = HashSet::from([variable.as_bytes()]);
        loop {
            let known = addresses.len();
            for statement in tokens.split(|token| *token == b";") {
                if !statement.iter().any(|token| addresses.contains(token)) {
                    continue;
                }
                match instruction(statement) {
                    [b"ld" | b"ldu" | b"setp" | b"prefetch", ..] => {}
                    [b"mov" | b"cvta" | b"add" | b"sub" | b"mad" | b"selp", rest @ ..] => {
                        match rest.iter().find(|token| !token.starts_with(b".")) {
                            Some(result) if is_name(result) => _ = addresses.insert(result),
                            _ => return false,
                        }
                    }
                    _ => return false,
                }
            }
            if addresses.len() == known {
                return true;
            }
        }
    }
}

/// The statement without the braces, labels and predicate before it.
fn instruction<'a>(statement: &'a [Token<'a>]) -> &'a [Token<'a>] {
    let mut rest = statement;
    while let [b"{" | b"}", after @ ..]
    | [b"@", b"!", _, after @ ..]
    | [_, b":", after @ ..]
    | [b"@", _, after @ ..] = rest
    {
        rest = after;
    }
    rest
}
