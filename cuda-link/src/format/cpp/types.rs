//! The part of a source that can define a type.

use super::tokens::{Tokens, is_among};

/// With one of these before it, a body may be no function's, or may be run by the compiler.
const TELLING_HEAD: &str = "constexpr consteval auto = struct class union enum";

/// With one of these in it, a body may define a type of its own.
const TELLING_BODY: &str = "struct class union enum";

/// Stands for the source's tokens, without the bodies of the functions that return nothing and run
/// only in the program. Kernels are such functions, and so are most that launch them.
pub(crate) fn digest_of_types(text: &[u8]) -> [u8; 32] {
    let (mut tokens, mut kept) = (Tokens::from(text, 0), Vec::new());
    let (mut depth, mut is_void, mut is_telling, mut previous) = (0_usize, false, false, &b""[..]);
    let mut end = 0;
    while let Some(token) = tokens.find(|token| !token.starts_with(b"# ")) {
        let start = tokens.offset() - token.len();
        kept.extend((start > end).then_some(b' '));
        kept.extend_from_slice(token);
        if token == b"{" && depth == 0 && previous == b")" && is_void && !is_telling {
            let mut after = tokens.clone();
            let body = after.skip_brackets().map(|()| Tokens::from(&text[..after.offset()], start));
            // A pragma that packs may act on the types that follow.
            let tells =
                |token: &[u8]| is_among(TELLING_BODY, token) || token.starts_with(b"#pragma pack");
            if body.is_some_and(|mut body| !body.any(tells)) {
                tokens = after;
            }
        }
        match token {
            b"(" => depth += 1,
            b")" => depth = depth.saturating_sub(1),
            b";" | b"{" | b"}" if depth == 0 => (is_void, is_telling) = (false, false),
            _ if depth == 0 => {
                is_void |= token == b"void";
                is_telling |= is_among(TELLING_HEAD, token);
            }
            _ => {}
        }
        (previous, end) = (token, tokens.offset());
    }
    blake3::hash(&kept).into()
}

#[test]
fn only_a_body_that_no_type_can_depend_on_is_left_out() {
    let counts = |text: &str| {
        digest_of_types(text.as_bytes()) != digest_of_types(text.replace('1', "2").as_bytes())
    };
    assert!(!counts(
        "template <typename T> void f(int x = {}) { if (x) { g(1); } }\n# 1 \"k.cu\"\n"
    ));
    for text in [
        "constexpr void f(int &x, int y = {}) { x = 1; }",
        "template <typename T = void> auto f() { return A<1>(); }",
        "constexpr S() : a{}, b((void *)0) { c = 1; }",
        "void f() { struct S : A<1> {}; }",
        "void f() {} struct S : A<1> {};",
    ] {
        assert!(counts(text), "{text}");
    }
}
