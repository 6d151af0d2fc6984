//! The two tables that line information refers to by number: source files, and inlined functions.

use std::collections::HashMap;
use std::io::Write;

use super::outline::{ItemKind, Outline};
use super::tokens::{Token, Tokens};
use crate::bulk;

const INLINED_NAME: &str = "$L__info_string";

/// What a number or label in a `.loc` directive stands for, in any module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reference<'a> {
    /// What follows the number in the `.file` directive.
    File(&'a [u8]),
    /// The `.b8` lines that spell the name of an inlined function.
    InlinedName(&'a [u8]),
}

/// One module's tables.
pub(super) struct LineTables<'a>(HashMap<Token<'a>, Reference<'a>>);

impl<'a> LineTables<'a> {
    pub(super) fn of(outline: &'a Outline) -> Self {
        let mut references = HashMap::new();
        for item in &outline.items {
            let own = &outline.text.bytes()[item.range.clone()];
            if item.kind == ItemKind::File {
                let mut tokens = Tokens::new(own);
                references.extend(
                    tokens.nth(1).map(|number| (number, Reference::File(&own[tokens.offset()..]))),
                );
            } else if item.kind == ItemKind::InlinedNames {
                let mut end = own.len() - 1;
                for start in memchr::memmem::rfind_iter(own, INLINED_NAME) {
                    let Some(colon) = bulk::memchr(b':', &own[start..end]).map(|at| start + at)
                    else {
                        continue;
                    };
                    references.insert(
                        &own[start..colon],
                        Reference::InlinedName(own[colon + 1..end].trim_ascii()),
                    );
                    end = start;
                }
            }
        }
        Self(references)
    }

    /// What `token` stands for, if it follows a word that takes a reference.
    pub(super) fn reference(&self, previous: Token, token: Token) -> Option<Reference<'a>> {
        matches!(previous, b".loc" | b"inlined_at" | b"function_name")
            .then(|| self.0.get(token).copied())?
    }
}

/// The tables of a module that is being written. They number things as those are first met.
#[derive(Default)]
pub(super) struct NewLineTables<'a> {
    numbers: HashMap<Reference<'a>, usize>,
    files: Vec<&'a [u8]>,
    inlined_names: Vec<&'a [u8]>,
}

impl<'a> NewLineTables<'a> {
    /// Writes the number or label that stands for `reference` here.
    pub(super) fn refer(&mut self, reference: Reference<'a>, text: &mut Vec<u8>) {
        let (table, entry, prefix, first) = match reference {
            Reference::File(file) => (&mut self.files, file, "", 1),
            Reference::InlinedName(name) => (&mut self.inlined_names, name, INLINED_NAME, 0),
        };
        let number = self.numbers.entry(reference).or_insert_with(|| {
            table.push(entry);
            first + table.len() - 1
        });
        let _ = write!(text, "{prefix}{number}");
    }

    /// Writes the tables, at the end of the module.
    pub(super) fn finish(self, text: &mut Vec<u8>) {
        for (file, number) in self.files.into_iter().zip(1..) {
            text.extend([format!("\t.file\t{number}").as_bytes(), file, b"\n"].concat());
        }
        if !self.inlined_names.is_empty() {
            text.extend(b"\t.section\t.debug_str\n\t{\n");
            for (name, number) in self.inlined_names.into_iter().zip(0..) {
                text.extend(
                    [format!("{INLINED_NAME}{number}:\n").as_bytes(), name, b"\n"].concat(),
                );
            }
            text.extend(b"\n\t}\n");
        }
    }
}
