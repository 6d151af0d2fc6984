//! The names of other libraries inside the driver's file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use memchr::memmem::Finder;

const BLOCK: usize = 256 << 10;
const LONGEST_NAME: usize = 64;
const MOST_NAMES: usize = 64;

/// Every C string such as `libnvidia-nvvm.so.4`, once. An unreadable file has none.
pub(super) fn in_file(path: &Path) -> Vec<String> {
    File::open(path).map(in_stream).unwrap_or_default()
}

fn in_stream(mut stream: impl Read) -> Vec<String> {
    let finder = Finder::new("libnvidia-");
    let mut names = Vec::new();
    // It starts with the end of the last block, for a name that lies across two.
    let mut buffer = vec![0; LONGEST_NAME + BLOCK];
    while let Ok(count @ 1..) = stream.read(&mut buffer[LONGEST_NAME..]) {
        let block = &buffer[..LONGEST_NAME + count];
        for name in finder.find_iter(block).filter_map(|at| name_at(&block[at..])) {
            if names.len() < MOST_NAMES && !names.iter().any(|known| known == name) {
                names.push(name.to_owned());
            }
        }
        buffer.copy_within(count..count + LONGEST_NAME, 0);
    }
    names
}

fn name_at(bytes: &[u8]) -> Option<&str> {
    let length = bytes.iter().take(LONGEST_NAME).position(|&byte| byte == 0)?;
    let name = str::from_utf8(&bytes[..length]).ok()?;
    let (stem, version) = name.split_once(".so.")?;
    let is_plain = stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    (is_plain && !numbers(version).is_empty()).then_some(name)
}

/// The numbers of a version such as `580.82.09`, for comparing.
pub(super) fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map(|number| number.parse().ok()).collect::<Option<_>>().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_once_wherever_the_blocks_cut_it() {
        let name = "libnvidia-gpucomp.so.580.82.09";
        for start in BLOCK - LONGEST_NAME - 2..BLOCK + 2 {
            let bytes = [&vec![b'x'; start][..], name.as_bytes(), b"\0"].concat();
            assert_eq!(in_stream(&bytes[..]), [name], "at {start}");
        }
    }

    #[test]
    fn other_text_is_no_name() {
        let text =
            b"libnvidia-a.so.%s\0libnvidia-b.so.1 failed\0libnvidia-../c.so.1\0libnvidia-d.so.1";
        assert_eq!(in_stream(&text[..]), [""; 0]);
    }
}
