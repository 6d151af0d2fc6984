//! Generated cases that nvcc and we both compile. Each must give the same, or we must refuse it
//! with an error that names it.

mod library;
mod macros;
mod maths;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use cuda_link::Input;
use cuda_link::nvrtc::{Compiler, Emit};
use tests::{Release, release};

use crate::support::Scratch;

/// Every name by which a source can include one of our standard headers.
pub(super) const HEADERS: &str = "algorithm array assert.h cassert cfloat cinttypes climits cmath \
    cstddef cstdint cstdio cstdlib cstring ctime endian.h float.h initializer_list inttypes.h limits \
    limits.h math.h new stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h sys/types.h time.h \
    type_traits utility";

/// These headers of CUDA have their own idea of a standard one under NVRTC.
const CCCL: &str = "cuda/std/cassert cuda/std/cfloat cuda/std/climits cuda/std/cmath cuda/std/cstddef \
    cuda/std/cstdint cuda/std/cstdlib cuda/std/ctime cuda_awbarrier.h cuda_pipeline.h";

/// Both front ends stop at the hundredth error by default.
const ALL_ERRORS: &str = "-Xcudafe=--error_limit=100000";

/// The cases get numbers of lines that no header has.
const FIRST_LINE: usize = 100_000;
const LINES_OF_A_CASE: usize = 10;

pub(super) fn including(headers: &str) -> String {
    headers.split_whitespace().map(|name| format!("#include <{name}>\n")).collect()
}

/// How sources start: with our headers alone, and with CCCL's before and after them.
fn heads() -> [(&'static str, String); 3] {
    let (ours, cccl) = (including(HEADERS), including(CCCL));
    [
        ("without CCCL", ours.clone()),
        ("after CCCL", cccl.clone() + &ours),
        ("before CCCL", ours + &cccl),
    ]
}

/// The oldest and the newest release that have an nvcc.
fn judges() -> impl Iterator<Item = Release> {
    ["13.0", "13.5"].into_iter().filter_map(release)
}

/// Some lines of C++, in which `$` stands for the case's number.
#[derive(Clone)]
struct Case {
    /// What an error must name.
    subject: String,
    text: String,
}

impl Case {
    fn new(subject: &str, text: impl Into<String>) -> Self {
        Self { subject: subject.into(), text: text.into() }
    }

    /// Has the type and the value of a constant expression.
    fn of_value(subject: &str, value: &str) -> Self {
        Self::new(subject, format!("__device__ Value value_$ = described({value});"))
    }

    fn of_type(subject: &str, name: &str) -> Self {
        Self::new(subject, format!("__device__ unsigned type_$ = Code<{name}>::number;"))
    }
}

/// What a compiler made of some cases, each by its number.
struct Outcome {
    cubin: Vec<u8>,
    compiled: BTreeSet<usize>,
    errors: BTreeMap<usize, String>,
}

impl Outcome {
    fn refused(&self) -> BTreeSet<usize> {
        self.errors.keys().copied().collect()
    }

    /// The variables of each case, with their first values.
    fn variables(&self) -> BTreeMap<usize, Vec<(String, Vec<u8>)>> {
        let mut by_case = BTreeMap::<_, Vec<_>>::new();
        for (name, value) in tests::variables(&self.cubin) {
            if let Some(number) = name.rsplit_once('_').and_then(|(_, end)| end.parse().ok()) {
                by_case.entry(number).or_default().push((name, value));
            }
        }
        by_case
    }
}

/// Runs nvcc on `source`, and gives its output file or its log.
pub(super) fn nvcc(release: &Release, flags: &[&str], source: &str) -> Result<Vec<u8>, String> {
    let scratch = Scratch::new();
    scratch.write("k.cu", source);
    let mut nvcc = Command::new(release.file("", "bin/nvcc"));
    nvcc.args(["-arch=sm_90", "-w", ALL_ERRORS]).args(flags);
    let output = nvcc.args(["k.cu", "-o", "out"]).current_dir(scratch.path("")).output().unwrap();
    match output.status.success() {
        true => Ok(std::fs::read(scratch.path("out")).unwrap()),
        false => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}

/// Each line of the preprocessed `source`, its macros' definitions among them, after its file.
fn preprocessed(release: &Release, source: &str) -> Vec<(String, String)> {
    let text =
        String::from_utf8(nvcc(release, &["-E", "-Xcompiler=-dD"], source).unwrap()).unwrap();
    let (mut file, mut lines) = ("", Vec::new());
    for line in text.lines() {
        match line.strip_prefix("# ").and_then(|marker| marker.split('"').nth(1)) {
            Some(next) => file = next,
            None => lines.push((file.into(), line.into())),
        }
    }
    lines
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
}

fn by_nvcc(release: &Release, head: &str, cases: &[Case], skipped: &BTreeSet<usize>) -> Outcome {
    // The host's library has its limits, and its overloads for integers, as functions of the host.
    let flags = ["-cubin", "--expt-relaxed-constexpr"];
    without_refused(head, cases, skipped, |source| nvcc(release, &flags, source))
}

/// Checks that each error names its case.
fn by_us(release: &Release, head: &str, cases: &[Case], skipped: &BTreeSet<usize>) -> Outcome {
    by(super::compiler(release), head, cases, skipped)
}

fn by(compiler: Compiler, head: &str, cases: &[Case], skipped: &BTreeSet<usize>) -> Outcome {
    let compiler = compiler.emit(Emit::Cubin).raw_option(ALL_ERRORS);
    let compiler = compiler.raw_option("-w").precompiled_headers(false);
    let outcome = without_refused(head, cases, skipped, |source| {
        let compiled = compiler.clone().input(Input::cuda_cpp("k.cu", source)).compile();
        compiled.map(|compiled| compiled.bytes().to_vec()).map_err(|error| error.log().to_owned())
    });
    for (number, error) in &outcome.errors {
        let Case { subject, text } = &cases[*number];
        assert!(error.contains(subject), "the error for {text} does not name it: {error}");
    }
    outcome
}

/// Compiles again and again, each time without the cases that had an error.
fn without_refused(
    head: &str,
    cases: &[Case],
    skipped: &BTreeSet<usize>,
    compile: impl Fn(&str) -> Result<Vec<u8>, String>,
) -> Outcome {
    let mut errors = BTreeMap::<usize, String>::new();
    loop {
        let is_tried = |number: &usize| !skipped.contains(number) && !errors.contains_key(number);
        let compiled = BTreeSet::from_iter((0..cases.len()).filter(is_tried));
        let mut source = format!("{head}{}", include_str!("probes.h"));
        for &number in &compiled {
            let (line, text) = (FIRST_LINE + number * LINES_OF_A_CASE, &cases[number].text);
            source += &format!("#line {line}\n{}\n", text.replace('$', &number.to_string()));
        }
        let log = match compile(&source) {
            Ok(cubin) => return Outcome { cubin, compiled, errors },
            Err(log) => log,
        };
        let known = errors.len();
        for report in reports(&log) {
            let places = ["k.cu(", "k.cu:", "at line "].map(|start| report.split(start).skip(1));
            let mut lines = places
                .into_iter()
                .flatten()
                .filter_map(|rest| words(rest).next()?.parse::<usize>().ok());
            if let Some(line) = lines.find(|line| *line >= FIRST_LINE) {
                // The message alone must name the cause, without the line that it quotes.
                let message = report.lines().next().unwrap_or_default();
                errors.entry((line - FIRST_LINE) / LINES_OF_A_CASE).or_default().push_str(message);
            }
        }
        assert!(errors.len() > known, "no case is at fault:\n{log}");
    }
}

/// Each error of a log, with the lines that explain it.
fn reports(log: &str) -> Vec<String> {
    let mut reports = Vec::new();
    for line in log.lines() {
        if line.contains(": error") {
            reports.push(String::new());
        }
        reports.last_mut().into_iter().for_each(|report| *report += &format!("{line}\n"));
    }
    reports
}

/// The cases whose variables differ, each with what both made.
fn differences(cases: &[Case], theirs: &Outcome, ours: &Outcome) -> Vec<String> {
    let (expected, found) = (theirs.variables(), ours.variables());
    let differing = ours.compiled.iter().copied().filter(|at| expected.get(at) != found.get(at));
    let described = |at: usize| {
        format!("{}: {:?}, and we {:?}", cases[at].text, expected.get(&at), found.get(&at))
    };
    differing.map(described).collect()
}

#[track_caller]
fn assert_none(faults: &[String], setting: &str) {
    assert!(faults.is_empty(), "{} cases {setting}:\n{}", faults.len(), faults.join("\n"));
}
