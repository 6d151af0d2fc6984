//! Reading options whose value is text.

/// The `maxrregcount` of `--maxrregcount=32`.
pub(crate) fn option_name(option: &str) -> &str {
    option.trim().trim_start_matches('-').split(['=', ' ']).next().unwrap_or_default()
}

/// Whether nvJitLink keeps `kernel` for this pattern, which has a `*` at each end implied.
pub(crate) fn kernel_matches(pattern: &str, kernel: &str) -> bool {
    pattern.split('*').try_fold(kernel, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

/// Whether an option that is passed through has a tool read or write a file, whose content no cache
/// key covers. It goes by the option alone: which files exist differs from one moment to the next.
pub(crate) fn names_a_file(option: &str) -> bool {
    let is_macro =
        ["-D", "-U", "--define-macro"].iter().any(|start| option.trim().starts_with(start));
    let mut words = option.split(['=', ',', '"', '\'', ' ', '\t', '\n']);
    let names_one = |word: &str| match word.strip_prefix('-') {
        Some(name) if name.contains("file") || name.ends_with("optf") => true,
        _ => {
            let extension = word.rsplit_once('.').map_or("", |(_, extension)| extension);
            word.contains(['@', '/', '\\']) || extension.starts_with(char::is_alphabetic)
        }
    };
    !is_macro && words.any(names_one)
}

#[test]
fn an_option_names_a_file_by_its_form() {
    for option in
        ["--options-file=o", "-optf o", "-Xptxas=--optf,\"a=b\"", "@o", "-x=a/b", "-x=a.acf"]
    {
        assert!(names_a_file(option), "{option}");
    }
    for option in ["--maxrregcount=64", "64", "-ptx-version-target=8.5", "-DA=a/b.h", "-O1"] {
        assert!(!names_a_file(option), "{option}");
    }
}
