//! Guessing which names the macros in `#include`s will make. Each wrong guess costs a run of NVRTC.

use std::collections::HashMap;

use super::Headers;
use crate::nvrtc::preprocessor::{
    Directive, HeaderName, definition_in_flag, expand, split_definition,
};

/// A macro may have a definition in each branch of an `#if`. This many of them are tried.
const DEFINITIONS_TRIED: usize = 3;

impl Headers<'_> {
    pub(super) fn guess_macro_includes(&mut self, flags: &[String]) {
        let given = Vec::from_iter(flags.iter().filter_map(|flag| definition_in_flag(flag)));
        // The headers that a guess brings in may define and use more macros.
        let mut count = 0;
        while count < self.all.len() {
            count = self.all.len();
            for (asker, header) in self.possible_names(&given) {
                let Some(asker) = self.all.get(asker) else { continue };
                let Some(found) = self.finder.find(&asker.origin, &header, &mut Vec::new()) else {
                    continue;
                };
                let target = self.load(found);
                if !self.by_name.contains_key(&header.name) {
                    self.aliases.entry(header.name).or_insert(vec![Some(target)]);
                }
            }
            self.follow_includes();
        }
    }

    /// Each with the index of the header that may ask for it.
    fn possible_names(&self, given: &[String]) -> Vec<(usize, HeaderName)> {
        let directives = || {
            let headers = self.all.iter().enumerate();
            headers.flat_map(|(index, header)| header.directives().map(move |found| (index, found)))
        };
        let includes =
            Vec::from_iter(directives().filter_map(|(asker, directive)| match directive {
                Directive::MacroInclude { keyword, operand } => Some((asker, keyword, operand)),
                _ => None,
            }));
        if includes.is_empty() {
            return Vec::new();
        }
        let written = directives().filter_map(|(_, directive)| match directive {
            Directive::Define(definition) => Some(definition),
            _ => None,
        });
        let mut definitions = HashMap::<&str, Vec<&str>>::new();
        for (name, rest) in given.iter().chain(written).filter_map(|text| split_definition(text)) {
            definitions.entry(name).or_default().push(rest);
        }
        let mut names = Vec::new();
        for choice in 0..DEFINITIONS_TRIED {
            let definition =
                |name: &str| definitions.get(name)?.iter().take(choice + 1).next_back().copied();
            names.extend(includes.iter().filter_map(|&(asker, keyword, operand)| {
                Some((asker, HeaderName::parse(keyword, &expand(operand, &definition)?)?.0))
            }));
        }
        names
    }
}
