//! PTX and IR as editors and shells save it.

use cuda_link::nvvm::Compiler;
use cuda_link::{Arch, ErrorKind, Input};

use crate::samples::*;

fn variants(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let powershell = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("byte-order mark", format!("\u{feff}{text}").into()),
        ("UTF-16", powershell.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("big-endian UTF-16", powershell.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("Latin-1", text.chars().map(|letter| letter as u8).collect()),
        ("no-break spaces", text.replace("    ", "\u{a0}\u{a0}\u{a0}\u{a0}").into()),
        ("trailing NUL", format!("{text}\0").into()),
        ("no last newline", text.trim_end().into()),
    ]
}

#[test]
fn every_variant_links_to_the_same_bytes() {
    let clean = String::from_utf8(stock("kernel.ptx").bytes().into()).unwrap();
    let accented = clean.replace("Stores", "Stöckè");
    for release in ["12.0", "12.9", "13.5"].into_iter().filter_map(tests::release) {
        // Line information puts the text itself into the result, so a comment then counts.
        for (line_info, reference) in [(false, &clean), (true, &accented)] {
            let link = |bytes: &[u8]| {
                let inputs = [stock("twice.ptx"), Input::new("kernel.ptx", bytes)];
                linker(&release).line_info(line_info).inputs(inputs).link().unwrap().into_bytes()
            };
            let expected = link(reference.as_bytes());
            for (how, bytes) in variants(&accented) {
                assert!(link(&bytes) == expected, "{how} on {}", release.name);
            }
        }
    }
}

#[test]
fn every_variant_of_ir_compiles_to_the_same_bytes() {
    let clean = String::from_utf8(stock("unpinned-kernel.ll").bytes().into()).unwrap();
    let accented = clean.replace("vanishes", "s'évanouit").replace("\n  ", "\n    ");
    for release in ["12.0", "13.5"].into_iter().filter_map(tests::release) {
        let compile = |bytes: &[u8]| {
            let compiler = Compiler::new(Arch::SM_90).toolchain(&release.toolchain());
            compiler.input(Input::new("grow.ll", bytes)).compile().unwrap().into_bytes()
        };
        let expected = compile(clean.as_bytes());
        for (how, bytes) in variants(&accented) {
            assert!(compile(&bytes) == expected, "{how} on {}", release.name);
        }
    }
}

#[test]
fn an_error_keeps_its_line_in_every_variant() {
    let Some(release) = tests::release("13.0") else { return };
    let broken = std::str::from_utf8(stock("kernel.ptx").bytes()).unwrap().replace("mov.", "move.");
    for (how, bytes) in variants(&broken) {
        let error = link(&release, &[&Input::new("broken.ptx", bytes)]).unwrap_err();
        assert!(error.log().contains("line 12;"), "{how}: {error}");
    }
}

#[test]
fn text_after_a_nul_is_an_error() {
    let Some(release) = tests::release("13.0") else { return };
    let joined = [stock("twice.ptx").bytes(), b"\0", stock("kernel.ptx").bytes()].concat();
    let result = link(&release, &[&Input::new("joined.ptx", joined)]);
    assert_eq!(fails(result, ErrorKind::InvalidInput, "joined.ptx", &["NUL"]).line(), Some(14));
}
