//! A preprocessed source, and the file and line that each part of it came from.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

use super::markers::Marker;
use crate::bulk;

/// The lines between one marker and the next.
pub(super) struct Segment<'a> {
    pub(super) marker: Marker<'a>,
    range: Range<usize>,
    /// Tells one `#include` of its file from another.
    inclusion: usize,
}

pub(crate) struct Preprocessed<'a> {
    pub(super) text: &'a [u8],
    segments: Vec<Segment<'a>>,
    by_file: HashMap<&'a [u8], Vec<usize>>,
}

impl<'a> Preprocessed<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        let (mut segments, mut by_file) = (Vec::<Segment>::new(), HashMap::<_, Vec<_>>::new());
        let mut inclusions = Vec::new();
        for start in [0].into_iter().chain(bulk::find_iter(text, b"\n# ").map(|at| at + 1)) {
            let Some(end) = bulk::memchr(b'\n', &text[start..]).map(|length| start + length) else {
                continue;
            };
            let Some(marker) = Marker::parse(&text[start..end]) else { continue };
            if let Some(last) = segments.last_mut() {
                last.range.end = start;
            }
            if marker.is_entered {
                inclusions.push(segments.len());
            } else if marker.is_resumed {
                inclusions.pop();
            }
            by_file.entry(marker.file).or_default().push(segments.len());
            let inclusion = inclusions.last().copied().unwrap_or(0);
            segments.push(Segment { marker, range: end + 1..text.len(), inclusion });
        }
        Self { text, segments, by_file }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.text
    }

    /// The marker that `offset` comes under, and its line.
    pub(super) fn place(&self, offset: usize) -> Option<(&Marker<'a>, usize)> {
        let after = self.segments.partition_point(|segment| segment.range.start <= offset);
        let Segment { marker, range, .. } = self.segments.get(after.checked_sub(1)?)?;
        Some((
            marker,
            marker.line + bulk::memchr_iter(b'\n', &self.text[range.start..offset]).count(),
        ))
    }

    /// Whether `offset` is in the source itself, and in no header.
    pub(super) fn is_in_source(&self, offset: usize) -> bool {
        let source = self.segments.first().map(|first| first.marker.file);
        self.place(offset).map(|(marker, _)| marker.file) == source
    }

    /// The lines of the source itself that have any text.
    pub(crate) fn own_lines(&self) -> Vec<&'a [u8]> {
        let source = self.segments.first().map(|first| first.marker.file);
        let own = self.segments.iter().filter(|segment| Some(segment.marker.file) == source);
        own.flat_map(|segment| self.lines_of(segment)).map(|(_, line)| line).collect()
    }

    fn lines_of(&self, segment: &Segment) -> impl Iterator<Item = (usize, &'a [u8])> + use<'a> {
        let lines = self.text[segment.range.clone()].split(|&byte| byte == b'\n');
        (segment.marker.line..).zip(lines).filter(|(_, line)| !line.trim_ascii().is_empty())
    }

    /// Those of a file's `wanted` lines that have any text, with their numbers. There is no answer
    /// if the numbers stand for more than one place, as in a header that is included twice.
    pub(crate) fn lines(
        &self,
        file: &[u8],
        wanted: &RangeInclusive<usize>,
    ) -> Option<Vec<(usize, &'a [u8])>> {
        let (mut found, mut inclusion) = (Vec::new(), None);
        for segment in self.by_file.get(file)?.iter().map(|&index| &self.segments[index]) {
            let breaks = || bulk::memchr_iter(b'\n', &self.text[segment.range.clone()]).count();
            let first = segment.marker.line;
            if first > *wanted.end() || first + breaks() < *wanted.start() {
                continue;
            }
            let lines = self.lines_of(segment).take_while(|(number, _)| number <= wanted.end());
            for line in lines.filter(|(number, _)| wanted.contains(number)) {
                (*inclusion.get_or_insert(segment.inclusion) == segment.inclusion).then_some(())?;
                found.push(line);
            }
        }
        (!found.is_empty() && found.is_sorted_by_key(|(number, _)| *number)).then_some(found)
    }
}

#[test]
fn lines_are_found_unless_their_numbers_stand_for_two_places() {
    let text = b"# 1 \"k.cu\"\na\n# 1 \"k.h\" 1\nb\n# 3 \"k.cu\" 2\n\nc\n# 4 \"k.cu\" 3\nd\n\
        # 1 \"k.h\" 1\nb\ne\n# 6 \"k.cu\" 2\n";
    let source = Preprocessed::new(text);
    assert_eq!(source.lines(b"k.cu", &(2..=9)).unwrap(), [(4, &b"c"[..]), (4, b"d")]);
    assert_eq!(source.lines(b"k.h", &(2..=2)).unwrap(), [(2, &b"e"[..])]);
    assert_eq!(source.lines(b"k.h", &(1..=2)), None);
    assert_eq!(source.own_lines(), [b"a", b"c", b"d"]);
}
