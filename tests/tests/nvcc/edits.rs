//! Whatever is edited, a warm build gives the bytes of a clean one.

use std::fs;

use cuda_link::Version;
use tests::mutation::{Round, Subject};

use crate::project::{Project, need, succeed, text};

const PRELUDE: &str = "#include <cassert>\n#include <cstdio>\n\
    #define K(...) __global__ void k(__VA_ARGS__)\n#define J(...) __global__ void j(__VA_ARGS__)\n\
    #define D __device__\n#define N __device__ __noinline__\n\
    #define A(...) __attribute__((__VA_ARGS__))\n\
    __global__ void bystander(int *p) { *p = 7; }\n";

/// Each paragraph of the table as a source, before and after its edits.
fn sources(release: &str) -> Vec<[String; 2]> {
    let release: Version = release.parse().unwrap();
    let table = fs::read_to_string(tests::input("nvcc/edits.txt")).unwrap();
    let source = |cases: &[&str], side: usize| {
        let pick = |part: &str| match part.split_once('»') {
            Some((both, rest)) => format!("{}{rest}", both.split('|').nth(side).unwrap()),
            None => part.into(),
        };
        let case = |(number, case): (usize, &&str)| {
            format!(
                "namespace case_{number} {{ {} }}\n",
                String::from_iter(case.split('«').map(pick))
            )
        };
        format!("{PRELUDE}{}", String::from_iter(cases.iter().enumerate().map(case)))
    };
    let paragraphs = table.split("\n\n").map(|paragraph| {
        let cases = paragraph.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
            match line.split_once(' ').filter(|_| line.starts_with('1')) {
                Some((oldest, case)) => {
                    (oldest.parse::<Version>().unwrap() <= release).then_some(case)
                }
                None => Some(line),
            }
        });
        Vec::from_iter(cases)
    });
    paragraphs
        .filter(|cases| !cases.is_empty())
        .map(|cases| [0, 1].map(|side| source(&cases, side)))
        .collect()
}

/// Makes the edits and takes them back. Gives what the warm builds traced.
fn compare(project: &Project, sources: &[String; 2], flags: &str) -> [String; 2] {
    let line = format!("-ptx k.cu -std=c++20 -extended-lambda -expt-relaxed-constexpr -w {flags}");
    let caches = [(); 2].map(|()| tempfile::TempDir::new_in(project.aside("")).unwrap());
    let build = |source: usize, cache: usize| {
        project.write("k.cu", &sources[source]);
        let mut command = project.ours(&line);
        command.env("CUDA_LINK_CACHE_DIR", caches[cache].path()).env("CUDA_LINK_JOBS", "2");
        (project.trace(&mut command), text(&project.read("k.ptx")))
    };
    let clean = [0, 1].map(|side| build(side, side).1);
    [0, 1].map(|side| {
        let (trace, warm) = build(side, 1 - side);
        let same = warm.lines().zip(clean[side].lines()).take_while(|(a, b)| a == b).count();
        let near = |ptx: &str| {
            Vec::from_iter(ptx.lines().skip(same.saturating_sub(25)).take(30)).join("\n")
        };
        let nvcc = project.nvcc.display();
        assert!(
            warm == clean[side],
            "{nvcc} {flags}:\n{}\n\nshould be\n\n{}",
            near(&warm),
            near(&clean[side])
        );
        trace
    })
}

fn try_the_table(release: &'static str, flags: &str, paragraphs: usize) {
    let project = need!(Project::new(release));
    let sources = sources(release);
    for trace in compare(&project, &sources[0], flags) {
        assert!(
            trace.contains("merged") && !trace.contains("reused=0"),
            "{release} {flags}: {trace}"
        );
    }
    sources
        .iter()
        .take(paragraphs)
        .skip(1)
        .for_each(|sources| drop(compare(&project, sources, flags)));
}

#[test]
fn each_edit_of_the_table_is_seen_by_cuda_12() {
    try_the_table("12.0", "-arch=compute_90", 1);
    try_the_table("12.9", "-arch=compute_100", 1);
}

#[test]
fn each_edit_of_the_table_is_seen_by_cuda_13() {
    try_the_table("13.0", "-arch=compute_90", usize::MAX);
    try_the_table("13.5", "-arch=compute_100", 1);
}

#[test]
fn each_edit_of_the_table_is_seen_with_line_information() {
    try_the_table("13.0", "-arch=compute_90 -lineinfo", 1);
}

/// Every kernel passes through our form of PTX, whether or not it comes from the cache.
#[test]
fn the_kernels_of_the_table_are_nvccs() {
    let project = need!(Project::new("13.0"));
    for [_, source] in sources("13.0") {
        project.write("k.cu", &source);
        let line = "-fatbin k.cu -std=c++20 -extended-lambda -w -arch=sm_90 -o";
        succeed(&mut project.ours(&format!("{line} ours")));
        succeed(&mut project.plain(&format!("{line} theirs")));
        let likeness = tests::Likeness::of_objects(&project.read("ours"), &project.read("theirs"));
        assert!(likeness.kernels > 1 && likeness.unlike.is_empty(), "{likeness}");
    }
}

#[test]
#[ignore = "takes minutes: `cargo xtask mutate --table` runs it"]
fn each_edit_of_the_table_is_seen_by_every_tested_release() {
    let releases = "12.0 12.1 12.2 12.4 12.6 12.8 12.9 13.0 13.1 13.2 13.3 13.4 13.5".split(' ');
    let releases = Vec::from_iter(releases);
    std::thread::scope(|scope| {
        for half in releases.chunks(7) {
            scope.spawn(move || {
                for &release in half {
                    try_the_table(release, "-arch=compute_90", usize::MAX);
                    // From sm_100 on there is another optimiser.
                    let other = if release < "12.8" { "compute_90" } else { "compute_100" };
                    try_the_table(release, &format!("-arch={other} -lineinfo"), 1);
                }
            });
        }
    });
}

fn candle(project: &Project, name: &str, flags: &str) -> Option<Subject> {
    let source = tests::workload::candle_sources()?.into_iter().next()?;
    let folder = std::path::absolute(source.name()).unwrap().with_file_name("");
    Some(Subject::new(
        &project.nvcc,
        &folder,
        name,
        &format!("-std=c++17 -O3 --expt-relaxed-constexpr {flags}"),
    ))
}

#[test]
fn mutants_of_candle_are_built_as_a_clean_cache_builds_them() {
    let project = need!(Project::new("13.0"));
    for (name, flags) in [("sort.cu", "-cubin -arch=sm_90"), ("fill.cu", "-fatbin -arch=sm_80")] {
        let round = need!(candle(&project, name, flags)).mutate(1, 8, &|_| true);
        assert!(
            round.differences.is_empty() && round.with_reuse > 0 && round.with_effect > 0,
            "{round}"
        );
    }
}

/// The weak key is ours on a listing from which a library in `cicc` has removed `__restrict__`.
#[test]
fn mutants_find_a_key_that_lacks_restrict() {
    let project = need!(Project::new("13.0"));
    let library = project.aside("forgetful.so");
    tests::build_library("forgetful.c", &library, &[]);
    let kernel = "(const float a[], float *__restrict__ b) { b[0] = *a; b[1] = *a; }";
    project
        .write("copy/k.cu", format!("__global__ void one{kernel}\n__global__ void two{kernel}\n"));
    let mut subject = Subject::new(&project.nvcc, &project.path("copy"), "k.cu", "-ptx -w");
    let mutate = |subject: &Subject| -> Round { subject.mutate(1, 4, &|kind| kind == "restrict") };
    let sound = mutate(&subject);
    assert!(sound.differences.is_empty() && sound.with_effect > 0, "{sound}");
    subject.variables.push(("LD_PRELOAD".into(), library.into()));
    let weak = mutate(&subject);
    assert!(weak.differences.iter().any(|told| told.contains("__restrict__")), "{weak}");
}
