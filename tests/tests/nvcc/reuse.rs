//! An edit costs the kernels that it changes, and `why` tells which those were.

use std::fs;

use serde_json::Value;
use tests::Likeness;

use crate::project::{Project, need, succeed, text};

const SOURCE: &str = r#"#include <cstdio>
#include "helpers.cuh"
namespace { __global__ void hidden(int *p) { *p = twice(*p); } }
template <int N> __global__ void scaled(int *p) { *p *= N; }
__global__ void loud(int *p) { printf("%d\n", twice(*p)); }
__global__ void plain(int *p) {
    *p += 5;
}
void launch(int *p) {
    hidden<<<1, 1>>>(p);
    scaled<2><<<1, 1>>>(p);
    scaled<3><<<1, 1>>>(p);
}
"#;

const HELPERS: &str = "#pragma once\n__device__ inline int twice(int x) { return x * 2; }\n";

fn project() -> Option<Project> {
    let project = Project::new("13.0")?;
    project.write("k.cu", SOURCE);
    project.write("helpers.cuh", HELPERS);
    Some(project)
}

fn edit(project: &Project, file: &str, old: &str, new: &str) {
    let before = text(&project.read(file));
    assert!(before.contains(old), "{old}");
    project.write(file, before.replacen(old, new, 1));
}

/// Builds with the warm cache, checks that against a clean build, and gives the file's report.
#[track_caller]
fn build(project: &Project, line: &str) -> Value {
    let warm = succeed(&mut project.ours(&format!("{line} -o ../warm")));
    let report = succeed(project.command(tests::executable()).args(["why", "--json"])).stdout;
    let clean = succeed(project.clean(&mut project.ours(&format!("{line} -o ../clean"))));
    assert!(project.read("../warm") == project.read("../clean"), "{line}");
    assert_eq!(text(&warm.stderr), text(&clean.stderr));
    let report: Value = serde_json::from_slice(&report).unwrap();
    let started = |file: &&Value| (file["started"].as_f64().unwrap() * 1e3) as u64;
    report["files"].as_array().unwrap().iter().max_by_key(started).unwrap().clone()
}

/// How many kernels were compiled, and how many reused.
fn counts(report: &Value) -> [u64; 2] {
    ["compiled", "reused"].map(|name| report[name].as_u64().unwrap())
}

fn ran(report: &Value, tool: &str) -> bool {
    let steps = report["steps"].as_array().unwrap();
    steps.iter().any(|step| step["tool"] == tool)
}

/// Flash attention picks its kernels so. The front end lists such lambdas as device code.
#[test]
fn an_edit_to_the_lambdas_that_launch_kernels_compiles_none() {
    let project = need!(project());
    let launcher = "template <int N> void pick(int *p, int n) {
        [&] { [&] { auto kernel = &scaled<N>; if (n > 48) kernel<<<1, n>>>(p); plain<<<1, 1>>>(p); }(); }();
    }
    template void pick<2>(int *, int);";
    project.write("k.cu", format!("{SOURCE}{launcher}"));
    let line = "-c k.cu -arch=sm_90 -std=c++17 --expt-relaxed-constexpr";
    assert_eq!(counts(&build(&project, line)), [5, 0]);
    edit(&project, "k.cu", "n > 48", "n >= 48");
    assert_eq!(counts(&build(&project, line)), [0, 5]);
    edit(&project, "k.cu", "+= 5", "+= 6");
    assert_eq!(counts(&build(&project, line)), [1, 4]);
}

#[test]
fn only_the_kernels_that_an_edit_reaches_are_compiled() {
    let project = need!(project());
    let line = "-c k.cu -arch=sm_90";
    assert_eq!(counts(&build(&project, line)), [5, 0]);

    edit(&project, "k.cu", "+= 5", "+= 6");
    let report = build(&project, line);
    assert_eq!((counts(&report), ran(&report, "host")), ([1, 4], false), "{report}");
    assert_eq!(
        report["causes"],
        serde_json::json!(["changed: k.cu", "1 kernel: plain(int*) changed"])
    );

    edit(&project, "helpers.cuh", "x * 2", "x * 4");
    let report = build(&project, line);
    assert_eq!(
        (counts(&report), &report["causes"][1]),
        ([2, 3], &"2 kernels: twice(int) changed".into())
    );

    edit(&project, "k.cu", "scaled<3><<<1, 1>>>", "scaled<4><<<1, 1>>>");
    assert_eq!(counts(&build(&project, line)), [1, 4]);

    // The first symbol that a file exports is in the name of its anonymous namespace.
    edit(&project, "k.cu", "namespace {", "int host_only() { return 1; }\nnamespace {");
    assert_eq!(counts(&build(&project, line)), [0, 5]);

    edit(&project, "helpers.cuh", "once\n", "once\n// A comment.\n");
    let report = build(&project, line);
    assert_eq!((counts(&report), &report["causes"]), ([0, 5], &Value::Array(Vec::new())));

    project.write("other/renamed.cu", text(&project.read("k.cu")).replace("+= 6", "+= 7"));
    assert_eq!(counts(&build(&project, "-c other/renamed.cu -I. -arch=sm_90")), [1, 4]);
    assert_eq!(counts(&build(&project, "-c k.cu -arch=sm_90 -use_fast_math")), [5, 0]);
}

#[test]
fn lines_count_where_the_result_or_a_warning_has_them() {
    let project = need!(project());
    let line = "-cubin k.cu -arch=sm_90 -lineinfo";
    build(&project, line);
    edit(&project, "k.cu", "+= 5", "+= 6");
    assert_eq!(counts(&build(&project, line)), [1, 4]);
    edit(&project, "k.cu", "__global__ void loud", "\n__global__ void loud");
    assert_eq!(counts(&build(&project, line)), [2, 3]);
    // `ptxas` notes when each source was written.
    succeed(project.command("touch").args(["-d", "2020-01-01", "helpers.cuh"]));
    assert_eq!(counts(&build(&project, line)), [0, 5]);

    for (flags, statement) in [
        ("-G", ""),
        ("-g", ""),
        ("-dlto", ""),
        ("", "int unused;"),
        ("", "*p += __LINE__;"),
        ("", "*p += __builtin_LINE();"),
    ] {
        let line = format!("-c k.cu -arch=sm_90 {flags}");
        project.write("k.cu", SOURCE.replace("*p += 5;", statement));
        succeed(&mut project.ours(&line));
        edit(&project, "k.cu", "namespace", "// A comment.\nnamespace");
        assert_ne!(
            build(&project, &line)["causes"],
            Value::Array(Vec::new()),
            "{flags} {statement}"
        );
    }
}

#[test]
fn the_hosts_warnings_are_reused_until_what_they_quote_changes_or_moves() {
    let project = need!(project());
    let line = "-c k.cu -Xcompiler -Wunused-parameter";
    project
        .write("k.cu", format!("void noisy(int idle) {{}} // One.\n{}{SOURCE}", "\n".repeat(40)));
    assert!(text(&succeed(&mut project.ours(line)).stderr).contains("// One."));
    for (old, new, runs) in [
        ("*p += 5;", "\n*p += 6;", false),
        ("One", "Two", true),
        ("void noisy", "\nvoid noisy", true),
    ] {
        edit(&project, "k.cu", old, new);
        assert_eq!(ran(&build(&project, line), "host"), runs, "{new}");
    }
}

#[test]
fn a_lambdas_line_counts_where_clang_spells_it() {
    let project = need!(project());
    let line = format!("-c k.cu -ccbin {}", tests::program("clang-19").display());
    let source = "template <class T> const char *name(T) { return __PRETTY_FUNCTION__; }\n\
        const char *g() { return name([] {}); }\n";
    for comment in ["", "// A comment.\n"] {
        project.write("k.cu", format!("{comment}{source}"));
        build(&project, &line);
    }
}

/// The call is told by the line of the declaration, which is in no function.
#[test]
fn a_default_argument_that_moves_has_its_new_line() {
    let project = need!(project());
    let head = "__device__ int now() { return clock(); }\n";
    let tail = "__device__ int f(int x) { return x; }\n__global__ void k(int *p) { *p = f(); }\n";
    for middle in ["__device__ int f(int = now());\n\n", "\n__device__ int f(int = now());\n"] {
        project.write("k.cu", format!("{head}{middle}{tail}"));
        build(&project, "-ptx k.cu -lineinfo");
    }
}

#[test]
fn what_is_not_accounted_for_makes_the_key_cover_the_file_and_why_says_so() {
    let project = need!(project());
    edit(&project, "helpers.cuh", "inline", "__inline_hint__");
    build(&project, "-ptx k.cu");
    edit(&project, "k.cu", "+= 5", "+= 6");
    assert_eq!(counts(&build(&project, "-ptx k.cu")), [5, 0]);
    let told = text(&succeed(project.command(tests::executable()).arg("why")).stdout);
    for part in [
        "Kernels: 5 compiled, 0 reused.",
        "changed: k.cu",
        "because it has the attribute nv_inline_hint",
        "MiB  loud(int*)",
    ] {
        assert!(told.contains(part), "{told}");
    }
}

#[test]
fn an_error_after_an_edit_is_nvccs() {
    let project = need!(project());
    succeed(&mut project.ours("-cubin k.cu"));
    for fault in ["*p += absent;", "asm(\"no such instruction;\");"] {
        project.write("k.cu", SOURCE.replace("*p += 5;", fault));
        let [ours, theirs] =
            [project.ours("-cubin k.cu"), project.plain("-cubin k.cu")].map(|mut command| {
                let output = command.output().unwrap();
                let told = text(&output.stderr);
                (
                    output.status.code(),
                    told.split_once(".ptx, ").map_or(&*told, |(_, rest)| rest).to_owned(),
                )
            });
        assert!(ours.0 != Some(0) && ours == theirs, "{ours:?} {theirs:?}");
    }
}

#[test]
fn a_large_file_is_assembled_in_pieces_of_which_an_edit_costs_one() {
    let source = fs::read_to_string(tests::input("nvcc/pieces.cu")).unwrap();
    for (release, arch) in [("12.9", "sm_120"), ("13.0", "sm_90")] {
        let Some(project) = Project::new(release) else { continue };
        let line = format!("-fatbin k.cu -arch={arch}");
        project.write("k.cu", &source);
        succeed(&mut project.ours(&line));
        edit(&project, "k.cu", "*out = 1;", "*out = 2;");
        let trace = project.trace(&mut project.ours(&format!("{line} -o ours")));
        let of_ptxas = |what: &str| {
            trace.lines().filter(|line| line.contains("tool=ptxas") && line.contains(what)).count()
        };
        // One miss is that of the whole file.
        assert!(
            of_ptxas("in pieces") == 1 && of_ptxas(" miss ") == 2 && of_ptxas(" hit ") > 0,
            "{trace}"
        );
        succeed(project.clean(&mut project.ours(&format!("{line} -o clean"))));
        succeed(&mut project.plain(&format!("{line} -o theirs")));
        assert!(project.read("ours") == project.read("clean"));
        let likeness = Likeness::of_objects(&project.read("ours"), &project.read("theirs"));
        assert!(
            likeness.kernels > 6
                && likeness.identical == likeness.kernels
                && likeness.unlike.is_empty(),
            "{likeness}"
        );
    }
}

#[test]
fn pieces_never_add_code_for_warps_that_diverge() {
    let project = need!(Project::new("13.0"));
    project.write("k.cu", fs::read(tests::input("by-kernel/shuffles.cu")).unwrap());
    for (arch, route) in [("sm_80", "warps that diverge"), ("sm_90", "in pieces")] {
        let line = format!("-fatbin k.cu -arch={arch}");
        let trace = project.trace(&mut project.ours(&format!("{line} -o ours")));
        succeed(&mut project.plain(&format!("{line} -o theirs")));
        let likeness = Likeness::of_objects(&project.read("ours"), &project.read("theirs"));
        assert!(likeness.identical == 28 && trace.contains(route), "{likeness}: {trace}");
    }
}

#[test]
fn the_attributes_in_a_later_gccs_library_cost_no_other_kernel() {
    let project = need!(Project::new("13.0"));
    let of_library = "inline void check(int n) { __attribute__((__assume__(n > 0))); }
        __attribute__((__noclone__)) void stop();
        enum __attribute__((__flag_enum__)) Mode { in = 1 };";
    let compiled = |value: u32| {
        let kernels = format!(
            "__global__ void a(int* p) {{ *p = {value}; }}\n__global__ void b(int* p) {{ *p = 9; }}"
        );
        project.write("k.cu", format!("{of_library}\n{kernels}"));
        project.trace(&mut project.ours("-w -ptx k.cu"))
    };
    let [_, edited] = [1, 2].map(compiled);
    assert!(edited.contains("compiled=1 reused=1"), "{edited}");
}
