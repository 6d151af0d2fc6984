//! Checking that a run got the right header, or the right answer, for each name that it made.

use std::collections::{HashMap, HashSet};

use super::search::{Finder, Origin};
use super::tree::{Headers, SOURCE};
use crate::format::listing::{Findings, Question, Request};
use crate::format::preprocessor::HeaderName;
use crate::{Error, ErrorKind, Result};

enum Verdict {
    Right,
    /// The run got a wrong header or answer, and the next run will get the right one.
    Corrected,
    /// The run got a wrong header or answer, and NVRTC can't be told better.
    Stuck(String),
}

/// How far the requests of one run have been checked.
#[derive(Default)]
struct Progress {
    /// How many times each name has been included.
    includes: HashMap<String, usize>,
    /// The conditions so far, each with its header and that header's visit.
    questions: HashSet<(usize, String, u32)>,
}

impl Headers<'_> {
    /// Corrects what this run got wrong, and tells whether there was any such thing.
    pub(crate) fn correct(&mut self, findings: &Findings) -> Result<bool> {
        let mut progress = Progress::default();
        let opened = self.opened(findings).map(|(index, _)| index);
        let unread = Vec::from_iter(opened.filter(|index| self.put_off.contains(index)));
        unread.iter().for_each(|&index| self.read(index));
        let mut has_corrected = !unread.is_empty();
        self.macro_searches.clear();
        for Request { file, header, question } in &findings.requests {
            let Some(&asker) = self.by_name.get(file) else { continue };
            let verdict = match (header, question) {
                (Some(header), _) => self.check_include(asker, header, &mut progress),
                (_, Some(question)) => self.check_question(asker, question, &mut progress),
                _ => Verdict::Right,
            };
            match verdict {
                Verdict::Corrected => has_corrected = true,
                // What follows a wrong answer may never be asked again.
                Verdict::Stuck(what) if !has_corrected => {
                    let message = format!("NVRTC can't be given the right meaning of {what}");
                    return Err(Error::unsupported(message)
                        .with_input(file)
                        .with_fix("write the header's name there without a macro"));
                }
                _ => {}
            }
        }
        self.follow_includes();
        Ok(has_corrected)
    }

    /// Without a listing, only an answer to a name that stands in the condition itself is sure.
    pub(crate) fn check_unlisted(&self, flags: &[String]) -> Result<()> {
        let asks = |text: &[u8]| memchr::memmem::find(text, b"__has_include").is_some();
        let own = self.all.iter().filter(|header| match &header.origin {
            Origin::File(file, _) => !self.finder.is_cudas(&file.path()),
            origin => matches!(origin, Origin::Memory(_)),
        });
        let mut texts = own.flat_map(|header| &header.scan).map(|scan| &*scan.text);
        if !(texts.any(asks) || flags.iter().any(|flag| asks(flag.as_bytes()))) {
            return Ok(());
        }
        let message = "__has_include can't be answered, because NVRTC could not write its listing";
        Err(Error::new(ErrorKind::Io, message).with_fix("make room in the temporary folder"))
    }

    fn find_for(&mut self, asker: usize, header: &HeaderName) -> Option<Origin> {
        let asker = self.all.get(asker)?;
        // `__FILE__` may be relative to the working directory, which no search tries.
        let itself = || {
            (asker.place().is_some() && asker.shown == header.name).then(|| asker.origin.clone())
        };
        self.finder.find(&asker.origin, header, &mut self.macro_searches).or_else(itself)
    }

    fn check_include(
        &mut self,
        asker: usize,
        header: &HeaderName,
        progress: &mut Progress,
    ) -> Verdict {
        let wanted = self.find_for(asker, header).map(|found| self.load(found));
        let name = &header.name;
        let count = progress.includes.entry(name.clone()).or_default();
        let time = std::mem::replace(count, *count + 1);
        match self.by_name.get(name).copied() {
            Some(SOURCE) if wanted.is_none_or(|index| index == SOURCE) => Verdict::Right,
            Some(_) => Verdict::Stuck(format!("{name}, which is also the source's name")),
            // NVRTC itself reads a file that has an absolute name.
            None if wanted.is_none() && !self.may_find(name) => Verdict::Right,
            None if set_from(self.aliases.entry(name.clone()).or_default(), time, wanted) => {
                Verdict::Corrected
            }
            None => Verdict::Right,
        }
    }

    fn check_question(
        &mut self,
        asker: usize,
        question: &Question,
        progress: &mut Progress,
    ) -> Verdict {
        let Question { text, expanded, answer, visit } = question;
        // Left to itself, NVRTC finds no header, unless by an absolute name or by one in memory.
        let mut needs_answer = false;
        let wanted = expanded.answered(|header| {
            let (exists, name) = (Finder::exists(self.find_for(asker, header)), &header.name);
            needs_answer |= exists || self.may_find(name);
            exists
        });
        let letters = |text: &str| text.replace(char::is_whitespace, "");
        let is_first = progress.questions.insert((asker, text.clone(), *visit));
        if answer.as_ref().map_or(!needs_answer, |answer| letters(answer) == letters(&wanted)) {
            return Verdict::Right;
        }
        let header = self.all.get_mut(asker);
        let answers = header.map(|header| header.answers.entry(text.clone()).or_default());
        let is_corrected =
            is_first && answers.is_some_and(|all| set_from(all, *visit as usize, wanted));
        if is_corrected { Verdict::Corrected } else { Verdict::Stuck(format!("`#if {text}`")) }
    }
}

/// Makes `value` that of this `time` and of every later one, unless it is that of this time already.
/// The last of `values` holds for the times after it. Tells whether they changed.
fn set_from<T: Clone + PartialEq>(values: &mut Vec<T>, time: usize, value: T) -> bool {
    if values.get(time).or(values.last()) == Some(&value) {
        return false;
    }
    if let Some(last) = values.last().cloned() {
        values.resize(time, last);
    }
    values.push(value);
    true
}
