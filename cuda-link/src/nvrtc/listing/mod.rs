//! What a compile read and looked for, from the raw listing of NVRTC's front end.
//!
//! NVRTC documents no way to list its headers. But `-Xcudafe=--list=FILE` makes every release from
//! 12.0 write each line that it reads, after a letter: `N` for a line as it stands, `S` for one that
//! is skipped, `X` for the one before with its macros expanded, `L` for a change of file, and `E` or
//! `C` for an error.

#![forbid(unsafe_code)]

mod launchers;
mod lines;
mod probes;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use memchr::memmem;

use self::launchers::Launchers;
pub(super) use self::lines::operand_of;
use self::lines::{Joiner, header_name};
use self::probes::{Macros, Probes};

pub(super) const OPTION: &str = "-Xcudafe=--list=";

/// NVRTC's own declarations, which are half of a small listing and include nothing.
const BUILT_IN: &str = "__nv_nvrtc_builtin_header.h";

/// An `#include`, or a name that `__has_include` asked about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Include {
    pub(super) name: String,
    /// The folder of the including file, if the name is in quotes.
    pub(super) beside: Option<PathBuf>,
    /// What NVRTC opened for it. It does not open a file whose guard it knows.
    pub(super) opened: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct Listing {
    pub(super) includes: BTreeSet<Include>,
    /// The files whose own names may be in the result.
    pub(super) named: BTreeSet<String>,
    /// The longest chain of headers.
    pub(super) depth: usize,
    /// That of the first error.
    pub(super) column: Option<u32>,
    /// Why the same headers might give another result next time.
    pub(super) doubt: Option<&'static str>,
    /// The name of a function for the host that launches a kernel.
    pub(super) host_launcher: Option<String>,
    macros: Macros,
    names_the_clock: bool,
    /// As a default argument, a built-in names whichever file makes the call.
    may_name_any: bool,
}

const UNKNOWN_PROBE: &str = "it is not known what __has_include asks about";

struct Reader<'a> {
    listing: Listing,
    earlier: &'a Listing,
    /// Those that are open, the innermost last.
    files: Vec<String>,
    /// The latest `#include`, until it is known what it opened.
    pending: Option<Include>,
    /// The latest `#if` or `#elif`. It counts only if its expansion follows.
    condition: Vec<u8>,
    launchers: Launchers,
}

impl Listing {
    /// Reads the listing of a compile with these `flags`. `earlier` is that of its precompiled headers.
    pub(super) fn read(text: &[u8], flags: &[String], earlier: &Self) -> Self {
        let names_the_clock =
            |text: &[u8]| [&b"__DA"[..], b"__TI"].iter().any(|it| memmem::find(text, it).is_some());
        let mut listing = Self {
            includes: earlier.includes.clone(),
            named: earlier.named.clone(),
            depth: earlier.depth,
            may_name_any: earlier.may_name_any,
            names_the_clock: earlier.names_the_clock
                || names_the_clock(text)
                || names_the_clock(flags.concat().as_bytes()),
            ..Self::default()
        };
        for flag in flags {
            if let Some(definition) =
                ["-D", "--define-macro="].iter().find_map(|it| flag.strip_prefix(it))
            {
                listing
                    .macros
                    .define(&definition.trim_start_matches(['=', ' ']).replacen('=', " ", 1));
            }
        }
        let (files, pending, condition, launchers) = Default::default();
        Reader { listing, earlier, files, pending, condition, launchers }.read(text)
    }
}

impl Reader<'_> {
    fn read(mut self, text: &[u8]) -> Listing {
        let (mut joiner, mut start) = (Joiner::default(), 0);
        for end in memchr::memchr_iter(b'\n', text) {
            let line = text.get(std::mem::replace(&mut start, end + 1)..end).unwrap_or_default();
            let Some((&letter, line)) = line.trim_ascii_end().split_first() else { continue };
            match letter {
                b'L' => {
                    joiner = Joiner::default();
                    self.change_file(&String::from_utf8_lossy(line));
                }
                _ if self.files.last().is_some_and(|file| file == BUILT_IN) => {}
                b'N' | b'S' => {
                    joiner.add(line).into_iter().for_each(|it| self.line(it, letter == b'N'))
                }
                // A raw string can hold what looks like the start of a comment.
                b'X' if joiner.is_in_comment && line.starts_with(b"#if") => {
                    self.listing.doubt = Some(UNKNOWN_PROBE);
                }
                b'X' => self.expansion(line),
                b'E' | b'C' if self.listing.column.is_none() => {
                    let line = String::from_utf8_lossy(line);
                    let column = line.split_once("\" ").and_then(|(_, it)| it.split(' ').nth(1));
                    self.listing.column =
                        column.and_then(|it| it.parse().ok()).filter(|&it| it > 0);
                }
                _ => {}
            }
        }
        let Listing { includes, named, may_name_any, .. } = &mut self.listing;
        includes.extend(self.pending);
        if *may_name_any {
            let headers = includes.iter().filter_map(|it| it.opened.as_ref());
            named.extend(headers.chain(self.files.first()).cloned());
        }
        self.listing
    }

    fn line(&mut self, line: &[u8], is_live: bool) {
        if operand_of(line, b"if").or_else(|| operand_of(line, b"elif")).is_some() {
            line.clone_into(&mut self.condition);
        } else if !is_live {
            // It has no effect.
        } else if let Some(definition) = operand_of(line, b"define") {
            self.listing.macros.define(&String::from_utf8_lossy(definition));
        } else if operand_of(line, b"").is_some() {
            self.include(line);
        } else {
            self.note_own_name(line);
            let launcher = self.launchers.read(line);
            self.listing.host_launcher = self.listing.host_launcher.take().or(launcher);
            if memchr::memchr(b'h', line).is_some()
                && memmem::find(line, b"__has_include").is_some()
            {
                self.listing.doubt = Some(UNKNOWN_PROBE);
            }
        }
    }

    fn expansion(&mut self, line: &[u8]) {
        if operand_of(line, b"").is_none() {
            self.note_own_name(line);
            if self.listing.names_the_clock && shows_a_time(line) {
                self.listing.doubt = Some("it uses __DATE__ or __TIME__");
            }
            return;
        }
        self.include(line);
        let condition = String::from_utf8_lossy(&std::mem::take(&mut self.condition)).into_owned();
        match Probes::of(&condition, [&self.earlier.macros, &self.listing.macros]) {
            Some(names) => {
                self.listing.includes.extend(names.into_iter().map(|it| include(it, &self.files)))
            }
            None => self.listing.doubt = Some(UNKNOWN_PROBE),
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
            self.listing.named.extend(files.cloned());
        }
        let is_built_in = |(before, after): (&[u8], &[u8])| {
            after.starts_with(b"FILE") && before.ends_with(b"__builtin_")
                || after.starts_with(b"_location") && before.ends_with(b"__builtin_source")
        };
        self.listing.may_name_any |=
            memchr::memchr2_iter(b'F', b'_', line).filter_map(around).any(is_built_in);
    }

    fn include(&mut self, line: &[u8]) {
        let operand = operand_of(line, b"include").map(String::from_utf8_lossy);
        if let Some(name) = operand.as_deref().and_then(header_name) {
            self.listing.includes.extend(self.pending.replace(include(name, &self.files)));
        }
    }

    /// Reads ` 1 "file" 1`. The last number is 1 on entering a file, 2 on returning, and absent for
    /// the source itself and after `#line`.
    fn change_file(&mut self, line: &str) {
        let quoted = line.split_once('"').and_then(|(_, rest)| rest.rsplit_once('"'));
        let Some((file, step)) = quoted else { return };
        match step.trim().bytes().next() {
            Some(b'1') => {
                let asked = self.pending.take().unwrap_or_else(|| include(("", false), &[]));
                self.listing.includes.insert(Include { opened: Some(file.into()), ..asked });
                self.listing.depth = self.listing.depth.max(self.files.len());
                self.files.push(file.into());
            }
            Some(b'2') => {
                self.listing.includes.extend(self.pending.take());
                self.files.pop();
            }
            _ if self.files.is_empty() => self.files.push(file.into()),
            _ => {}
        }
    }
}

fn include((name, is_quoted): (&str, bool), files: &[String]) -> Include {
    let folder = files.last().and_then(|file| Path::new(file).parent());
    Include {
        name: name.into(),
        beside: folder.filter(|_| is_quoted).map(Into::into),
        opened: None,
    }
}

/// Whether a string in it has `hh:mm:ss`, or ends with the `dd yyyy` of a date.
fn shows_a_time(line: &[u8]) -> bool {
    let from_string = line.iter().skip_while(|&&byte| byte != b'"');
    let shape = Vec::from_iter(from_string.map(|&it| if it.is_ascii_digit() { b'0' } else { it }));
    [&b"00:00:00"[..], b"0 0000\""]
        .iter()
        .any(|form| shape.windows(form.len()).any(|it| it == *form))
}

/// Reads `bytes` as a listing.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    Listing::read(bytes, &[], &Listing::default());
}
