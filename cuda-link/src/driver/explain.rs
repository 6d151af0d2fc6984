//! From a driver's code to its cause and fix.

use std::sync::atomic::{AtomicBool, Ordering};

use cuda_dyn::{Search, catalog};

use super::Driver;
use super::health::codes::{meaning, usual_cause};
use super::health::finding::Finding;
use super::health::{Machine, code};
use crate::{Error, ErrorKind};

/// Whether this process has had error 221, after which the driver fails good code with 999.
static IS_SPOILT: AtomicBool = AtomicBool::new(false);

const NO_CAUSE_SEEN: &str =
    "the files and variables that were checked are right, so the cause is unknown";
const ASK_THE_DOCTOR: &str = "run `cuda-link doctor`, and put its report in a bug report";

/// The cause and the fix for a code that the driver or the runtime gave to this process.
///
/// It knows the codes of starting the driver, of making a context and of loading code, and gives
/// `None` for the rest. It looks at the machine's files, which takes up to some tens of
/// milliseconds, and does not initialise the driver. If they show no cause, it says so.
///
/// ```
/// let error = cuda_link::driver::explain(221).expect("a code that it knows");
/// assert_eq!(error.code(), Some(221));
/// println!("{error}");
/// ```
pub fn explain(code: i32) -> Option<Error> {
    remember(code);
    explain_with(code, &Search::new())
}

/// [`explain`], for the machine that this search looks at.
pub fn explain_with(code: i32, search: &Search) -> Option<Error> {
    let meaning = meaning(code)?;
    let machine = Machine::new(search);
    let mut error = Error::new(ErrorKind::Driver, format!("error {code} ({meaning})"));
    // These come from a driver that has started, so asking it changes nothing.
    let can_ask = [code::NO_BINARY, code::PTX_TOO_NEW].contains(&code);
    let library = machine.driver().filter(|_| can_ask).and_then(|found| found.load().ok());
    // SAFETY: discovery chose this file as the driver.
    let driver = library.map(|library| unsafe { Driver::new(library) });
    if let Some(found) = machine.driver().filter(|_| code != code::STUB) {
        let release = driver.as_ref().and_then(|driver| driver.ask_release().ok());
        error = error.with_library(found.path(), release);
    }
    Some(explained(error, code, &machine, driver.as_ref()))
}

/// Remembers error 221, which explains a later 999.
pub(super) fn remember(code: i32) {
    IS_SPOILT.fetch_or(code == code::JIT_NOT_FOUND, Ordering::Relaxed);
}

/// `error`, with what is known of the code's cause.
pub(super) fn explained(
    error: Error,
    code: i32,
    machine: &Machine,
    driver: Option<&Driver>,
) -> Error {
    let error = error.with_code(code);
    if code == code::UNKNOWN && IS_SPOILT.load(Ordering::Relaxed) {
        return after_221(error, machine, "this process had error 221 before, so");
    }
    if let Some((cause, fix)) = usual_cause(code) {
        return error.suffixed(&cause).with_fix(fix);
    }
    let causes = machine.causes(code);
    if !causes.is_empty() {
        return with_findings(error, &causes);
    }
    match code {
        code::NO_BINARY => no_binary(error, machine, driver),
        code::INVALID_PTX => error
            .suffixed("the PTX has an error, or its `.target` is not one that the GPU runs")
            .with_fix("correct what the log names; `cuda-link link` shows the log for any PTX"),
        code::PTX_TOO_NEW => ptx_too_new(error, machine, driver),
        code::JIT_NOT_FOUND => other_companions(error, machine),
        code::NO_DEVICE => error
            .suffixed(&format!("{NO_CAUSE_SEEN}, unless MIG is on with no instance"))
            .with_fix(ASK_THE_DOCTOR),
        code::UNKNOWN if !machine.causes(code::JIT_NOT_FOUND).is_empty() => {
            after_221(error, machine, "if this process has tried to load PTX, then")
        }
        _ => error.suffixed(NO_CAUSE_SEEN).with_fix(ASK_THE_DOCTOR),
    }
}

pub(super) fn with_findings(error: Error, findings: &[Finding]) -> Error {
    let fix = Vec::from_iter(findings.iter().map(Finding::fix)).join("; ");
    let add = |error: Error, finding: &Finding| {
        let error = error.suffixed(&format!("{} [{}]", finding.message, finding.id));
        error.with_log(&finding.evidence.join("\n"))
    };
    findings.iter().fold(error, add).with_fix(fix)
}

fn after_221(error: Error, machine: &Machine, lead: &str) -> Error {
    let error = error.suffixed(&format!("{lead} the driver now fails even on good cubins"));
    let error = with_findings(error, &machine.causes(code::JIT_NOT_FOUND));
    let fix = match error.fix().filter(|fix| !fix.is_empty()) {
        Some(fix) => format!("{fix}; then start the program again"),
        None => "start the program again, and mend the cause of its first error".into(),
    };
    error.with_fix(fix)
}

/// The driver gives 221 for each of its compilers, and the code does not say which it wanted.
fn other_companions(error: Error, machine: &Machine) -> Error {
    let findings = machine.companion_findings(&machine.companions());
    let error = error.suffixed(match machine.jit() {
        Some(_) => "the PTX compiler's file is right, so for PTX the cause is unknown",
        None => "this driver's files can't be checked, so the cause is unknown",
    });
    match findings.is_empty() {
        true => error.with_fix(ASK_THE_DOCTOR),
        false => with_findings(error.suffixed("other kinds of code need other files"), &findings),
    }
}

fn no_binary(error: Error, machine: &Machine, driver: Option<&Driver>) -> Error {
    let gpu = driver.and_then(Driver::context_arch);
    let mut error =
        error.suffixed("the code has no cubin for the target, and no PTX that suits it");
    if let Some(gpu) = gpu {
        error = error.suffixed(&format!("the GPU is {gpu}"));
    }
    let target = gpu.map_or("the GPU".into(), |gpu| gpu.to_string());
    let fix = format!("compile it for {target}; `cuda-link inspect FILE` shows what it has");
    match machine.variable("CUDA_FORCE_PTX_JIT").is_some_and(|value| value == "1") {
        true => error
            .suffixed("CUDA_FORCE_PTX_JIT=1 makes the driver ignore cubins")
            .with_fix(format!("run `unset CUDA_FORCE_PTX_JIT`, or {fix}")),
        false => error.with_fix(fix),
    }
}

fn ptx_too_new(mut error: Error, machine: &Machine, driver: Option<&Driver>) -> Error {
    let runs = driver.and_then(|driver| driver.ask_release().ok());
    let name = machine.driver_name();
    let Some(runs) = runs else {
        return error
            .suffixed(&format!("the PTX was made by a newer CUDA than {name} reads"))
            .with_fix("update the driver, or link the PTX to a cubin with `cuda-link link`");
    };
    error =
        error.suffixed(&format!("{name} reads PTX from CUDA {runs} and older, and this is newer"));
    for compiler in [&catalog::NVRTC, &catalog::NVVM] {
        if let Ok(found) = machine.search.find(compiler)
            && let Some(release) = found.release().filter(|release| release.without_patch() > runs)
        {
            error = error.with_log(&format!("{} is from CUDA {release}", found.path().display()));
        }
    }
    error.with_fix(format!(
        "update the driver, or compile with CUDA {runs} or older; PTX from any {}.x runs once \
         linked to a cubin, by `cuda-link link` or `cuda_link::driver::make_loadable`",
        runs.major()
    ))
}
