//! What a compile read and looked for, from the raw listing of NVRTC's front end.
//!
//! NVRTC documents no way to list its headers. But `-Xcudafe=--list=FILE` makes every release from
//! 12.0 write each line that it reads, after a letter: `N` for a line as it stands, `S` for one that
//! is skipped, `X` for the one before with its macros expanded, `L` for a change of file, and `E` or
//! `C` for an error.

#![forbid(unsafe_code)]

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use memchr::memmem;

pub(super) const OPTION: &str = "-Xcudafe=--list=";

/// An `#include`, or a name that `__has_include` asked about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Include {
    pub(super) name: String,
    /// The folder of the including file, if the name is in quotes.
    pub(super) beside: Option<PathBuf>,
    /// What NVRTC opened for it. It does not open a file whose guard it knows.
    pub(super) opened: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Listing {
    pub(super) includes: BTreeSet<Include>,
    /// The longest chain of headers.
    pub(super) depth: usize,
    /// That of the first error.
    pub(super) column: Option<u32>,
    /// Why the same headers might give another result next time.
    pub(super) doubt: Option<String>,
    /// The name of a function for the host that launches a kernel. NVRTC takes it for device code.
    pub(super) host_launcher: Option<String>,
    /// Every definition of each macro: its parameters, if it has any, and its body.
    macros: HashMap<String, Vec<String>>,
    names_the_clock: bool,
}

/// What follows `#word`, if the line is such a directive.
pub(super) fn operand_of<'a>(line: &'a [u8], word: &[u8]) -> Option<&'a [u8]> {
    let rest = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start();
    let rest = rest.strip_prefix(word)?;
    Some(rest.strip_prefix(b"_next").unwrap_or(rest).trim_ascii_start())
}

/// The name at the start of `"name"...` or `<name>...`, and whether it is in quotes.
fn header_name(text: &str) -> Option<(&str, bool)> {
    match text.split_at_checked(1)? {
        ("\"", rest) => Some((rest.split_once('"')?.0, true)),
        ("<", rest) => Some((rest.split_once('>')?.0, false)),
        _ => None,
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Each word of `text`, with all that follows it.
fn words(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let from_word = rest.trim_start_matches(|letter| !is_in_word(letter));
        rest = from_word.trim_start_matches(is_in_word);
        from_word.strip_suffix(rest).filter(|word| !word.is_empty()).map(|word| (word, rest))
    })
}

/// Whether it has `hh:mm:ss`, or the `dd yyyy"` that ends a date.
fn shows_a_time(line: &[u8]) -> bool {
    let shape = Vec::from_iter(line.iter().map(|&it| if it.is_ascii_digit() { b'0' } else { it }));
    [&b"00:00:00"[..], b"0 0000\""].iter().any(|form| memmem::find(&shape, form).is_some())
}

impl Listing {
    /// Before any line, with the macros that `flags` define.
    pub(super) fn new(flags: &[String]) -> Self {
        let mut listing = Self::default();
        for flag in flags {
            let prefixes = ["-D", "--define-macro="].iter();
            if let Some(definition) = prefixes.filter_map(|it| flag.strip_prefix(it)).next() {
                listing.define(&definition.trim_start_matches(['=', ' ']).replacen('=', " ", 1));
            }
            listing.note_clock(flag.as_bytes());
        }
        listing
    }

    pub(super) fn read(&mut self, text: &[u8]) {
        self.note_clock(text);
        // The files that are open, the latest directive, and the latest `#include`.
        let (mut files, mut directive, mut latest) = (Vec::new(), Vec::new(), None::<Include>);
        let (mut defines, mut heads) = (false, [&b""[..]; 2]);
        let (mut goes_on, mut awaits_expansion) = (false, false);
        for (&letter, line) in text.split(|&it| it == b'\n').filter_map(<[u8]>::split_first) {
            let line = line.trim_ascii_end();
            if letter == b'N' && !goes_on {
                self.note_launch(line, &mut heads);
            }
            match letter {
                b'L' => self.change_file(&String::from_utf8_lossy(line), &mut files, &mut latest),
                b'N' | b'S' => {
                    if !goes_on && line.trim_ascii_start().starts_with(b"#") {
                        directive.clear();
                        awaits_expansion =
                            [&b"if"[..], b"elif"].iter().any(|it| operand_of(line, it).is_some());
                        defines = letter == b'N' && operand_of(line, b"define").is_some();
                    } else if !(goes_on || awaits_expansion && directive.len() < 4096) {
                        continue;
                    }
                    goes_on = line.ends_with(b"\\");
                    directive.extend(line.strip_suffix(b"\\").unwrap_or(line));
                    if !goes_on && std::mem::take(&mut defines) {
                        let operand = operand_of(&directive, b"define").unwrap_or_default();
                        self.define(&String::from_utf8_lossy(operand));
                    } else if !goes_on && letter == b'N' && !awaits_expansion {
                        self.include(&directive, &files, &mut latest);
                    }
                }
                b'X' if line.trim_ascii_start().starts_with(b"#") => {
                    self.include(line, &files, &mut latest);
                    if std::mem::take(&mut awaits_expansion) {
                        let condition = String::from_utf8_lossy(&directive).into_owned();
                        self.probes(&condition, &[], &files, &mut Vec::new());
                    }
                }
                b'X' if self.names_the_clock && shows_a_time(line) => {
                    self.doubt = Some("it uses __DATE__ or __TIME__".into());
                }
                b'E' | b'C' if self.column.is_none() => {
                    let line = String::from_utf8_lossy(line);
                    let place = line.split_once("\" ").map(|(_, it)| it.split(' ').nth(1));
                    self.column =
                        place.flatten().and_then(|it| it.parse().ok()).filter(|&it| it > 0);
                }
                _ => {}
            }
        }
        self.includes.extend(latest);
    }

    /// `heads` are the last two lines of code that start in the first column. Only the plainest
    /// function counts as the host's: a macro or an attribute could make it the device's.
    fn note_launch<'a>(&mut self, line: &'a [u8], heads: &mut [&'a [u8]; 2]) {
        if line.first().is_some_and(|&first| !b" \t/#{".contains(&first)) {
            *heads = [heads[1], line];
        }
        let Some(at) = memchr::memchr(b'<', line).and_then(|_| memmem::find(line, b"<<<")) else {
            return;
        };
        let [before, head] = heads.map(String::from_utf8_lossy);
        let start = head.trim_start_matches("extern \"C\" ").trim_start_matches("static ");
        let name =
            start.strip_prefix("void ").and_then(|it| it.split_once('(')).map(|it| it.0.trim());
        let is_code = !line.trim_ascii_start().starts_with(b"*")
            && !line.iter().take(at).any(|it| b"/#".contains(it));
        let is_plain = name
            .is_some_and(|name| name.chars().all(is_in_word) && !name.starts_with("__"))
            && (before.is_empty() || before.ends_with([';', '}', '>']) || before.ends_with("*/"))
            && !head.contains("__device__");
        if is_code && is_plain && memmem::find(line, b">>>").is_some() {
            self.host_launcher = name.map(Into::into);
        }
    }

    fn note_clock(&mut self, text: &[u8]) {
        let names = [&b"__DATE__"[..], b"__TIME"];
        self.names_the_clock |= names.iter().any(|name| memmem::find(text, name).is_some());
    }

    /// Reads ` 1 "file" 1`. The last number is 1 on entering a file, 2 on returning, and absent for
    /// the source itself and after `#line`.
    fn change_file(&mut self, line: &str, files: &mut Vec<String>, latest: &mut Option<Include>) {
        let quoted = line.split_once('"').and_then(|(_, rest)| rest.rsplit_once('"'));
        let Some((file, step)) = quoted else { return };
        match step.trim().bytes().next() {
            Some(b'1') => {
                let unasked = Include { name: String::new(), beside: None, opened: None };
                let include = latest.take().unwrap_or(unasked);
                self.includes.insert(Include { opened: Some(file.into()), ..include });
                self.depth = self.depth.max(files.len());
                files.push(file.into());
            }
            Some(b'2') => {
                self.includes.extend(latest.take());
                files.pop();
            }
            _ if files.is_empty() => files.push(file.into()),
            _ => {}
        }
    }

    fn include(&mut self, line: &[u8], files: &[String], latest: &mut Option<Include>) {
        let Some(operand) = operand_of(line, b"include") else { return };
        let operand = String::from_utf8_lossy(operand);
        let operand = operand
            .strip_prefix("/*")
            .and_then(|it| it.split_once("*/"))
            .map_or(&*operand, |it| it.1.trim_start());
        if let Some(name) = header_name(operand) {
            self.includes.extend(latest.replace(Include::new(name, files)));
        }
    }

    fn define(&mut self, definition: &str) {
        if let Some((name, rest)) = words(definition).next() {
            self.macros.entry(name.into()).or_default().push(rest.into());
        }
    }

    /// Notes each name that `text` may ask `__has_include` about, through any macro.
    ///
    /// The listing shows only the answer. So every header's name in parentheses counts, and an
    /// operand that is neither that nor one of the `parameters` is a doubt. Tells if it asks at all.
    fn probes(
        &mut self,
        text: &str,
        parameters: &[&str],
        files: &[String],
        seen: &mut Vec<(String, bool)>,
    ) -> bool {
        let mut asks = false;
        let mut previous = "";
        for (word, rest) in words(text) {
            let is_only_tested = std::mem::replace(&mut previous, word) == "defined";
            if is_only_tested || !self.may_probe(word, files, seen) {
                continue;
            }
            asks = true;
            let Some(operand) = rest.trim_start().strip_prefix('(').map(str::trim_start) else {
                continue;
            };
            let is_passed_on = operand
                .split_once(')')
                .is_some_and(|(it, _)| it.is_empty() || parameters.contains(&it.trim()));
            match header_name(operand) {
                Some(name) => drop(self.includes.insert(Include::new(name, files))),
                None if is_passed_on => {}
                None => {
                    self.doubt = Some("a macro makes the name that __has_include asks about".into())
                }
            }
        }
        asks
    }

    fn may_probe(&mut self, word: &str, files: &[String], seen: &mut Vec<(String, bool)>) -> bool {
        const MOST_MACROS: usize = 500;
        if word.starts_with("__has_include") {
            return true;
        }
        if let Some((_, asks)) = seen.iter().find(|(known, _)| known == word) {
            return *asks;
        }
        let Some(definitions) = self.macros.get(word).cloned() else { return false };
        if seen.len() == MOST_MACROS {
            self.doubt = Some("an #if depends on too many macros".into());
            return false;
        }
        let index = seen.len();
        seen.push((word.into(), false));
        let mut asks = false;
        for definition in &definitions {
            let function = definition.strip_prefix('(').and_then(|it| it.split_once(')'));
            let (parameters, body) = function.unwrap_or(("", definition));
            let parameters = parameters.replace("...", "__VA_ARGS__");
            asks |= self.probes(
                body,
                &Vec::from_iter(parameters.split(',').map(str::trim)),
                files,
                seen,
            );
        }
        seen.get_mut(index).into_iter().for_each(|entry| entry.1 = asks);
        asks
    }
}

impl Include {
    fn new((name, is_quoted): (&str, bool), files: &[String]) -> Self {
        let folder = files.last().and_then(|file| Path::new(file).parent());
        Self {
            name: name.into(),
            beside: folder.filter(|_| is_quoted).map(Into::into),
            opened: None,
        }
    }
}

/// Reads `bytes` as a listing.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    Listing::default().read(bytes);
}
