//! Text, PTX and hand-built containers. NVIDIA's own files are in the `inputs` test binary.

use std::borrow::Cow;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Arch, ErrorKind, Input, Limits, Version};

const HEAD: &str = ".version 8.0\n.target sm_75\n.address_size 64\n";

fn parse(name: &str, bytes: &[u8], limits: &Limits) -> crate::Result<Parsed> {
    super::parse(&Input::new(name, bytes), limits)
}

fn inspect(name: &str, bytes: &[u8], limits: &Limits) -> crate::Result<Inspection> {
    Input::new(name, bytes).inspect(limits)
}

fn clean(kind: InputKind, bytes: &[u8]) -> Vec<u8> {
    clean_text("input", kind, bytes).unwrap().into_owned()
}

fn symbols(body: &str) -> Vec<(String, SymbolKind, Linkage)> {
    let code = ptx::read(format!("{HEAD}{body}").as_bytes()).unwrap();
    code.symbols
        .unwrap()
        .iter()
        .map(|symbol| (symbol.name.clone(), symbol.kind, symbol.linkage))
        .collect()
}

fn fatbin(kind: u16, flags: u64, payload: &[u8], unpacked_size: u64) -> Vec<u8> {
    let mut entry = vec![0; 64];
    entry[..2].copy_from_slice(&kind.to_le_bytes());
    entry[4] = 64;
    entry[8..16].copy_from_slice(&(payload.len() as u64).to_le_bytes());
    entry[16..20].copy_from_slice(&(payload.len() as u32).to_le_bytes());
    entry[28] = 75;
    entry[40..48].copy_from_slice(&flags.to_le_bytes());
    entry[56..].copy_from_slice(&unpacked_size.to_le_bytes());
    let size = (64 + payload.len() as u64).to_le_bytes();
    [b"\x50\xed\x55\xba\x01\0\x10\0", &size[..], &entry, payload].concat()
}

fn archive(member: &[u8]) -> Vec<u8> {
    let header = format!("!<arch>\n{:48}{:<10}`\n", "member/", member.len());
    [header.as_bytes(), member, &b"\n"[..member.len() % 2]].concat()
}

#[test]
fn the_first_token_tells_the_language() {
    for (text, kind) in [
        ("// define\n/* target */ .version 8.0", InputKind::Ptx),
        ("# 1 \"a.ptx\"\r.version 8.0", InputKind::Ptx),
        ("; .version 8.0\ntarget triple = \"\"", InputKind::NvvmIr),
        ("\u{feff}@g = global i32 0", InputKind::NvvmIr),
        ("// .version 8.0", InputKind::Unknown),
        ("/*/ .version 8.0", InputKind::Unknown),
        ("#include <cuda.h>\n__global__ void k() {}", InputKind::Unknown),
        ("", InputKind::Unknown),
    ] {
        assert_eq!(sniff(text.as_bytes()), kind, "{text}");
    }
}

#[test]
fn clean_text_and_bitcode_are_not_copied() {
    let terminated = format!("{HEAD}\0");
    let text = clean_text("input", InputKind::Ptx, terminated.as_bytes()).unwrap();
    assert!(matches!(text, Cow::Borrowed(text) if text == HEAD.as_bytes()));
    let bitcode = b"BC\xc0\xde\r\n\0\xff\0";
    let cleaned = clean_text("input", InputKind::NvvmIr, bitcode).unwrap();
    assert!(matches!(cleaned, Cow::Borrowed(cleaned) if cleaned == bitcode));
}

#[test]
fn strings_keep_their_letters_and_comments_lose_them() {
    let ir = "@s = constant [3 x i8] c\"é;\" ; é\n";
    assert_eq!(clean(InputKind::NvvmIr, ir.as_bytes()), ir.replace("; é", "; ?").as_bytes());
    // Dropping the letter would end the comment early.
    assert_eq!(clean(InputKind::Ptx, "/* *é/ */\u{a0}x".as_bytes()), b"/* *?/ */ x\n");
}

#[test]
fn faults_in_text_have_a_position() {
    for (text, line, column) in [(".version 8.0\r\nab\0c", 2, 3), ("\n\n.entry é", 3, 8)] {
        let error = clean_text("input", InputKind::Ptx, text.as_bytes()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert_eq!(error.input(), Some("input"));
        assert_eq!((error.line(), error.column()), (Some(line), Some(column)));
    }
    let cut = ptx::read(format!("{HEAD}.entry k()\n{{ {{ }}").as_bytes()).unwrap_err();
    assert_eq!(cut.line(), Some(5));
}

#[test]
fn ptx_declarations() {
    use Linkage::*;
    use SymbolKind::*;
    let text = r#"
        .file 1 "{ .visible .func in_string"
        .visible.global.align 4 .u32 a[2] = {1, 2}, b = generic(a), many<3>;
        .common .global .attribute(.managed) .u32 c;
        .extern .shared .b8 dynamic[];
        .visible .global .texref texture;
        .extern .func (.param .b32 r) used(.param .b32 x);
        .extern .func use();
        .visible .func early();
        .func early() { .pragma "}"; /* } */ .shared .u32 inner; // }
            call (r), used, (dynamic); }
        .weak .entry k(.param .u64 .ptr .global p) .maxntid 1, 1, 1 { }
        .entry hidden { }
    "#;
    let expected = [
        ("a", Variable, Strong),
        ("b", Variable, Strong),
        ("c", Variable, Weak),
        ("used", Function, Undefined),
        ("early", Function, Strong),
        ("k", Kernel, Weak),
        ("hidden", Kernel, Local),
    ];
    assert_eq!(symbols(text), expected.map(|(name, kind, linkage)| (name.into(), kind, linkage)));
}

#[test]
fn ptx_header() {
    let code = ptx::read(b".version 10.12 .target texmode_independent, sm_100f").unwrap();
    assert_eq!(code.stamp, Some(Stamp::Ptx(Version::new(10, 12))));
    assert_eq!(code.arch, Some(Arch::SM_100.family().to_virtual()));
}

#[test]
fn releases_outside_the_table_get_the_benefit_of_the_doubt() {
    let ptx = |major, minor| Stamp::Ptx(Version::new(major, minor));
    assert!(releases::is_too_new(ptx(8, 6), Version::new(12, 6).with_patch(85)));
    assert!(!releases::is_too_new(ptx(8, 6), Version::new(12, 7)));
    assert!(releases::is_too_new(ptx(99, 0), releases::NEWEST));
    assert!(!releases::is_too_new(ptx(99, 0), Version::new(99, 0)));
    assert!(!releases::is_too_new(Stamp::LtoIr([0xff; 4]), Version::new(99, 0)));
}

#[test]
fn only_mangled_names_are_demangled() {
    assert_eq!(demangle("_Z5twicei"), "twice(int)");
    assert_eq!(demangle("f"), "f");
    assert_eq!(demangle("_Z1f1aI1aI1aI1aI1aIiEEEEE"), "f(a<a<a<a<a<int> > > > >)");
    // Each argument holds the one before it twice.
    let doubling = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars();
    let bomb = doubling.fold("_Z1f1AIiiE".to_owned(), |name, n| format!("{name}S_IS{n}_S{n}_E"));
    assert_eq!(demangle(&bomb[..20]), "f(A<int, int>, A<A<int, int>, A<int, int> >)");
    assert_eq!(demangle(&bomb), bomb);
}

#[test]
fn a_claimed_size_is_not_allocated() {
    let limits = Limits::default().max_decompressed_size(u64::MAX);
    for flags in [0x2000, 0x8000] {
        let error = inspect("input", &fatbin(1, flags, b"\x10a", 1 << 60), &limits).unwrap_err();
        assert!(error.message().contains("does not decompress"), "{error}");
    }
}

#[test]
fn deep_nesting_meets_the_limit_and_not_the_stack() {
    let nested = (0..3000).fold(HEAD.as_bytes().to_vec(), |inner, _| archive(&inner));
    let parse_to = |depth| parse("input", &nested, &Limits::default().max_nesting(depth));
    assert_eq!(parse_to(2999).unwrap_err().kind(), ErrorKind::LimitExceeded);
    assert_eq!(parse_to(3000).unwrap().units.len(), 1);
}

#[test]
fn one_long_name_is_not_read_for_every_member() {
    let header = |name: &str, size: usize| format!("{name:48}{size:<10}`\n");
    let names = "n".repeat(10_000) + "/\n";
    let bytes =
        format!("!<arch>\n{}{names}{}", header("//", names.len()), header("/0", 0).repeat(99));
    let error = parse("input", bytes.as_bytes(), &Limits::default()).unwrap_err();
    assert!(error.message().contains("names overlap"), "{error}");
}

#[test]
fn newer_formats_are_opaque_and_not_refused() {
    let mut newer = fatbin(1, 0, b"anything", 0);
    newer[4] = 2;
    for bytes in [newer, fatbin(0x80, 0, b"anything", 0), b"\xed\x43\x4e\x7f\x02\0\0\0".into()] {
        let parsed = parse("input", &bytes, &Limits::default()).unwrap();
        assert!(parsed.units[0].images[0].code().unwrap().symbols.is_none());
    }
}

/// `text`, saved in one of the ways that editors and shells do.
fn saved(text: &str, encoding: u8, line_end: &str, tail: &str) -> Vec<u8> {
    let text = text.replace('\n', line_end) + tail;
    let marked = format!("\u{feff}{text}");
    match encoding {
        0 => text.into(),
        1 => marked.into(),
        2 => text.chars().map(|letter| letter as u8).collect(),
        3 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        4 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        5 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => marked.chars().flat_map(|letter| u32::from(letter).to_le_bytes()).collect(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn saved_text_cleans_to_the_same_bytes(
        is_ptx: bool,
        comment in "[a-z \"{éß]{0,12}",
        encoding in 0..7u8,
        line_end in "\n|\r\n|\r|\r\r\n",
        tail in "(\r\n|\n)?(\0{1,3}|\x1a)?",
    ) {
        let (kind, text) = match is_ptx {
            true => (InputKind::Ptx, format!("// {comment}\n\n{HEAD}/* {comment}\n*/")),
            false => (InputKind::NvvmIr, format!("; {comment}\n\ndeclare void @f() ; {comment}")),
        };
        let bytes = saved(&text, encoding, &line_end, &tail);
        prop_assert_eq!(sniff(&bytes), kind);
        let cleaned = clean(kind, &bytes);
        prop_assert!(cleaned.is_ascii());
        prop_assert_eq!(cleaned, clean(kind, format!("{text}\n").as_bytes()));
    }

    #[test]
    fn comments_and_bodies_hide_nothing_and_add_nothing(
        names in prop::collection::btree_set("[a-z_$][a-z0-9_$]{1,8}", 0..6),
        gap in r"( |\n|\t|//[ a-z{}(;]{0,5}\n|/\*[ a-z{}(;\n]{0,5}\*/){1,3}",
        body in r#"([a-z;/] |\{ x \}|"[{}/]{0,3}"|/\* [{}"] \*/|// [{}"]\n){0,6}"#,
    ) {
        let define = |name| [".visible", ".entry", name, "(", ")", "{", &body, "}"].join(&gap);
        let text: String = names.iter().map(|name| define(name)).collect();
        let expected = names.into_iter().map(|name| (name, SymbolKind::Kernel, Linkage::Strong));
        prop_assert_eq!(symbols(&text), expected.collect::<Vec<_>>());
    }

    #[test]
    fn any_bytes_after_any_magic_give_a_result_or_name_the_input(
        magic in prop::sample::select(vec![
            &b".version"[..], b"\xff\xfe.\0", b"\xed\x43\x4e\x7f\x01", b"\x7fELF\x02\x01\x01",
            b"\x50\xed\x55\xba\x01\0\x10\0", b"!<arch>\n", b"\x64\x86",
        ]),
        rest in prop::collection::vec(prop_oneof![Just(0u8), any::<u8>()], 0..200),
    ) {
        let bytes = [magic, &rest].concat();
        match inspect("input", &bytes, &Limits::default()) {
            Ok(inspection) => prop_assert!(inspection.kernels().is_empty()),
            Err(error) => prop_assert_eq!(error.input(), Some("input")),
        }
    }
}
