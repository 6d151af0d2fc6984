//! The summary that `cargo xtask gpu-test` ends with.
#![cfg(unix)]

#[test]
fn a_skipped_test_has_not_passed() {
    let log = "echo 'test a::b ... SKIPPED a::b: no MIG'; echo 'SKIPPED a::b: again' >&2
        echo 'SKIPPED c: a part'; echo '---- c stdout ----'
        echo 'test result: FAILED. 4 passed; 1 failed; 0 ignored'; exit 101";
    let mut tally = std::process::Command::new(env!("CARGO_BIN_EXE_tally"));
    let output = tally.args(["sh", "-c", log]).output().unwrap();
    let summary = "3 passed, 1 failed, 1 skipped in whole or in part\n  skipped: a::b\n";
    assert!(output.stdout.ends_with(summary.as_bytes()) && !output.status.success(), "{output:?}");
}
