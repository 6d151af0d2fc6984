//! What can change a result without being in the request.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use cuda_link::Cache;
use tests::{Release, answer_ptx, command, release, releases};

use crate::support::{Scratch, json, linker, need, padded, whole_answer};

fn link_in(scratch: &Scratch, release: &Release) -> Command {
    let mut link = command();
    link.current_dir(scratch.path("")).env("CUDA_DYN_ROOT", &release.root);
    link.env("CUDA_LINK_CACHE_DIR", scratch.path("cache")).args(["link", "--arch=90", "-o", "out"]);
    link
}

#[test]
fn an_edit_to_an_options_file_counts_however_the_file_is_named() {
    let (scratch, release) = (Scratch::new(), need!(release("12.9")));
    for (name, option) in [
        ("options", "--options-file=PATH"),
        ("user@host/options", "--options-file=PATH"),
        ("a=b/options", "-optf=PATH"),
        ("options", "--options-file=\"PATH\""),
    ] {
        let option = option.replace("PATH", scratch.path(name).to_str().unwrap());
        let linker = linker(&release).input(whole_answer()).ptxas_option(&option);
        let linker = linker.cache(&Cache::in_memory());
        let [first, second] = ["-O1", "-O0"].map(|text| {
            scratch.write(name, text);
            linker.link().unwrap()
        });
        assert!(first.bytes() != second.bytes(), "{option}");
    }
}

#[test]
fn a_file_that_is_called_like_a_value_changes_nothing() {
    let (scratch, release) = (Scratch::new(), need!(release("12.9")));
    scratch.write("64", "");
    let mut link = link_in(&scratch, &release);
    link.arg(scratch.write("k.ptx", whole_answer().bytes()));
    link.args(["--ptxas-option=--maxrregcount=64", "--json"]);
    let hits = [(); 2].map(|()| link.output().unwrap().stdout);
    let hits = hits.map(|stdout| serde_json::from_slice::<serde_json::Value>(&stdout).unwrap());
    assert_eq!(hits.each_ref().map(|json| &json["cached"]), [false, true]);
}

/// The tools ask for these environment variables, but none shapes a result: they are about threads,
/// terminals, temporary files or the host's assembler.
const HARMLESS: &str = "AS_SECURE_LOG_FILE LIBNVVM_DISABLE_CONCURRENT_API LLVM_IGNORED_ENV_VAR \
    MAKEFLAGS NVRTC_DISABLE_CONCURRENT_NVVM NVRTC_DISABLE_PCH NVRTC_INTERNAL_CONCURRENT_NVVM \
    NVRTC_INTERNAL_GLOBAL_LOCK NVRTC_PCH_HEAP_SIZE OPENSSL_ia32cap bar PWD \
    RUST_MIN_STACK TERM TMPDIR PATH";

#[test]
fn each_variable_that_a_release_reads_is_in_the_key_or_known_to_be_harmless() {
    let scratch = Scratch::new();
    let (spy, log) = (scratch.path("spy.so"), scratch.path("log"));
    tests::build_library("getenv_spy.c", &spy, &[&format!("-DLOG={log:?}")]);
    let sources = [scratch.write("k.cu", "__global__ void k() {}"), tests::input("nvvm/twice.ll")];
    let run = |release: &Release, variable: (&str, &std::ffi::OsStr)| {
        json(link_in(&scratch, release).args(&sources).envs([variable])).0["cached"].clone()
    };
    let asked = |release: &Release| {
        let _ = fs::remove_file(&log);
        assert!(run(release, ("LD_PRELOAD", spy.as_ref())).is_boolean(), "{}", release.name);
        BTreeSet::from_iter(fs::read_to_string(&log).unwrap().lines().map(String::from))
    };
    let (releases, newest) = (releases(), need!(release("13.5")));
    let all = BTreeSet::from_iter(releases.iter().flat_map(asked));
    // A hit runs no tool, so it asks only for our own and for those in the key.
    let ours = asked(&newest);
    let is_known = |name: &&String| {
        ours.contains(*name)
            || name.contains("COLOR")
            || *name == "CUDA_LINK_BUDGET_DIR"
            || HARMLESS.split(' ').any(|harmless| harmless == *name)
    };
    assert_eq!(Vec::from_iter(all.iter().filter(|name| !is_known(name))), [""; 0]);
    for name in ["NV_NVVM_VERSION", "LIBNVVM_NVVM_VERSION", "NVVM_IR_VER_CHK"] {
        assert_ne!(run(&newest, (name, "0".as_ref())), true, "{name}");
    }
}

#[test]
fn a_way_round_a_passing_fault_is_not_stored() {
    let release = need!(release("12.9"));
    for (flag, fault) in [("= --version", "exit 1"), ("!= --version", "kill -9 $PPID")] {
        let scratch = Scratch::new();
        let broken = scratch.write("broken", "");
        let hook = format!("if [ -e {broken:?} ] && [ $1 {flag} ]; then {fault}; fi");
        let link = || {
            let inputs = answer_ptx().map(|input| scratch.save(&padded(&input)));
            let mut link = link_in(&scratch, &release);
            json(tests::hook_ptxas(&mut link, &scratch.path(""), &hook).args(inputs)).0
        };
        assert_ne!(link()["split"], true, "{fault}");
        fs::remove_file(broken).unwrap();
        let mended = link();
        assert_eq!([&mended["cached"], &mended["split"]], [false, true], "{mended}");
        assert_eq!(mended["warnings"], serde_json::json!([]));
    }
}

#[test]
fn a_shortage_of_descriptors_leaves_no_trace_in_the_cache() {
    let (scratch, release) = (Scratch::new(), need!(release("12.9")));
    let inputs = answer_ptx().map(|input| scratch.save(&padded(&input)));
    let link = |files: u32| {
        let (link, mut limited) =
            (link_in(&scratch, &release), tests::clean_command("sh".as_ref()));
        limited.envs(link.get_envs().filter_map(|(name, value)| Some((name, value?))));
        limited.current_dir(scratch.path("")).args(["-c", "ulimit -n $0; exec \"$@\""]);
        limited.arg(files.to_string()).arg(link.get_program()).args(link.get_args());
        let mut report = json(limited.args(&inputs)).0;
        report["cached"].take();
        report
    };
    let plain = link(1024);
    let mut was_short = false;
    for files in 4..16 {
        fs::remove_dir_all(scratch.path("cache")).unwrap();
        was_short |= link(files) != plain;
        assert_eq!(link(1024), plain, "after a link with {files} descriptors");
    }
    assert!(was_short);
}
