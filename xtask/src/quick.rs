//! `cargo xtask quick`: lint, and the shorter tests on one release.

use anyhow::{Result, ensure};

use crate::fetch::{self, Platform};
use crate::steps::{self, timed};
use crate::{candle, check, shell, test};

const RELEASE: &str = "13.0";

/// Its NVRTC compiles many tests' inputs, whichever release links them.
const RELEASE_FOR_INPUTS: &str = "12.0";

/// How the names of the exhaustive tests and the soak tests start.
const SLOW_TESTS: &[&str] = &[
    "a_cross_build_has_the_types",
    "a_hundred_signals",
    "a_thousand_forks",
    "a_thousand_requests",
    "after_random_changes",
    "all_of_candle_compiles",
    "candles_kernels_are_nvccs",
    "candles_kernels_are_those",
    "cmake_finds_the_compiler",
    "crates_on_cc_cudaforge",
    "each_group_alone_has",
    "each_header_alone_defines",
    "each_kernel_has_the_code_banks",
    "each_kind_of_output_is",
    "each_option_of_compile_changes",
    "each_option_of_link_changes",
    "each_option_still_takes_effect",
    "every_macro_has_nvccs",
    "every_maths_function",
    "every_type_limit_and_trait",
    "faults_and_device_launches",
    "kernels_that_share_state",
    "newer_linked_cut_and_duplicate",
    "soak_in_",
    "the_kernels_and_variables_are_those",
    "the_other_options_have",
    "tiny_modules_share_runs",
];

pub(crate) fn run() -> Result<()> {
    ensure!(!cfg!(windows), "on Windows, run `cargo xtask test`, which has only short tests there");
    timed("lint", check::lint)?;
    steps::fetch_while_building(fetch_inputs, test::build)?;
    let mut tests = test::command();
    tests.env("CUDA_LINK_TEST_RELEASE", RELEASE).env_remove("CUDA_LINK_TEST_STRICT");
    tests.arg("--").args(SLOW_TESTS.iter().flat_map(|name| ["--skip", name]));
    let tested = timed("tests", || shell::run(&mut tests)).and(test::test_xtask());
    eprintln!("SKIPPED for their length: {}*", SLOW_TESTS.join("*, "));
    eprintln!("This run tested only CUDA {RELEASE}. `cargo xtask test` runs everything.");
    tested
}

fn fetch_inputs() -> Result<()> {
    fetch::releases(&[RELEASE, RELEASE_FOR_INPUTS].map(String::from), Platform::HOST)?;
    candle::compiled(candle::SMALL).map(drop)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    fn sources(path: &Path) -> String {
        match fs::read_dir(path) {
            Ok(entries) => entries.map(|entry| sources(&entry.unwrap().path())).collect(),
            Err(_) => fs::read_to_string(path).unwrap_or_default(),
        }
    }

    #[test]
    fn each_slow_test_exists() {
        let text =
            ["tests/tests", "examples"].map(|name| sources(&shell::root().join(name))).concat();
        for name in SLOW_TESTS {
            assert!(text.contains(&format!("fn {name}")), "no test's name starts with {name}");
        }
    }
}
