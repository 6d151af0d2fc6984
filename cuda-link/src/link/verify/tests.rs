//! The checks on their own, with logs as nvJitLink writes them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::explain::log_failure;
use super::*;
use crate::format::parse;
use crate::{Arch, Error, ErrorKind, Input, Limits, Result};

const CALLER: &str =
    ".extern .func _Z5twicei(); .extern .func idle(); .visible .entry k() { call _Z5twicei; }";

fn module(body: &str) -> String {
    format!(".version 8.0\n.target sm_75\n{body}\n")
}

/// The inputs are called `0`, `1` and so on.
fn selection_of(bodies: &[&str]) -> Result<Selection> {
    let read = |(n, body): (u8, _)| {
        parse(&Input::new(n.to_string(), module(body)), &Limits::default()).unwrap()
    };
    Selection::new(&Vec::from_iter((0..).zip(bodies.iter().copied()).map(read)), Arch::SM_90)
}

fn explained(body: &str, log: &str) -> Error {
    explain(
        &selection_of(&[body]).unwrap(),
        Error::new(ErrorKind::Rejected, "failed").with_log(log),
    )
}

fn verify(selection: &Selection, output: &[u8], kernel_used: &[&str]) -> Result<()> {
    let kernel_used = kernel_used.iter().map(|&pattern| pattern.into()).collect();
    let options = crate::options::Options { kernel_used, ..Default::default() };
    result::verify(Request::new(Arch::SM_90, &[], &options), selection, output)
}

#[test]
fn a_lost_kernel_is_bad_output_unless_trimmed() {
    let selection = selection_of(&[".visible .entry kept() {}", ".entry _Z4lostv() {}"]).unwrap();
    let output = module(".visible .entry kept() {}");
    let error = verify(&selection, output.as_bytes(), &[]).unwrap_err();
    assert_eq!((error.kind(), error.input()), (ErrorKind::BadOutput, Some("1")));
    assert!(error.message().ends_with("`lost()` (_Z4lostv)"), "{error}");
    verify(&selection, output.as_bytes(), &["no such kernel"]).unwrap();
    verify(&selection, output.as_bytes(), &["*"]).unwrap_err();
    for output in [&b""[..], b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\xbe\0"] {
        assert_eq!(
            verify(&selection, output, &["no such kernel"]).unwrap_err().kind(),
            ErrorKind::BadOutput
        );
    }
}

#[test]
fn undefined_symbols_are_named_whether_the_log_has_them_or_not() {
    for log in [
        "ERROR 9: finish",
        "error   : Undefined reference to '_Z5twicei' in '0'\nERROR 9: finish",
        "@E@error   : Undefined reference to '_Z5twicei' in 'ltoPtx'",
        "ptxas fatal   : Unresolved extern function '_Z5twicei'",
    ] {
        let error = explained(CALLER, log);
        assert_eq!((error.kind(), error.input()), (ErrorKind::UndefinedSymbol, Some("0")));
        assert!(error.message().ends_with("defines `twice(int)` (_Z5twicei)"), "{error}");
        assert_eq!(error.log(), log);
    }
}

#[test]
fn other_failures_are_not_blamed_on_symbols() {
    let prints = ".extern .func vprintf(); .entry k() { call vprintf; }";
    for (body, log) in [
        (CALLER, "ptxas application ptx input, line 4; error   : Unknown symbol 'x'"),
        (CALLER, "error   : Entry function 'k' uses too much shared data\nERROR 9: finish"),
        (prints, "ERROR 9: finish"),
    ] {
        assert_eq!(explained(body, log).kind(), ErrorKind::Rejected, "{log}");
    }
}

#[test]
fn an_error_in_the_log_of_a_success_is_a_failure() {
    let log = "@E@error   : Multiple definition of 'v' in 'it's.ptx', first defined in 'a.ptx'";
    let error = log_failure(log).unwrap();
    assert_eq!(error.kind(), ErrorKind::DuplicateSymbol);
    assert_eq!(error.message(), "`v` is defined in both a.ptx and it's.ptx");
    let harmless = "ptxas info    : Function properties for error\nwarning : error : x";
    assert_eq!(log_failure(harmless), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn only_two_strong_definitions_clash(
        linkages in prop::collection::vec(r"\.visible|\.weak|\.common|\.extern|", 1..6),
    ) {
        let bodies: Vec<_> = linkages.iter().map(|linkage| format!("{linkage} .global .u32 v;")).collect();
        let strong: Vec<_> = (0..).zip(&linkages).filter(|(_, linkage)| *linkage == ".visible").collect();
        let expected = match strong[..] {
            [(a, _), (b, _), ..] => Some(format!("`v` is defined in both {a} and {b}")),
            _ => None,
        };
        let found = selection_of(&bodies.iter().map(String::as_str).collect::<Vec<_>>()).err();
        prop_assert_eq!(found.map(|error| error.message().to_owned()), expected);
    }

    #[test]
    fn any_log_is_kept(
        log in "(error   : |Undefined reference to '|Multiple definition of '|, first defined|\
                Linking globals named '|': symbol multiply defined| in '|'|_Z1fv|é|\n){0,10}",
    ) {
        let error = explained(CALLER, &log);
        prop_assert_eq!(error.log(), &log);
        prop_assert!(log_failure(&log).is_none_or(|error| error.log() == log));
    }
}
