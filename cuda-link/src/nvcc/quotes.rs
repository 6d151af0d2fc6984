//! The parts of the sources that some messages may name or quote.
//!
//! The same code gives the same messages while those parts stay as they are, wherever else lines move.

use serde::{Deserialize, Serialize};

use crate::bulk;
use crate::exec::file::Digest;
use crate::format::cpp::Included;
use crate::nvcc::folders::Folders;
use crate::nvcc::process::Log;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Quotes {
    /// No message has a larger number, and so none tells of a later line.
    lines: usize,
    /// Each file whose name is in a message, and what stands for those lines of it.
    files: Vec<(Vec<u8>, Option<Digest>)>,
}

/// A statement that the front end quotes may go on for a few lines.
const MARGIN: usize = 10;

fn start_of(path: &str, lines: usize) -> Option<Digest> {
    let text = std::path::Path::new(path).is_file().then(|| std::fs::read(path).ok())??;
    let end = bulk::memchr_iter(b'\n', &text).nth(lines).unwrap_or(text.len());
    Some(blake3::hash(&text[..end]).into())
}

impl Quotes {
    pub(crate) fn of(logs: &[Log], included: &[Included], folders: &Folders) -> Self {
        let text =
            Vec::from_iter(logs.iter().flat_map(|log| [&log.stdout[..], &log.stderr])).join(&b'\n');
        let text = String::from_utf8_lossy(&text);
        // The front end's warnings have numbers of their own, as in `#20012-D`.
        let words = text.split(|letter: char| !letter.is_ascii_digit() && letter != '#');
        let lines = words.flat_map(str::parse::<usize>).max().unwrap_or(0).saturating_add(MARGIN);
        let is_named =
            |file: &&Included| file.path.rsplit('/').next().is_some_and(|name| text.contains(name));
        let files = included
            .iter()
            .filter(is_named)
            .map(|file| (folders.hide(file.path.as_bytes()).into(), start_of(&file.path, lines)));
        Self { lines, files: files.collect() }
    }

    pub(crate) fn still_hold(&self, folders: &Folders) -> bool {
        self.files.iter().all(|(path, start)| {
            let path = folders.show(path);
            start.is_some() && start_of(&String::from_utf8_lossy(&path), self.lines) == *start
        })
    }
}
