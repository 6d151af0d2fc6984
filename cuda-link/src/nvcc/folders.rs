//! Keeping the places of a checkout and of the toolkit out of a team's results and keys.
//!
//! A path reaches an object in two ways: through `__FILE__`, and through the hash in its private
//! symbols. Both get the path within its folder, and `compile::stamp` keeps those symbols unique. What
//! is left are line markers and messages, in which a folder's number stands for it.

use std::borrow::Cow;
use std::path::Path;

use super::plan::{Step, Tool, Words};
use crate::bulk;
use crate::format::cpp::line_markers;

/// No path and no message has this, so it can stand on each side of a folder's number.
const FENCE: u8 = 0;

const NAME_A_FOLDER: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];

/// The least versions that have `-fmacro-prefix-map`, as nvcc tells them to its front end.
const MAPPING_COMPILERS: [(&str, u32); 2] =
    [("--clang_version", 100_000), ("--gnu_version", 80_000)];

/// The folders of a command's sources and headers, each as it is spelt and without links.
/// There are none where paths are to stay as nvcc has them.
#[derive(Default)]
pub(crate) struct Folders(Option<Vec<String>>);

impl Folders {
    /// Also has the front end name each source's private symbols without its folder.
    pub(crate) fn take_out_of(steps: &mut [Step]) -> Self {
        let version =
            |flag| steps.iter().find_map(|step| step.words.value(flag)?.parse::<u32>().ok());
        let mut versions = MAPPING_COMPILERS.into_iter();
        let can_map = versions.find_map(|(flag, least)| Some(version(flag)? >= least));
        // A debugger and a profiler need the full paths.
        if can_map != Some(true) || steps.iter().any(Step::knows_its_lines) {
            return Self::default();
        }
        for step in steps.iter_mut().filter(|step| matches!(step.tool, Tool::Cudafe | Tool::Cicc)) {
            let path =
                step.words.value("--orig_src_path_name").and_then(|it| it.rsplit('/').next());
            if let Some(name) = path.map(String::from) {
                step.words.set("--orig_src_path_name", &name);
            }
        }
        let mut named: Vec<&str> = Vec::new();
        for folder in steps.iter().filter(|step| step.tool == Tool::Preprocessor).flat_map(named_by)
        {
            let folder = folder.trim_end_matches('/');
            if folder.starts_with('/') && !named.contains(&folder) {
                named.push(folder);
            }
        }
        // gcc names a system header by its real path, where that is shorter.
        let spellings = |folder: &str| {
            let real = Path::new(folder).canonicalize().ok();
            let real = real.as_deref().and_then(Path::to_str).filter(|real| *real != "/");
            [folder, real.unwrap_or(folder)].map(String::from)
        };
        Self(Some(named.into_iter().flat_map(spellings).collect()))
    }

    pub(crate) fn are_left_out(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn all(&self) -> &[String] {
        self.0.as_deref().unwrap_or_default()
    }

    /// A preprocessor's step, with `__FILE__` as the path within the innermost folder.
    pub(crate) fn with_short_file_macro(&self, words: &[String]) -> Vec<String> {
        // Compilers disagree on which `=` ends the folder.
        let mut folders = Vec::from_iter(self.all().iter().filter(|folder| !folder.contains('=')));
        // The last that fits is used, so the user's own maps still decide.
        folders.sort_by_key(|folder| folder.len());
        let mut words = words.to_vec();
        words.splice(1..1, folders.iter().map(|folder| format!("-fmacro-prefix-map={folder}/=")));
        words
    }

    /// A flag or a message, with a number for the folder that each of its paths starts in.
    pub(crate) fn hide<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        if self.all().is_empty() {
            return text.into();
        }
        let (mut hidden, mut done) = (Vec::new(), 0);
        for at in bulk::memchr_iter(b'/', text).filter(|&at| starts_path(&text[..at])) {
            let fits = |(_, folder): &(usize, &String)| {
                let rest = text[at..].strip_prefix(folder.as_bytes());
                rest.is_some_and(|rest| rest.first().is_none_or(|&next| !is_in_name(next)))
            };
            let fitting = self.all().iter().enumerate().filter(fits).rev();
            let longest = fitting.max_by_key(|(_, folder)| folder.len());
            if let Some((number, folder)) = longest.filter(|_| at >= done) {
                hidden.extend([&text[done..at], &fenced(number)].concat());
                done = at + folder.len();
            }
        }
        [&hidden, &text[done..]].concat().into()
    }

    /// Undoes [`hide`](Self::hide), with the folders that this command has.
    pub(crate) fn show(&self, text: &[u8]) -> Vec<u8> {
        let numbered = self.all().iter().enumerate();
        numbered.fold(text.into(), |text, (number, folder)| {
            crate::format::replace(&text, &fenced(number), folder.as_bytes())
        })
    }

    /// A preprocessed text with the folders of its line markers hidden. A path in its code stays.
    pub(crate) fn hide_in_markers<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        if self.all().is_empty() {
            return text.into();
        }
        let (mut hidden, mut done) = (Vec::with_capacity(text.len()), 0);
        for marker in line_markers(text) {
            hidden.extend_from_slice(&text[done..marker.start]);
            done = marker.end;
            hidden.extend_from_slice(&self.hide(&text[marker]));
        }
        hidden.extend_from_slice(&text[done..]);
        hidden.into()
    }
}

/// The folders of a preprocessor's source, of its forced headers, and of its search.
fn named_by(step: &Step) -> impl Iterator<Item = &str> {
    fn folder_of(file: &str) -> Option<&str> {
        file.rsplit_once('/').map(|(folder, _)| folder)
    }
    let flags = step.words.iter().zip(&step.words[1..]).filter_map(|(word, next)| {
        let joined = NAME_A_FOLDER.iter().find_map(|flag| word.strip_prefix(flag));
        match joined {
            Some("") => Some(next.as_str()),
            None if word == "-include" => folder_of(next),
            joined => joined,
        }
    });
    folder_of(&step.operand).into_iter().chain(flags)
}

/// What stands for the folder with this number.
fn fenced(number: usize) -> Vec<u8> {
    [&[FENCE], number.to_string().as_bytes(), &[FENCE]].concat()
}

fn is_in_name(byte: u8) -> bool {
    !b"/ \t\n\"'=,:()<>".contains(&byte)
}

/// Whether a `/` after this text starts a path. A flag's name or a colour may come before it.
fn starts_path(before: &[u8]) -> bool {
    let start = before.iter().rposition(|&byte| !is_in_name(byte));
    let word = &before[start.map_or(0, |at| at + 1)..];
    start.is_none_or(|at| before[at] != b'/') && matches!(word.first(), None | Some(b'-' | 0x1b))
}

#[test]
fn a_folder_is_replaced_only_where_a_path_starts_with_it() {
    let folders = |all: [&str; 2]| Folders(Some(all.map(String::from).into()));
    let (here, there) = (folders(["/src", "/src/in c"]), folders(["/a/b", "/i"]));
    for (text, moved) in [
        ("/src/k.cu(3): in \"/src/in c/src/k.h\"", "/a/b/k.cu(3): in \"/i/src/k.h\""),
        ("-I/src -DX=/src \x1b[K/src/k.cu:1", "-I/a/b -DX=/a/b \x1b[K/a/b/k.cu:1"),
        (
            "/usr/src/k.h lib/src/k.h /src2/k.h /src/in cc",
            "/usr/src/k.h lib/src/k.h /src2/k.h /a/b/in cc",
        ),
    ] {
        let hidden = here.hide(text.as_bytes());
        assert_eq!([here.show(&hidden), there.show(&hidden)], [text, moved].map(str::as_bytes));
    }
    let text = b"# 1 \"/src/k.cu\"\nR\"(\n# 1 \"/src/k.cu\"\n)\";\n# 2 \"/src/k.h\"";
    let moved = b"# 1 \"/a/b/k.cu\"\nR\"(\n# 1 \"/src/k.cu\"\n)\";\n# 2 \"/a/b/k.h\"";
    assert_eq!(there.show(&here.hide_in_markers(text)), moved);
}
