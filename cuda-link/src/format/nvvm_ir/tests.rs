use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;
use crate::ErrorKind;

fn input(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../tests/inputs/nvvm/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn summary(outline: &Outline) -> Vec<(&str, Kind, Binding, bool)> {
    outline
        .globals()
        .iter()
        .map(|global| (&*global.name, global.kind, global.binding, global.is_pinned))
        .collect()
}

#[test]
fn every_kind_of_global_is_told_apart() {
    let outline = Outline::read(&input("symbols.ll")).unwrap();
    assert_eq!(
        summary(&outline),
        [
            ("counter", Kind::Variable(1), Binding::Strong, false),
            ("elsewhere", Kind::Variable(1), Binding::Undefined, false),
            ("dynamic", Kind::Variable(3), Binding::Neither, false),
            ("note", Kind::Variable(0), Binding::Local, false),
            ("llvm.used", Kind::Variable(0), Binding::Neither, false),
            ("__nv_sin", Kind::Function, Binding::Undefined, false),
            ("pinned", Kind::Kernel, Binding::Local, true),
            ("inline_kernel", Kind::Kernel, Binding::Weak, false),
            ("quoted_kernel", Kind::Kernel, Binding::Strong, false),
            ("pair", Kind::Function, Binding::Strong, false),
            ("turned_off", Kind::Function, Binding::Strong, false),
        ]
    );
    assert_eq!([&*outline.layout, &*outline.triple], [DATA_LAYOUT, TRIPLE]);
    assert!(!outline.has_opaque_pointers && !outline.has_bare_used_list);
}

#[test]
fn newer_ways_to_mark_a_kernel_are_seen() {
    let outline = Outline::read(&input("marked.ll")).unwrap();
    let kinds: Vec<_> = outline.globals().iter().map(|global| global.kind).collect();
    assert_eq!(kinds, [Kind::Kernel, Kind::Kernel, Kind::Function]);
    assert!(outline.has_opaque_pointers);
}

#[test]
fn bitcode_reads_as_its_text_does_in_a_wrapper_too() {
    for name in ["symbols", "marked", "debug"] {
        let bitcode = input(&format!("{name}.bc"));
        let producer = Outline::read(&bitcode).unwrap().producer;
        assert!(producer.starts_with("LLVM"), "{producer}");
        let expected = Outline::read(&input(&format!("{name}.ll")));
        let expected = expected.map(|outline| Outline { producer, ..outline });
        assert_eq!(Outline::read(&bitcode), expected);
        let header = [0x0b17_c0de, 0, 20, bitcode.len() as u32, 0].map(u32::to_le_bytes).concat();
        assert_eq!(Outline::read(&[header, bitcode].concat()), expected);
    }
}

#[test]
fn cut_bitcode_is_refused_wherever_it_ends() {
    let bitcode = input("symbols.bc");
    for length in 4..bitcode.len() {
        let error = Outline::read(&bitcode[..length]).expect_err(&length.to_string());
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn damage_never_yields_more_than_the_input_holds(
        name in "(symbols|marked|debug)\\.(bc|ll)",
        changes in prop::collection::vec(any::<(Index, u8)>(), 1..6),
    ) {
        let mut bytes = input(&name);
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        match Outline::read(&bytes) {
            Ok(outline) => prop_assert!(outline.globals().len() < bytes.len()),
            Err(error) => prop_assert!(error.kind() == ErrorKind::InvalidInput && !is_text(&bytes)),
        }
    }

    #[test]
    fn blanks_and_comments_change_nothing(filler in "( |\t|\n|; ?(define @x|[{\"}])*\n){1,3}") {
        let text = String::from_utf8(input("marked.ll")).unwrap();
        let (_, code) = text.split_once('\n').unwrap();
        let spread = code.replace(' ', &filler);
        prop_assert_eq!(Outline::read(spread.as_bytes()), Outline::read(code.as_bytes()));
    }
}
