//! The lines such as `# 7 "k.cuh" 1 3`, with which a preprocessor says where its text came from.

use std::collections::HashSet;

use crate::bulk;

pub(super) struct Marker<'a> {
    /// The number of the line that follows.
    pub(super) line: usize,
    /// The file's name as it stands between the quotes.
    pub(super) file: &'a [u8],
    pub(super) is_entered: bool,
    /// Whether the text is back in this file after a header.
    pub(super) is_resumed: bool,
    pub(super) is_system: bool,
}

impl<'a> Marker<'a> {
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        let rest = line.strip_prefix(b"# ")?;
        let (open, close) = (bulk::memchr(b'"', rest)?, memchr::memrchr(b'"', rest)?);
        let flags = &rest[close..];
        Some(Self {
            line: str::from_utf8(&rest[..open]).ok()?.trim_end().parse().ok()?,
            file: rest.get(open + 1..close)?,
            is_entered: flags.contains(&b'1'),
            is_resumed: flags.contains(&b'2'),
            is_system: flags.contains(&b'3'),
        })
    }
}

/// A file that the preprocessor read.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Included {
    pub(crate) path: String,
    pub(crate) is_system: bool,
}

/// The source and its headers, in the order of their first mention. There is no answer if the text
/// has no markers, or a name that is not plain text.
pub(crate) fn included_files(text: &[u8]) -> Option<Vec<Included>> {
    let line_at =
        |start: usize| &text[start..start + bulk::memchr(b'\n', &text[start..]).unwrap_or(0)];
    let source = Marker::parse(line_at(0))?;
    let markers = bulk::find_iter(text, b"\n# ").filter_map(|at| Marker::parse(line_at(at + 1)));
    // clang enters `<built-in>` as if it were a file.
    let headers = markers.filter(|marker| marker.is_entered && !marker.file.starts_with(b"<"));
    let mut seen = HashSet::new();
    let files = [source].into_iter().chain(headers).filter(|marker| seen.insert(marker.file));
    let read = |Marker { file, is_system, .. }| {
        let path = str::from_utf8(file).ok().filter(|path| !path.contains('\\'))?.into();
        Some(Included { path, is_system })
    };
    files.map(read).collect()
}
