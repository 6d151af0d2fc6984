//! Guessing which names the macros in `#include`s will make. Each wrong guess costs a run of NVRTC.

use std::collections::{BTreeMap, HashMap};

use super::search::Origin;
use super::tree::{Header, Headers, PRELUDE, SOURCE};
use crate::cache::Place;
use crate::format::listing::Findings;
use crate::format::preprocessor::{
    Directive, HeaderName, definition_in_flag, expand, split_definition,
};

/// A macro may have a definition in each branch of an `#if`. This many of them are tried.
const DEFINITIONS_TRIED: usize = 3;

/// A wrong definition can make an expansion long.
const STEPS_FOR_A_GUESS: usize = 1000;

impl Headers<'_> {
    /// Guesses from the definitions in the texts.
    pub(crate) fn guess_macro_includes(&mut self, flags: &[String]) {
        let given = Vec::from_iter(flags.iter().filter_map(|flag| definition_in_flag(flag)));
        // The headers that a guess brings in may define and use more macros.
        let mut count = 0;
        while count < self.all.len() {
            count = self.all.len();
            for (asker, header) in self.possible_names(&given) {
                self.guess(asker, &header);
            }
        }
    }

    /// The source and the headers in memory, for a run in which NVRTC reads the files by itself.
    /// A run from memory ends at the first name that was not guessed, but this one shows them all.
    pub(crate) fn texts_for_scouting(&self) -> Vec<(String, Vec<u8>)> {
        let text_of = |header: &Header| {
            header.scan.as_ref().map(|scan| scan.text.clone()).unwrap_or_default()
        };
        let source = self.all.get(SOURCE).map(|source| {
            let path = source.place().map_or("cuda-link:/source.cu".into(), Place::path);
            let text = [&*text_of(source), b"\n#error no code is needed\n"].concat();
            (path.to_string_lossy().into(), text)
        });
        let prelude = self.named(PRELUDE).map(|prelude| (PRELUDE.into(), text_of(prelude)));
        let given =
            self.finder.in_memory.iter().map(|(&name, text)| (name.into(), text.bytes().into()));
        let stand_ins =
            self.finder.stand_ins.iter().map(|(&name, &text)| (name.into(), text.into()));
        source.into_iter().chain(prelude).chain(given).chain(stand_ins).collect()
    }

    /// Guesses from what a scouting run included.
    pub(crate) fn guess_from(&mut self, findings: &Findings) {
        for request in &findings.requests {
            let file = Origin::key_of_file(request.file.as_str().into());
            let asker = self.by_origin.get(&file).and_then(|all| all.first()).copied();
            if let Some(header) = &request.header {
                self.guess(asker.unwrap_or(SOURCE), header);
            }
        }
    }

    fn guess(&mut self, asker: usize, header: &HeaderName) {
        let Some(asker) = self.all.get(asker).filter(|_| !self.has_name(&header.name)) else {
            return;
        };
        if let Some(found) = self.finder.find(&asker.origin, header, &mut Vec::new()) {
            let target = self.load(found);
            self.aliases.insert(header.name.clone(), vec![Some(target)]);
            self.follow_includes();
        }
    }

    /// The names that macros may make, each with the index of the header that may ask for it.
    fn possible_names(&self, given: &[String]) -> Vec<(usize, HeaderName)> {
        let directives = || {
            let headers = self.all.iter().enumerate();
            headers.flat_map(|(index, header)| header.directives().map(move |found| (index, found)))
        };
        let includes =
            BTreeMap::from_iter(directives().filter_map(|(asker, directive)| match directive {
                Directive::MacroInclude { keyword, operand } => Some(((keyword, operand), asker)),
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
            names.extend(includes.iter().filter_map(|(&(keyword, operand), &asker)| {
                let expanded = expand(operand, &definition, STEPS_FOR_A_GUESS)?;
                Some((asker, HeaderName::parse(keyword, &expanded)?.0))
            }));
        }
        names
    }
}
