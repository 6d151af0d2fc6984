//! File and folder names in which `*` stands for a version number.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

/// Windows ignores case in names, and Linux does not.
pub(super) fn matches(pattern: &str, name: &[u8], ignore_case: bool) -> bool {
    let same = |expected: &str, found: &[u8]| match ignore_case {
        true => found.eq_ignore_ascii_case(expected.as_bytes()),
        false => found == expected.as_bytes(),
    };
    let Some((before, after)) = pattern.split_once('*') else { return same(pattern, name) };
    let Some((start, rest)) = name.split_at_checked(before.len()) else { return false };
    let (version, end) = rest.split_at(rest.len().saturating_sub(after.len()));
    same(before, start)
        && same(after, end)
        && version.first().is_some_and(u8::is_ascii_digit)
        && version.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'_'))
}

/// The entries of a folder that match, dangling links included, newest first.
pub(super) fn list(folder: &Path, pattern: &str, ignore_case: bool) -> Vec<PathBuf> {
    if !pattern.contains('*') {
        let path = folder.join(pattern);
        return path.symlink_metadata().map_or(Vec::new(), |_| vec![path]);
    }
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let names = names.filter(|name| matches(pattern, name.as_encoded_bytes(), ignore_case));
    let mut paths: Vec<_> = names.map(|name| folder.join(name)).collect();
    sort_newest_first(&mut paths);
    paths
}

/// What exists under `base` at a `/`-separated path, any part of which may be a pattern.
pub(super) fn expand(base: &Path, patterns: &str) -> Vec<PathBuf> {
    patterns.split('/').filter(|part| !part.is_empty()).fold(vec![base.into()], |folders, part| {
        folders.iter().flat_map(|folder| list(folder, part, false)).collect()
    })
}

/// Within a major version the shortest name comes first, because it is the one that others ask for.
pub(super) fn sort_newest_first(paths: &mut [PathBuf]) {
    paths.sort_by_cached_key(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = name.replace("64_", "_");
        let digits = name.split(|character: char| !character.is_ascii_digit());
        let numbers: Vec<u64> = digits.filter_map(|digits| digits.parse().ok()).collect();
        (Reverse(numbers.first().copied()), numbers.len(), Reverse(numbers))
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_a_version_and_nothing_else() {
        assert!(matches("nvrtc64_*.dll", b"NVRTC64_120_0.DLL", true));
        assert!(!matches("nvrtc64_*.dll", b"NVRTC64_120_0.DLL", false));
        assert!(!matches("nvrtc64_*.dll", b"nvrtc64_120_0.alt.dll", true));
        assert!(!matches("libnvvm.so.*", b"libnvvm.so.", false));
        assert!(!matches("libnvvm.so.*", b"libnvvm.so.4.bak", false));
        assert!(!matches("nvvm64_*.dll", b"nvvm64_", true));
    }

    #[test]
    fn versions_sort_as_numbers() {
        let sorted = ["a.so.13", "a.so.13.10.1", "a.so.13.9.1", "a.so.12", "a.so.9"];
        let mut paths = sorted.map(PathBuf::from);
        paths.reverse();
        sort_newest_first(&mut paths);
        assert_eq!(paths, sorted.map(PathBuf::from));
    }
}
