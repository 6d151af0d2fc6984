//! The names and the texts that NVRTC gets.

use std::collections::HashMap;
use std::path::Path;

use super::search::Finder;
use super::tree::{Header, Headers, PRELUDE, SOURCE};
use crate::format::listing::ASKED;
use crate::format::preprocessor::{Condition, Directive, HeaderName};

/// This goes before a name that means no header, so that NVRTC finds none under it.
const ABSENT: &str = "cuda-link:absent:";

/// Without this, NVRTC looks for a header beside the file that includes it.
pub(crate) const NO_FILES: &str = "--no-source-include";

/// The options that these texts need.
pub(crate) fn flags() -> [String; 3] {
    [NO_FILES.into(), format!("-D{ASKED}(x)="), format!("--pre-include={PRELUDE}")]
}

/// A log without the marks that only NVRTC needs.
pub(crate) fn as_written(text: &str) -> String {
    text.replace(ABSENT, "").replace(" (no directories in search list)", "")
}

fn include(name: &str) -> String {
    if name.contains('>') { format!("#include \"{name}\"") } else { format!("#include <{name}>") }
}

/// Text that takes the next of `branches` each time that it is read, and then stays with the last.
fn in_turn(counter: &str, branches: impl ExactSizeIterator<Item = String>) -> String {
    let last = branches.len().saturating_sub(1);
    let branch = |(time, text)| match time == last {
        true => format!("#else\n{text}\n"),
        false => format!("#elif !defined {counter}_{time}\n#define {counter}_{time}\n{text}\n"),
    };
    format!("#if 0\n{}#endif\n", String::from_iter(branches.enumerate().map(branch)))
}

impl Headers<'_> {
    /// The name and the text of each header. The source comes first.
    pub(crate) fn texts(&self) -> Vec<(String, Vec<u8>)> {
        let guards = self.shared_guards();
        let header = |(index, header): (usize, &Header)| {
            (header.name.clone(), self.text(index, header, guards.get(&index)))
        };
        let alias = |(number, (name, targets)): (usize, (&String, &Vec<Option<usize>>))| {
            let branch = |target: &Option<usize>| match target.and_then(|index| self.all.get(index))
            {
                Some(header) => include(&header.name),
                None => include(&format!("{ABSENT}{name}")),
            };
            let text = in_turn(&format!("__cuda_link_alias_{number}"), targets.iter().map(branch));
            (name.clone(), text.into_bytes())
        };
        let headers = self.all.iter().enumerate().map(header);
        headers.chain(self.aliases.iter().enumerate().map(alias)).collect()
    }

    /// Whether NVRTC may find a header of this name by itself.
    pub(super) fn may_find(&self, name: &str) -> bool {
        self.has_name(name) || Path::new(name).has_root()
    }

    /// NVRTC takes each name for a file of its own. So where a file with `#pragma once` has
    /// several, they get one guard.
    fn shared_guards(&self) -> HashMap<usize, String> {
        let mut names = HashMap::<&[u8], Vec<usize>>::new();
        for (index, header) in self.all.iter().enumerate() {
            if let Some(content) = &header.content
                && header.directives().any(Directive::is_pragma_once)
            {
                names.entry(&content.identity).or_default().push(index);
            }
        }
        let mut guards = HashMap::new();
        for group in names.values() {
            if let [first, _, ..] = group[..] {
                guards.extend(
                    group.iter().map(|&index| (index, format!("__cuda_link_once_{first}"))),
                );
            }
        }
        guards
    }

    fn text(&self, index: usize, header: &Header, guard: Option<&String>) -> Vec<u8> {
        let Ok(scan) = &header.scan else { return b"#error this header was not read\n".into() };
        let macro_of = |number: usize| format!("__cuda_link_if_{index}_{number}");
        let mut text = scan.rewritten(|at, directive| match directive {
            Directive::Include { header: HeaderName { name, .. }, rest } => {
                let target = header.targets.get(&at).and_then(|&target| self.all.get(target));
                let absent = || self.may_find(name).then(|| include(&format!("{ABSENT}{name}")));
                target.map(|target| include(&target.name) + rest).or_else(absent)
            }
            Directive::Condition { keyword, text } => {
                let corrected = header.answers.keys().position(|known| known == text).map(macro_of);
                let answer = corrected.or_else(|| self.guess_answer(header, text))?;
                Some(format!("#{keyword} {answer} {ASKED}(({text}))"))
            }
            _ if directive.is_pragma_once() => guard.map(|guard| format!("#define {guard}")),
            _ => None,
        });
        let mut head = String::new();
        for (number, answers) in header.answers.values().enumerate() {
            let name = macro_of(number);
            let define = |text| format!("#undef {name}\n#define {name} {text}");
            head += &in_turn(&name, answers.iter().map(define));
        }
        if let Some(guard) = guard {
            head += &format!("#ifndef {guard}\n");
            text.extend(b"\n#endif\n");
        }
        // NVRTC reads a header again at each `#include` if anything comes before its guard.
        let skipped = scan.guard_lines.filter(|_| head.is_empty()).unwrap_or(0);
        if index != SOURCE || !head.is_empty() {
            let name = header.shown.replace('\\', "\\\\").replace('"', "\\\"");
            let at =
                memchr::memchr_iter(b'\n', &text).take(skipped).last().map_or(0, |end| end + 1);
            text.splice(at..at, format!("{head}#line {} \"{name}\"\n", skipped + 1).into_bytes());
        }
        text
    }

    /// The condition with its answers, if it seems to call `__has_include` or a macro around that.
    fn guess_answer(&self, header: &Header, condition: &str) -> Option<String> {
        condition.contains(['>', '"']).then_some(())?;
        let cut = Condition::cut(condition, |word| word.to_ascii_lowercase().contains("include"));
        let exists =
            |name: &_| Finder::exists(self.finder.find(&header.origin, name, &mut Vec::new()));
        (!cut.probes.is_empty()).then(|| cut.answered(exists))
    }
}
