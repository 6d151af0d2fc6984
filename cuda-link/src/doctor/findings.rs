//! Every finding: those from the files, and those from the live checks that failed.

use cuda_dyn::{ErrorKind as Miss, catalog};

use super::live::{Live, NoResult, headline};
use super::toolkit::Toolkit;
use super::{Ability, Finding, FindingId, modes};
use crate::driver::health::companions::Companion;
use crate::driver::health::{Machine, code, codes};
use crate::{Error, ErrorKind};

/// NVML's codes.
const NVML_NO_POWER: i32 = 8;
const NVML_NO_MODULE: i32 = 9;
const NVML_NO_INTERRUPTS: i32 = 11;
const NVML_DAMAGED_INFOROM: i32 = 14;
const NVML_MISMATCH: i32 = 18;

pub(super) fn all(
    machine: &Machine,
    companions: &[Companion],
    toolkit: &Toolkit,
    live: &Live,
) -> Vec<Finding> {
    let mut findings = machine.driver_library();
    let is_refusal = |code: &i32| [code::MISMATCH, code::COMPAT_UNSUPPORTED].contains(code);
    let refusal = live.code(Ability::StartDriver).filter(is_refusal);
    findings.extend(machine.versions(refusal));
    if !live.has_started() {
        findings.extend(machine.access());
        findings.extend(machine.hidden_gpus(false));
    }
    // Mending what goes with a driver that has to go would be the wrong advice.
    let has_to_go = [FindingId::OldDriverFirst, FindingId::CompatUnsupported];
    let driver_stays = !findings.iter().any(|finding| has_to_go.contains(&finding.id));
    if driver_stays {
        findings.extend(machine.companion_findings(companions));
    }
    findings.extend(machine.driver().and_then(|_| machine.jit_disabled()));
    findings.extend(nvml(machine, toolkit, live));
    findings.extend(live.failure(Ability::Nvml).and_then(gpu_fault));
    let of_toolkit = toolkit.findings(machine, live.release, live.gpus());
    for finding in of_toolkit.into_iter().chain(toolkit.pairs(&machine.search, live)) {
        if driver_stays || ![FindingId::CudaTooNew, FindingId::PtxTooNew].contains(&finding.id) {
            add(&mut findings, finding);
        }
    }
    for (ability, result) in live.all() {
        if let Err(NoResult::Failed(error)) = result {
            for finding in explain_failure(ability, error, machine, live, &findings) {
                add(&mut findings, finding);
            }
        }
    }
    if let Some(no_gpu) = findings.iter_mut().find(|finding| finding.id == FindingId::NoGpu) {
        no_gpu.message += &what_still_works(live);
    }
    findings
}

fn add(findings: &mut Vec<Finding>, new: Finding) {
    let is_same = |old: &Finding| {
        old.id == new.id
            && (old.message == new.message || (old.path.is_some() && old.path == new.path))
    };
    if !findings.iter().any(is_same) {
        findings.push(new);
    }
}

fn what_still_works(live: &Live) -> String {
    let checks = live.all().filter(|(_, result)| result.is_ok());
    match Vec::from_iter(checks.map(|(ability, _)| ability.to_string())).join(", ") {
        none if none.is_empty() => {
            "; inspecting files needs none, nor does linking or compiling with nvJitLink and libNVVM"
                .into()
        }
        abilities => format!("; given an architecture, this machine can still {abilities}"),
    }
}

/// The findings for a failed check, beyond those that are `known`.
fn explain_failure(
    ability: Ability,
    error: &Error,
    machine: &Machine,
    live: &Live,
    known: &[Finding],
) -> Vec<Finding> {
    let is_any_known = |ids: &[FindingId]| known.iter().any(|finding| ids.contains(&finding.id));
    let has_wrong_jit = || {
        let causes = machine.causes(code::JIT_NOT_FOUND);
        causes.iter().any(|cause| cause.id == FindingId::CompanionWrongVersion)
    };
    let summary = error.message().lines().next().unwrap_or_default();
    let library = error.library().map_or("NVIDIA's code".into(), |path| path.display().to_string());
    let reinstall = format!("reinstall what holds {library}");
    let finding = match error.kind() {
        // The driver calls into a compiler of another version without a check.
        ErrorKind::Crashed if ability == Ability::DriverPtxJit && has_wrong_jit() => {
            return Vec::new();
        }
        ErrorKind::Crashed => {
            let message = format!("{library} crashed in the check \"{ability}\": {summary}");
            Finding::error(FindingId::CheckCrashed, message, reinstall)
        }
        ErrorKind::TimedOut => {
            let message = format!("{library} hung in the check \"{ability}\": {summary}");
            let fix = "look for an Xid in `sudo dmesg`; on a slow machine, raise the time limit";
            Finding::error(FindingId::CheckHung, message, fix)
        }
        ErrorKind::Worker => {
            let fix = error.fix().unwrap_or("name a worker that runs");
            return vec![Finding::warning(FindingId::CheckNotRun, summary, fix)];
        }
        ErrorKind::MissingLibrary if ability == Ability::StartDriver => {
            Finding::error(FindingId::DriverUnusable, summary, error.fix().unwrap_or(&reinstall))
        }
        _ => {
            let is_from_driver = ability != Ability::Nvml && error.kind() == ErrorKind::Driver;
            let code = error.code().filter(|_| is_from_driver);
            if let Some(mode) = code.and_then(|code| modes::cause(code, &live.modes)) {
                return vec![mode];
            }
            let causes = code.map(|code| machine.causes(code)).unwrap_or_default();
            if !causes.is_empty() || is_any_known(ids_that_explain(ability, error)) {
                return causes;
            }
            if let Some(usual) = code.and_then(codes::refusal) {
                return vec![usual];
            }
            let message = format!(
                "the check \"{ability}\" failed, but no file or variable that was looked at \
                 accounts for it, so the cause is unknown"
            );
            let report = "put this report and the output of `sudo dmesg` in a bug report";
            let fix = error.fix().filter(|_| code.is_none()).unwrap_or(report);
            Finding::error(FindingId::UnknownCause, message, fix)
                .with_evidence([headline(error).to_owned()])
        }
    };
    let last_words = Vec::from_iter(error.log().lines().rev().take(5).map(String::from));
    let mut finding = finding.with_evidence(last_words.into_iter().rev());
    finding.path = error.library().map(Into::into);
    vec![finding]
}

/// The findings that account for a failure which has no code of the driver's to go by.
fn ids_that_explain(ability: Ability, error: &Error) -> &'static [FindingId] {
    use FindingId::*;
    match (ability, error.code(), error.kind()) {
        (Ability::Nvml, ..) if gpu_fault(error).is_some() => &[GpuLost, DriverRefused],
        (Ability::StartDriver | Ability::DriverPtxJit, ..) => &[GpuLost],
        (Ability::LinkLtoIr, _, ErrorKind::MissingLibrary) => &[BuiltinsMissing],
        (Ability::Nvml, Some(NVML_MISMATCH), _) => &[NvmlMismatch],
        (Ability::Nvml, Some(NVML_NO_MODULE), _) | (Ability::Nvml, _, ErrorKind::NoPermission) => {
            &[NoGpu, ModuleNotLoaded, OtherKernelDriver, DeviceAbsent, DeviceDenied]
        }
        (Ability::RunCubin, ..) => &[CudaTooNew, GpuLost],
        (.., ErrorKind::NotSupported) => &[GpuTooOld],
        (.., ErrorKind::InvalidArgument) => &[BadChoice],
        _ => &[],
    }
}

/// What NVML's `error` says of a GPU itself.
fn gpu_fault(error: &Error) -> Option<Finding> {
    let (id, cause) = match (error.kind(), error.code()?) {
        (ErrorKind::GpuLost, _) => (
            FindingId::GpuLost,
            "it has stopped answering, as after a fault in its power, cooling or bus",
        ),
        (_, NVML_NO_POWER | NVML_NO_INTERRUPTS | NVML_DAMAGED_INFOROM) => {
            (FindingId::DriverRefused, "that is a fault of the card or its slot")
        }
        _ => return None,
    };
    let fix = error.fix().unwrap_or("look for an Xid in the kernel's log, and reboot");
    Some(Finding::error(id, format!("{}: {cause}", headline(error)), fix))
}

fn nvml(machine: &Machine, toolkit: &Toolkit, live: &Live) -> Vec<Finding> {
    if let Some(finding) = machine.empty_file(&catalog::NVML) {
        return vec![finding];
    }
    let stub = machine.stub(&catalog::NVML).map(|stub| {
        let (path, via) = (stub.path(), stub.found_via());
        let message = format!(
            "{} (via {via}) is the toolkit's stub, and monitors that load it see no GPU",
            path.display()
        );
        let fix = machine.removal(path, via);
        Finding::warning(FindingId::NvmlStub, message, fix).at(path)
    });
    let other = match toolkit.get(&catalog::NVML) {
        Some(nvml) => nvml_mismatch(machine, nvml, live),
        None => {
            let miss = machine.search.find(&catalog::NVML).err().map(|error| error.kind());
            let message = "the driver is here without NVML, so GPUs can't be monitored";
            let fix = "install the driver's utilities; in a container, add `utility` to \
                       NVIDIA_DRIVER_CAPABILITIES";
            (machine.driver().is_some() && miss == Some(Miss::NotInstalled))
                .then(|| Finding::info(FindingId::NvmlMissing, message, fix))
        }
    };
    stub.into_iter().chain(other).collect()
}

fn nvml_mismatch(machine: &Machine, nvml: &cuda_dyn::Found, live: &Live) -> Option<Finding> {
    let (version, kernel) = (nvml.file()?.driver_version(), machine.kernel_version());
    let differ = version.zip(kernel.as_deref()).is_some_and(|(version, kernel)| version != kernel);
    if !differ && live.code(Ability::Nvml) != Some(NVML_MISMATCH) {
        return None;
    }
    let message = format!(
        "{} (via {}) is {} and the kernel module is {}, so NVML and nvidia-smi report a \
         \"driver/library version mismatch\"",
        nvml.path().display(),
        nvml.found_via(),
        version.unwrap_or("of an unknown version"),
        kernel.as_deref().unwrap_or("of another version"),
    );
    let right = kernel.as_deref().and_then(|kernel| machine.copy_for(&catalog::NVML, kernel));
    let (_, fix) = machine.mismatch_fix(nvml, right.as_ref(), kernel.as_deref().unwrap_or("own"));
    Some(Finding::error(FindingId::NvmlMismatch, message, fix).at(nvml.path()))
}
