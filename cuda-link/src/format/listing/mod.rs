//! What a compile read and looked for, from the raw listing of NVRTC's front end.
//!
//! NVRTC documents no way to list its headers. But `-Xcudafe=--list=FILE` makes every release from
//! 12.0 write each line that it reads, after a letter: `N` for a line as it stands, `S` for one that
//! is skipped, `X` for the one before with its macros expanded, `L` for a change of file, and `E` or
//! `C` for an error.

mod launchers;
mod requests;

use std::collections::{BTreeSet, HashMap};

use self::launchers::Launchers;
pub(crate) use self::requests::{ASKED, Question, Request};
use self::requests::{Macros, Unknown};
use super::preprocessor::{Directive, Joiner, definition_in_flag, operand_of, undefined_by_flag};
use crate::bulk;

pub(crate) const OPTION: &str = "-Xcudafe=--list=";

/// NVRTC's own declarations, which are half of a small listing and include nothing.
const BUILT_IN: &str = "__nv_nvrtc_builtin_header.h";

/// What the caller of a compile needs from its listing.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Findings {
    /// The headers that were read, by the names that NVRTC has for them.
    pub(crate) opened: BTreeSet<String>,
    /// The requests that only a preprocessor can know, in the order in which NVRTC met them.
    pub(crate) requests: Vec<Request>,
    /// The files whose own names may be in the result.
    pub(crate) named: BTreeSet<String>,
    /// The longest chain of headers.
    pub(crate) depth: u32,
    /// The column of the first error.
    pub(crate) column: Option<u32>,
    /// Why the same headers might give another result next time.
    pub(crate) doubt: Option<String>,
    /// The name of a function for the host that launches a kernel.
    pub(crate) host_launcher: Option<String>,
    /// Whether the listing goes to the end of the source.
    pub(crate) is_whole: bool,
}

#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) findings: Findings,
    macros: Macros,
    /// How many times each header was entered.
    visits: HashMap<String, u32>,
    names_the_clock: bool,
    /// As a default argument, a built-in names whichever file makes the call.
    may_name_any: bool,
}

struct Reader<'a> {
    listing: Listing,
    earlier: &'a Listing,
    /// The files that are open, the innermost last.
    files: Vec<String>,
    /// The latest line, if it is a directive that counts only when its expansion follows.
    pending: Option<Directive>,
    launchers: Launchers,
}

impl Listing {
    /// Reads the listing of a compile with these `flags`. `earlier` is that of its precompiled headers.
    pub(crate) fn read(text: &[u8], flags: &[String], earlier: &Self) -> Self {
        let names_the_clock = |text: &[u8]| has_any(text, ["__DA", "__TI"]);
        // Each listing ends with this header of NVRTC's, unless the source or the disk ended it.
        let is_whole = memchr::memmem::rfind(text, b"L 1 \"__nv_name_map\"").is_some();
        let mut listing = Self {
            findings: Findings { is_whole, ..earlier.findings.clone() },
            macros: Macros::default(),
            visits: earlier.visits.clone(),
            may_name_any: earlier.may_name_any,
            names_the_clock: earlier.names_the_clock
                || names_the_clock(text)
                || names_the_clock(flags.concat().as_bytes()),
        };
        for definition in flags.iter().filter_map(|flag| definition_in_flag(flag)) {
            listing.macros.define(&definition);
        }
        // NVRTC applies these after all the definitions, whatever their order.
        for name in flags.iter().filter_map(|flag| undefined_by_flag(flag)) {
            listing.macros.undefine(name.into());
        }
        let (files, pending, launchers) = Default::default();
        Reader { listing, earlier, files, pending, launchers }.read(text)
    }
}

impl Reader<'_> {
    fn read(mut self, text: &[u8]) -> Listing {
        let (mut joiner, mut start) = (Joiner::default(), 0);
        for end in bulk::memchr_iter(b'\n', text) {
            let line = text.get(std::mem::replace(&mut start, end + 1)..end).unwrap_or_default();
            let Some((&letter, line)) = line.trim_ascii_end().split_first() else { continue };
            match letter {
                b'L' => {
                    joiner = Joiner::default();
                    self.change_file(&String::from_utf8_lossy(line));
                }
                _ if self.files.last().is_some_and(|file| file == BUILT_IN) => {}
                b'N' | b'S' => {
                    joiner.add(line).into_iter().for_each(|whole| self.line(whole, letter == b'N'))
                }
                b'X' => self.expansion(line),
                b'E' | b'C' if self.listing.findings.column.is_none() => {
                    self.listing.findings.column = column_of_error(&String::from_utf8_lossy(line));
                }
                _ => {}
            }
        }
        let Findings { opened, named, .. } = &mut self.listing.findings;
        if self.listing.may_name_any {
            named.extend(opened.iter().chain(self.files.first()).cloned());
        }
        self.listing
    }

    fn line(&mut self, line: &[u8], is_live: bool) {
        let Listing { macros, findings, .. } = &mut self.listing;
        self.pending = None;
        match Directive::parse(line) {
            // An `#elif` is listed as skipped even where it is evaluated.
            found @ Some(Directive::Condition { .. }) => self.pending = found,
            _ if !is_live => {}
            found @ Some(Directive::MacroInclude { .. }) => self.pending = found,
            Some(Directive::Define(definition)) => macros.define(&definition),
            Some(Directive::Undefine(name)) => macros.undefine(name),
            Some(Directive::Pragma(text)) => macros.pragma(&text, &self.earlier.macros),
            Some(Directive::Embed) => findings.doubt = Some("it uses #embed".into()),
            _ if operand_of(line, b"").is_some() => {}
            _ => {
                let launcher = self.launchers.read(line);
                findings.host_launcher = findings.host_launcher.take().or(launcher);
                self.note_own_name(line);
            }
        }
    }

    fn expansion(&mut self, line: &[u8]) {
        let Listing { macros, findings, visits, names_the_clock, .. } = &mut self.listing;
        let file = self.files.last().cloned().unwrap_or_default();
        match self.pending.take() {
            Some(Directive::Condition { text, .. }) => {
                let visit = visits.get(&file).map_or(0, |count| count - 1);
                match macros.question(&text, visit, &self.earlier.macros) {
                    Ok(None) => {}
                    Ok(question) => {
                        findings.requests.push(Request { file, header: None, question })
                    }
                    Err(Unknown) => {
                        findings.doubt = Some("the macros of an #if are too many to follow".into());
                    }
                }
            }
            Some(_) => {
                if let Some(Directive::Include { header, .. }) = Directive::parse(line) {
                    findings.requests.push(Request { file, header: Some(header), question: None });
                }
            }
            None if operand_of(line, b"").is_some() => {}
            None => {
                if *names_the_clock && shows_a_time(line) {
                    findings.doubt = Some("it uses __DATE__ or __TIME__".into());
                }
                self.note_own_name(line);
            }
        }
    }

    /// `__FILE__` shows as a string. The built-ins don't, so their mention has to do.
    fn note_own_name(&mut self, line: &[u8]) {
        let Some(file) = self.files.last() else { return };
        let name = file.rsplit(['/', '\\']).next().unwrap_or_default().as_bytes();
        let around = |at| line.split_at_checked(at);
        // Quoting the string again puts a backslash before its end.
        let mut ends = memchr::memchr2_iter(b'"', b'\\', line).filter_map(around);
        if ends.any(|(before, _)| before.ends_with(name)) {
            // `__BASE_FILE__` names the source.
            let files = [file].into_iter().chain(self.files.first());
            self.listing.findings.named.extend(files.cloned());
        }
        let is_built_in = |(before, after): (&[u8], &[u8])| {
            after.starts_with(b"FILE") && before.ends_with(b"__builtin_")
                || after.starts_with(b"_location") && before.ends_with(b"__builtin_source")
        };
        self.listing.may_name_any |=
            memchr::memchr2_iter(b'F', b'_', line).filter_map(around).any(is_built_in);
    }

    /// Reads ` 1 "file" 1`. The last number is 1 on entering a file, 2 on returning, and absent for
    /// the source itself and after `#line`.
    fn change_file(&mut self, line: &str) {
        let quoted = line.split_once('"').and_then(|(_, rest)| rest.rsplit_once('"'));
        let Some((file, step)) = quoted else { return };
        let Listing { findings, visits, .. } = &mut self.listing;
        match step.trim().bytes().next() {
            Some(b'1') => {
                findings.opened.insert(file.into());
                *visits.entry(file.into()).or_default() += 1;
                findings.depth = findings.depth.max(self.files.len() as u32);
                self.files.push(file.into());
            }
            Some(b'2') => drop(self.files.pop()),
            _ if self.files.is_empty() => self.files.push(file.into()),
            _ => {}
        }
    }
}

/// Reads the column, which follows the file's name in quotes and the line's number.
fn column_of_error(line: &str) -> Option<u32> {
    let (_, numbers) = line.split_once("\" ")?;
    numbers.split(' ').nth(1)?.parse().ok().filter(|&column| column > 0)
}

/// Whether a string in the line has `hh:mm:ss`, or ends with the `dd yyyy` of a date.
fn shows_a_time(line: &[u8]) -> bool {
    let from_string = line.iter().skip_while(|&&byte| byte != b'"');
    let shape =
        Vec::from_iter(from_string.map(|&byte| if byte.is_ascii_digit() { b'0' } else { byte }));
    has_any(&shape, ["00:00:00", "0 0000\""])
}

fn has_any(text: &[u8], parts: [&str; 2]) -> bool {
    parts.iter().any(|part| bulk::find(text, part.as_bytes()).is_some())
}

/// Reads `bytes` as a listing, and as a header.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    Listing::read(bytes, &[], &Listing::default());
    super::preprocessor::Scan::new(bytes.into()).rewritten(|_, _| Some(String::new()));
}
