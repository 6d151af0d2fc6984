//! What a preprocessed text means if the numbers of its lines do not matter.

use std::ops::Range;

use super::markers::Marker;
use super::tokens::Tokens;
use crate::bulk;

/// With these, a program can learn its line after the preprocessor has run.
const ASKING_FOR_LINES: [&str; 3] = ["__builtin_LINE", "__builtin_source_location", "__LINE__"];

/// A line goes on to the end of any raw string that starts in it.
fn lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let (mut raw_strings, mut next) = (bulk::find_iter(text, b"R\"").peekable(), 0);
    let line_end =
        |from: usize| bulk::memchr(b'\n', &text[from..]).map_or(text.len(), |at| from + at);
    std::iter::from_fn(move || {
        let start = Some(next).filter(|&start| start < text.len())?;
        let mut end = line_end(start);
        while let Some(quote) = raw_strings.next_if(|&quote| quote < end) {
            let mut tokens = Tokens::from(text, quote);
            end = end.max(line_end(tokens.next().map_or(end, |_| tokens.offset())));
        }
        next = end + 1;
        Some(start..end)
    })
}

fn marker(line: &[u8]) -> Option<Marker<'_>> {
    Marker::parse(line).filter(|_| bulk::memchr(b'\n', line).is_none())
}

/// Where the line markers are. One in a raw string is none.
pub(crate) fn line_markers(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    lines(text).filter(|line| marker(&text[line.clone()]).is_some())
}

/// Stands for the text without its blank lines, its line numbers, and what `#if 0` leaves out, as
/// `cudafe++` does the device's code. There is none if the text may ask for a line.
pub(crate) fn digest_without_lines(text: &[u8]) -> Option<[u8; 32]> {
    if ASKING_FOR_LINES.iter().any(|name| bulk::find(text, name.as_bytes()).is_some()) {
        return None;
    }
    let mut kept = Vec::with_capacity(text.len());
    let (mut file, mut told, mut skipping) = (None, None, 0_usize);
    for line in lines(text) {
        let line = text[line].trim_ascii_end();
        let is_directive = |name: &str| line.starts_with(name.as_bytes());
        match marker(line) {
            // gcc heeds no marker in what it leaves out.
            _ if skipping > 0 => match line {
                _ if is_directive("#if") => skipping += 1,
                _ if is_directive("#endif") => skipping -= 1,
                _ if is_directive("#el") && skipping == 1 => {
                    kept.extend([b"#if 0\n", line, b"\n"].concat());
                    skipping = 0;
                }
                _ => {}
            },
            Some(marker) => file = Some((marker.file, marker.is_system)),
            None if line == b"#if 0" => skipping = 1,
            None if line.is_empty() => {}
            // `cudafe++` leaves out the file where that stays the same.
            None if line
                .strip_prefix(b"# ")
                .is_some_and(|rest| rest.iter().all(u8::is_ascii_digit)) => {}
            None => {
                if let Some((name, is_system)) = file.filter(|_| file != told) {
                    kept.extend([&[b'#', is_system.into()], name, b"\n"].concat());
                    told = file;
                }
                kept.extend_from_slice(line);
                kept.push(b'\n');
            }
        }
    }
    Some(blake3::hash(&kept).into())
}

#[test]
fn only_line_numbers_and_what_is_left_out_make_no_difference() {
    let digest = |text: &str| digest_without_lines(format!("# 1 \"k.cu\"\na\n{text}").as_bytes());
    for same in
        ["\n\nb \n", "# 9\nb", "# 9 \"k.cu\"\nb", "#if 0\n#if 1\n#else\n#endif\nc\n#endif\nb"]
    {
        assert_eq!(digest(same), digest("b"), "{same}");
    }
    for other in [" b", "# 2 \"k.h\"\nb", "# 2 \"k.cu\" 3\nb", "#if 0\n#else\nc\n#endif\nb"] {
        assert_ne!(digest(other), digest("b"), "{other}");
    }
    for inside in ["\n", " ", "\n# 3 \"k.cu\"", "\n#if 0\n#endif"] {
        assert_ne!(digest(&format!("u8R\"x({inside}\n)x\"")), digest("u8R\"x(\n)x\""), "{inside}");
    }
    assert_eq!(digest("int b = __builtin_LINE();"), None);
}
