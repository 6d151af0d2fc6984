//! A new line of comment is a hit, unless it moves a line that the result tells.

use cuda_link::link::{Emit, Linked, Linker};
use cuda_link::{Cache, Input};
use tests::release;

use super::linker;
use crate::support::{Scratch, need};

const HEADER: &str = "#pragma once\n#define HERE __LINE__\n#define ADD(x) \\\n    *out += x;\n\
    __device__ inline int three() { int unused; return 3; }\n";

/// The kernel is in an anonymous namespace, which NVRTC names after a seed.
fn source(body: &str) -> String {
    format!(
        "#include \"k.h\"\nnamespace {{ __global__ void k(int *out) {{\nint idle;\n{body}\nADD(three())\n}} }}\n"
    )
}

/// Links, adds a comment after the first `after` in `file`, and links again. Tells whether that
/// was a hit, after checking it against a link with no cache.
fn is_hit(body: &str, (file, after): (&str, &str), set_up: fn(Linker) -> Linker) -> Option<bool> {
    let (release, scratch) = (release("13.0")?, Scratch::new());
    let cache = Cache::at(scratch.path("cache"));
    let link = |cache: Option<&Cache>| -> Linked {
        let linker = set_up(linker(&release)).input(Input::read(scratch.path("k.cu")).unwrap());
        cache.into_iter().fold(linker, Linker::cache).link().unwrap()
    };
    scratch.write("k.cu", source(body));
    scratch.write("k.h", HEADER);
    link(Some(&cache));
    let comment =
        if after.ends_with("\\\n") { "    /* A comment. */ \\\n" } else { "\n// A comment.\n" };
    let text = std::fs::read_to_string(scratch.path(file)).unwrap();
    assert!(text.contains(after));
    scratch.write(file, text.replacen(after, &format!("{after}{comment}"), 1));
    let (warm, clean) = (link(Some(&cache)), link(None));
    assert!(warm.bytes() == clean.bytes(), "{body} {after}");
    assert!(
        warm.info_log() == clean.info_log() && clean.info_log().contains("k.h("),
        "{warm:?} {}",
        clean.info_log()
    );
    Some(warm.is_cached())
}

#[test]
fn a_comment_in_a_source_a_header_or_a_macro_is_a_hit_with_todays_lines_in_its_warnings() {
    for place in [("k.cu", "\"k.h\"\n"), ("k.h", "once\n"), ("k.h", "ADD(x) \\\n")] {
        assert!(need!(is_hit("", place, |linker| linker)), "{place:?}");
        assert!(need!(is_hit("", place, |linker| linker.lto(true))), "{place:?}");
    }
}

#[test]
fn a_comment_is_a_miss_only_above_what_tells_its_line() {
    let (above, below) = (("k.cu", "idle;\n"), ("k.cu", "three())\n"));
    let defined: fn(Linker) -> Linker = |linker| linker.define("FROM_A_FLAG", "HERE");
    for body in ["*out = __LINE__;", "*out = HERE;", "assert(*out);", "*out = FROM_A_FLAG;"] {
        let hits = [above, below].map(|place| is_hit(body, place, defined));
        assert_eq!([need!(hits[0]), need!(hits[1])], [false, true], "{body}");
    }
    assert!(!need!(is_hit("*out = __builtin_LINE();", above, |linker| linker)));
    assert!(!need!(is_hit("", above, |linker| linker.line_info(true))));
    assert!(!need!(is_hit("", above, |linker| linker.emit(Emit::LtoIr))));
}

/// It is a common letter in Windows' Cyrillic, and NVRTC would succeed without the rest of the file.
#[test]
fn a_comment_with_the_byte_that_ends_a_file_for_nvrtc_is_an_error() {
    let text = b"\n// \xff\n__global__ void k() {}\n";
    let error = linker(&need!(release("13.0")))
        .input(Input::cuda_cpp("k.cu", &text[..]))
        .link()
        .unwrap_err();
    assert!(error.message().contains("0xFF") && error.fix() == Some("save it as UTF-8"), "{error}");
}
