//! The effects of the options that are no matter of comparing each route's code.

use std::collections::HashSet;

use super::stage::Stage;

/// Checks that `option` is what makes the command fail, with `word` in its error.
#[track_caller]
fn fails_by(stage: &Stage, words: &str, option: &str, word: &str) {
    stage.run(words).output.unwrap();
    let error = stage.run(&format!("{words} {option}")).output.unwrap_err();
    assert!(error.contains(word), "{words} {option}: {error}");
}

/// Checks that `option` is what makes the command succeed.
#[track_caller]
fn succeeds_by(stage: &Stage, words: &str, option: &str, word: &str) {
    assert!(stage.run(words).output.unwrap_err().contains(word), "{words}");
    stage.run(&format!("{words} {option}")).output.unwrap();
}

/// Checks that `option`, which CUDA 13.0 lacks, changes the code of 13.5.
#[track_caller]
fn changes_the_newest(words: &str, option: &str) {
    let Some(stage) = Stage::new("13.5") else { return };
    let [without, with] = ["", option].map(|option| stage.run(&format!("{words} {option}")));
    assert!(without.output.unwrap() != with.output.unwrap(), "{words} {option}");
}

fn printed(stage: &Stage, words: &str) -> String {
    let done = stage.command(words).output().unwrap();
    assert!(done.status.success(), "{done:?}");
    String::from_utf8([done.stdout, done.stderr].concat()).unwrap()
}

pub(super) fn emit(stage: &Stage, verb: &str) {
    let own = if verb == "link" { ["relocatable", "fatbin"].as_slice() } else { &["optixir"] };
    let kinds = [&["cubin", "ptx", "ltoir"], own].concat();
    let emit = |kind| stage.run(&format!("{verb} kernels.cu --emit {kind}")).output.unwrap();
    assert_eq!(HashSet::<_>::from_iter(kinds.iter().map(emit)).len(), kinds.len());
}

pub(super) fn backend(_: &Stage, _: &str) {
    let Some(stage) = Stage::new("13.0").and_then(Stage::with_driver) else { return };
    for backend in ["driver", "nvjitlink"] {
        let run = stage.run(&format!("link kernel.ptx twice.ptx --backend {backend}"));
        assert_eq!(run.report["backend"], backend);
    }
}

pub(super) fn library(stage: &Stage, _: &str) {
    succeeds_by(stage, "link kernel.ptx", "--library tally.bc", "twice");
}

pub(super) fn option_if_supported(stage: &Stage, _: &str) {
    for (source, known) in [("kernels.cu", "-ftz=true"), ("kernels.ll", "-ftz=1")] {
        let offer = |option| stage.run(&format!("compile {source} --option-if-supported={option}"));
        let (taken, left_out) = (offer(known), offer("-rubbish"));
        assert_eq!(left_out.report["left_out"][0], "-rubbish");
        assert!(taken.output.unwrap() != left_out.output.unwrap(), "{source}");
    }
}

pub(super) fn no_verify(stage: &Stage, verb: &str) {
    succeeds_by(stage, &format!("{verb} align.ll"), "--no-verify", "verifier");
    fails_by(stage, &format!("{verb} kernels.cu"), "--no-verify", "verify");
}

pub(super) fn no_numba_debug(stage: &Stage, _: &str) {
    changes_the_newest("compile debug.ll --debug", "--no-numba-debug");
    fails_by(stage, "compile kernels.cu --debug", "--no-numba-debug", "no-numba-debug");
    fails_by(stage, "compile debug.ll", "--no-numba-debug", "no-numba-debug");
}

pub(super) fn ptx_version(stage: &Stage, _: &str) {
    changes_the_newest("compile kernels.ll --arch sm_100", "--ptx-version 9.0");
    fails_by(stage, "compile kernels.ll", "--ptx-version 8.0", "ptx_version");
    fails_by(stage, "compile kernels.cu", "--ptx-version 8.0", "ptx-version");
}

pub(super) fn nvvm_latest(stage: &Stage, verb: &str) {
    changes_the_newest(&format!("{verb} kernels.ll --emit ptx"), "--nvvm-latest");
    for source in ["kernels.ll", "kernels.cu"] {
        fails_by(stage, &format!("{verb} {source}"), "--nvvm-latest", "latest");
    }
}

/// Whether two runs of `ptxas` meet. The first waits for the second, for so many hundredths of a second.
fn runs_meet(stage: &Stage, options: &str, patience: u32) -> bool {
    let log = stage.scratch.write("runs", "");
    let script = format!(
        "case \"$*\" in *-arch*) ;; *) exec {ptxas:?} \"$@\" ;; esac
        echo start >> {log:?}
        for _ in $(seq {patience}); do [ $(grep -c start {log:?}) = 1 ] || break; sleep 0.01; done
        echo end >> {log:?}
        exec {ptxas:?} \"$@\"",
        ptxas = stage.release.ptxas()
    );
    let mut command =
        stage.command(&format!("link kernel.ptx twice.ptx --split --no-cache {options}"));
    let done = command.env("CUDA_DYN_PTXAS", stage.scratch.script("ptxas", &script)).output();
    assert!(done.as_ref().unwrap().status.success(), "{done:?}");
    std::fs::read_to_string(log).unwrap().starts_with("start\nstart")
}

pub(super) fn jobs(stage: &Stage, _: &str) {
    assert!(!runs_meet(stage, "--jobs 1", 20));
    if std::thread::available_parallelism().is_ok_and(|cores| cores.get() == 1) {
        return tests::skip("two jobs at once need two cores");
    }
    assert!(runs_meet(stage, "--jobs 2", 6000));
}

pub(super) fn max_memory(stage: &Stage, verb: &str) {
    match verb {
        "link" => assert!(!runs_meet(stage, "--jobs 2 --max-memory 1", 20)),
        // A compile is one job, which starts whatever it is expected to take.
        _ => drop(stage.run("compile kernels.cu --max-memory 1").output.unwrap()),
    }
}

pub(super) fn driver_cache(stage: &Stage, _: &str) {
    for is_on in [false, true] {
        let run =
            stage.run(&format!("link kernel.ptx twice.ptx --no-cache --driver-cache={is_on}"));
        assert_eq!(run.flags().contains(&"-no-cache"), !is_on);
    }
}

pub(super) fn no_cache(stage: &Stage, verb: &str) {
    let is_cached =
        |option| printed(stage, &format!("{verb} kernels.cu -DUNSEEN {option}")).contains("cache");
    assert_eq!(["--no-cache", "", "", "--no-cache"].map(is_cached), [false, false, true, false]);
}

pub(super) fn timeout(stage: &Stage, verb: &str) {
    let run = stage.run(&format!("{verb} kernels.cu --no-cache --timeout 0.000000001"));
    assert_eq!(run.report["error"]["kind"], "timed_out");
}

pub(super) fn max_input_size(stage: &Stage, verb: &str) {
    fails_by(stage, &format!("{verb} kernels.ll"), "--max-input-size 99", "limit of 99");
}

pub(super) fn max_input_count(stage: &Stage, verb: &str) {
    fails_by(stage, &format!("{verb} kernels.ll twice.ll"), "--max-input-count 1", "limit of 1");
}

/// `compile` takes no container, so that no input of its can pass these two limits.
fn limits_containers(stage: &Stage, verb: &str, option: &str) {
    match verb {
        "link" => fails_by(stage, "link packed.fatbin", option, "limit of 0"),
        _ => assert!(stage.run("compile packed.fatbin").output.unwrap_err().contains("fatbin")),
    }
}

pub(super) fn max_decompressed_size(stage: &Stage, verb: &str) {
    limits_containers(stage, verb, "--max-decompressed-size 0");
}

pub(super) fn max_nesting(stage: &Stage, verb: &str) {
    limits_containers(stage, verb, "--max-nesting 0");
}

pub(super) fn max_include_depth(stage: &Stage, verb: &str) {
    let words = format!("{verb} kernels.cu -I include");
    fails_by(stage, &words, "--max-include-depth 1", "limit of 1");
}

pub(super) fn output(stage: &Stage, verb: &str) {
    let mut command = stage.command(&format!("{verb} kernels.ll"));
    assert!(command.args(["--output", verb]).output().unwrap().status.success());
    assert!(std::fs::metadata(stage.scratch.path(verb)).unwrap().len() > 0);
}

pub(super) fn verbose(stage: &Stage, _: &str) {
    for input in ["whole.ptx", "large.ptx", "kernel.ptx twice.ptx", "large.ltoir"] {
        let tells =
            |option| printed(stage, &format!("link {input} {option}")).contains("registers");
        assert_eq!(["", "--verbose"].map(tells), [false, true], "{input}");
    }
}

pub(super) fn time(stage: &Stage, _: &str) {
    let tells =
        |option| printed(stage, &format!("link whole.ptx {option}")).contains("compiled in");
    assert_eq!(["", "--time"].map(tells), [false, true]);
}

pub(super) fn json(stage: &Stage, verb: &str) {
    let is_json = |option| printed(stage, &format!("{verb} kernels.ll {option}")).starts_with('{');
    assert_eq!(["", "--json"].map(is_json), [false, true]);
}

pub(super) fn help(stage: &Stage, verb: &str) {
    assert!(printed(stage, &format!("{verb} --help")).contains("Usage:"));
}
