//! The attributes and pragmas of a source, and what stands for each in a kernel's key.
//!
//! The front end's listing of the device code has most of what shapes a kernel. What is in none of
//! these tables may be missing from it. `tests/inputs/nvcc/edits.txt` tries each entry.

use std::collections::{BTreeSet, HashMap};

use super::entity::Span;
use super::preprocessed::Preprocessed;
use super::statement::is_tag_word;
use super::tokens::{Tokens, is_among, is_in_string, is_name, line_start};
use crate::bulk;

/// Attributes that the listing shows, or whose effect on layouts and names it shows.
const SHOWN: &str = "abi_tag aligned alloc_size always_inline cold const constant constructor \
    destructor device flatten global gnu_inline host hot malloc managed may_alias mode \
    no_unique_address noinline noreturn nothrow nv_pure packed pure shared used vector_size weak";

/// Attributes that do nothing to device code.
const WITHOUT_EFFECT: &str = "access alloc_align artificial assume_aligned cudart_builtin \
    deprecated error externally_visible fallthrough flag_enum format format_arg leaf maybe_unused \
    min_vector_width no_instrument_function no_sanitize no_sanitize_address noclone nodebug nodiscard \
    nonnull nonstring optimize returns_nonnull returns_twice sentinel target unused visibility \
    warn_unused_result warning weakref";

/// Attributes with no value, in the definition of the function that they act on.
const IN_PLACE: &str = "grid_constant likely unlikely";

/// An attribute of a statement, whose value may name anything. The library of gcc 13 has it in
/// `<string>`, so it must cost only the kernels that reach it.
const ASSUMING: &[u8] = b"assume";

/// Attributes whose values the kernel's PTX has as directives, with or without its body. So has
/// the third value of `launch_bounds`. The listing shows the first two.
const IN_DIRECTIVES: &str = "block_size cluster_dims maxnreg";

/// The listing leaves out the types that have these.
const BUILT_IN: &str = "device_builtin device_builtin_surface_type device_builtin_texture_type";

/// Pragmas that the listing shows, or that do nothing to device code.
const PRAGMAS: &str = "diag_default diag_error diag_remark diag_suppress diag_warning endregion \
    hd_warning_disable message nounroll nv_diag_default nv_diag_error nv_diag_once nv_diag_remark \
    nv_diag_suppress nv_diag_warning nv_diagnostic nv_exec_check_disable omp once pack region \
    unroll warning";

/// The same, after `#pragma GCC` or `#pragma clang`.
const HOST_PRAGMAS: &str = "diagnostic ivdep optimize pop_options push_options system_header \
    target unroll visibility warning";

#[derive(Default)]
pub(crate) struct Hints<'a> {
    /// The first attribute or pragma that we can't account for.
    pub(crate) unknown: Option<String>,
    /// Whether a kernel may have an attribute that only its directives show.
    pub(crate) has_directives: bool,
    /// Whether a member without an address may have an alignment, which the listing would lack.
    pub(crate) aligns_unseen: bool,
    /// The declarations of the built-in types, such as `float4`.
    pub(crate) built_in_types: Vec<u8>,
    /// The lines of each file with an attribute that only the line itself shows.
    in_place: Lines<'a>,
    /// The lines of each file with an assumption.
    assuming: Lines<'a>,
}

type Lines<'a> = HashMap<&'a [u8], BTreeSet<usize>>;

fn has_one_of(lines: &Lines, span: &Span) -> bool {
    lines.get(&*span.file).is_some_and(|lines| lines.range(span.lines.clone()).next().is_some())
}

impl<'a> Hints<'a> {
    pub(crate) fn of(source: &Preprocessed<'a>) -> Self {
        let (text, mut hints) = (source.text, Self::default());
        let starts = ["__attribute", "__declspec"].map(|word| bulk::find_iter(text, word));
        let mut verdicts = HashMap::new();
        for at in starts.into_iter().flatten().chain(bulk::memchr_iter(b'[', text)) {
            for (name, values) in attributes(Tokens::from(text, at)).into_iter().flatten() {
                let is_plain = || is_among(SHOWN, name) || is_among(WITHOUT_EFFECT, name);
                if !*verdicts.entry(name).or_insert_with(is_plain) {
                    hints.add(source, at, name, values);
                }
            }
        }
        for at in ["alignas", "aligned"].into_iter().flat_map(|word| bulk::find_iter(text, word)) {
            hints.add_alignment(text, at);
        }
        if ["<:<:", "[<:", "<:["].iter().any(|start| bulk::find(text, start.as_bytes()).is_some()) {
            hints.unknown = Some("an attribute that is spelt with <:".into());
        }
        for at in bulk::find_iter(text, b"#pragma").filter(|&at| at == line_start(text, at)) {
            let line = Tokens::from(text, at).next().unwrap_or_default();
            let mut words = Tokens::from(line, "#pragma".len());
            let is_known = match words.next().unwrap_or_default() {
                b"GCC" | b"clang" => is_among(HOST_PRAGMAS, words.next().unwrap_or_default()),
                name => is_among(PRAGMAS, name),
            };
            if !is_known {
                hints.unknown.get_or_insert_with(|| String::from_utf8_lossy(line).into());
            }
        }
        hints
    }

    fn add(&mut self, source: &Preprocessed<'a>, at: usize, name: &[u8], values: usize) {
        if is_among(BUILT_IN, name) {
            self.add_built_in(source.text, at);
        } else if name == b"launch_bounds" {
            self.has_directives |= values > 2;
        } else if is_among(IN_DIRECTIVES, name) {
            self.has_directives = true;
        } else if let Some((marker, line)) = source.place(at).filter(|_| is_among(IN_PLACE, name)) {
            self.in_place.entry(marker.file).or_default().insert(line);
        } else if let Some((marker, line)) = source.place(at).filter(|_| name == ASSUMING) {
            self.assuming.entry(marker.file).or_default().insert(line);
        } else if self.unknown.is_none() && !is_in_string(source.text, at) {
            self.unknown = Some(format!("the attribute {}", String::from_utf8_lossy(name)));
        }
    }

    /// `at` is a word that may start an alignment. The listing has an `enum` as a plain integer.
    fn add_alignment(&mut self, text: &[u8], at: usize) {
        let mut tokens = Tokens::from(text, at);
        if !matches!(tokens.next(), Some(b"alignas" | b"aligned" | b"aligned__"))
            || tokens.next_code() != Some(b"(")
        {
            return;
        }
        let is_end = |byte: &u8| matches!(byte, b';' | b'{' | b'}');
        let start = text[..at].iter().rposition(is_end).map_or(0, |end| end + 1);
        let end = text[at..].iter().position(is_end).map_or(text.len(), |length| at + length);
        let words = Tokens::from(&text[..end], start);
        let mentions = |table| words.clone().any(|word| is_among(table, word));
        self.aligns_unseen |= mentions("no_unique_address __no_unique_address__");
        // The attribute may also follow the braces.
        let opening = || memchr::memrchr(b'{', &text[..start]).filter(|_| text[start - 1] == b'}');
        let head =
            opening().map(|open| &text[text[..open].iter().rposition(is_end).unwrap_or(0)..open]);
        if mentions("enum")
            || head.is_some_and(|head| Tokens::from(head, 0).any(|word| word == b"enum"))
        {
            self.unknown.get_or_insert_with(|| "an enum with an alignment".into());
        }
    }

    fn add_built_in(&mut self, text: &[u8], at: usize) {
        let mut before = Tokens::from(&text[..at], line_start(text, at));
        if !before.any(|word| is_tag_word(word) || matches!(word, b"class" | b"typedef")) {
            return;
        }
        let mut tokens = Tokens::from(text, before.offset());
        let mut depth = 0;
        while let Some(token) = tokens.next_code().filter(|token| depth > 0 || token != b";") {
            depth += i32::from(token == b"{") - i32::from(token == b"}");
            self.built_in_types.extend_from_slice(token);
            self.built_in_types.push(b' ');
        }
    }

    /// Whether these lines have an attribute that only they show.
    pub(crate) fn touches(&self, span: &Span) -> bool {
        has_one_of(&self.in_place, span)
    }

    /// Whether these lines have an assumption, which neither they nor the listing account for.
    pub(crate) fn assumes(&self, span: &Span) -> bool {
        has_one_of(&self.assuming, span)
    }

    /// Whether any line has either.
    pub(crate) fn has_any_in_place(&self) -> bool {
        !self.in_place.is_empty() || !self.assuming.is_empty()
    }
}

/// The name and the count of values of each attribute in the list that starts here, if one does.
fn attributes(mut tokens: Tokens<'_>) -> Option<Vec<(&[u8], usize)>> {
    let opening: &[&[u8]] = match tokens.next()? {
        b"__attribute__" | b"__attribute" => &[b"(", b"("],
        b"__declspec" => &[b"("],
        b"[" => &[b"["],
        _ => return None,
    };
    opening.iter().all(|mark| tokens.next_code() == Some(mark)).then_some(())?;
    let (mut found, mut depth) = (Vec::<(&[u8], usize)>::new(), 0_usize);
    loop {
        match (tokens.next_code()?, depth) {
            (b")" | b"]", 0) => return Some(found),
            // What came before was a namespace, as in `gnu::const`.
            (b":", 0) => drop(found.pop_if(|(name, _)| *name == b"gnu")),
            (b"(" | b"[" | b"{", _) => {
                found.last_mut()?.1 += usize::from(depth == 0);
                depth += 1;
            }
            (b")" | b"]" | b"}", _) => depth = depth.checked_sub(1)?,
            (b",", 1) => found.last_mut()?.1 += 1,
            (name, 0) if is_name(name) => {
                let bare = name.strip_prefix(b"__").and_then(|name| name.strip_suffix(b"__"));
                found.push((bare.unwrap_or(name), 0));
            }
            _ => {}
        }
    }
}

#[test]
fn each_spelling_of_an_attribute_or_pragma_is_looked_up() {
    let read = |code: &str| {
        let text = format!("# 1 \"k.cu\"\n{code}\n");
        let Hints { unknown, has_directives, .. } = Hints::of(&Preprocessed::new(text.as_bytes()));
        (unknown, has_directives)
    };
    let known = "[[__gnu__::__const__, nodiscard(\"x\")]] __attribute__((launch_bounds(f(1, 2), 2)))\n\
        #pragma GCC diagnostic push\nint a[1][2] = regex(\"[[:alpha:]]\");";
    assert_eq!(read(known), (None, false));
    assert_eq!(read("__attribute__((launch_bounds(1, 2, 3)))"), (None, true));
    for unknown in [
        "__attribute__ (\n# 2 \"k.cu\" 3\n(pure, novel(1)))",
        "[ [ novel ] ]",
        "[[novel::pure]]",
        "__declspec(novel)",
        "#pragma novel",
        "#pragma GCC novel",
    ] {
        assert!(read(unknown).0.is_some_and(|what| what.ends_with("novel")), "{unknown}");
    }
}
