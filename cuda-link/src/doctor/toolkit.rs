//! The copies of the toolkit's parts that would be used, and whether they suit the machine.

use std::path::{Path, PathBuf};

use cuda_dyn::{Component, Error, ErrorKind, Found, FoundVia, Search, Version, catalog};

use super::{Entry, Finding, FindingId, Gpu, Severity, inventory};
use crate::Arch;
use crate::driver::health::Machine;
use crate::format::releases::writes_newer_ptx;

/// The variables that name a toolkit, in the order of the search.
const VARIABLES: [&str; 4] = ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDA_TOOLKIT_PATH"];

/// The first major release to drop GPUs, and the oldest that it kept.
const DROPS: (u32, Arch) = (13, Arch::SM_75);

const LAST_FOR_OLD_GPUS: Version = Version::new(12, 9);

pub(super) struct Toolkit {
    parts: Vec<(Component, Result<Found, Error>)>,
    /// A compiler whose LTO-IR some nvJitLink here reads, with that nvJitLink.
    pub(super) lto: Result<[Found; 2], Error>,
}

impl Toolkit {
    pub(super) fn find(search: &Search) -> Self {
        let alone = |component: &Component| search.find_set([component]).map(|[found]| found);
        let (linker, nvvm) = (alone(&catalog::NVJITLINK), alone(&catalog::NVVM));
        let helper = |served: &Result<Found, Error>, component: Component| match served {
            Ok(served) => (component, served.beside(&component)),
            Err(_) => (component, alone(&component)),
        };
        let parts = vec![
            (catalog::NVJITLINK, linker.clone()),
            helper(&linker, catalog::PTXAS),
            helper(&linker, catalog::CUDADEVRT),
            (catalog::NVVM, nvvm.clone()),
            helper(&nvvm, catalog::LIBDEVICE),
            (catalog::NVRTC, alone(&catalog::NVRTC)),
            (catalog::TILEIRAS, alone(&catalog::TILEIRAS)),
            (catalog::CUDART, search.find(&catalog::CUDART)),
            (catalog::NVML, search.find(&catalog::NVML)),
        ];
        let paired = |compiler| search.find_set([&catalog::NVJITLINK, compiler]);
        let lto = linker.and_then(|_| {
            paired(&catalog::NVVM).or_else(|first| {
                let is_telling = first.kind() == ErrorKind::Incompatible;
                paired(&catalog::NVRTC).map_err(|second| if is_telling { first } else { second })
            })
        });
        Self { parts, lto }
    }

    fn result(&self, component: &Component) -> Option<&Result<Found, Error>> {
        self.parts.iter().find(|(part, _)| part == component).map(|(_, result)| result)
    }

    pub(super) fn get(&self, component: &Component) -> Option<&Found> {
        self.result(component)?.as_ref().ok()
    }

    /// `tileiras`, or why it can't make cubins for a driver that `runs` this CUDA.
    pub(super) fn tile_ir_assembler(&self, runs: Option<Version>) -> Entry {
        let name = catalog::TILEIRAS.name().into();
        let Some(found) = self.get(&catalog::TILEIRAS) else {
            let problem = Some("`cuda-link which tileiras` tells how to install it".into());
            return Entry { name, problem, ..Entry::default() };
        };
        let mut helpers = [catalog::NVVM, catalog::PTXAS].into_iter();
        let lacking = helpers.find(|helper| found.beside(helper).is_err());
        let too_new = found.release().zip(runs).filter(|(ours, runs)| ours.major() > runs.major());
        let lacking = lacking.map(|helper| format!("its install has no {}", helper.name()));
        let too_new = too_new
            .map(|(_, runs)| format!("the driver runs CUDA {runs}, and can't load its cubins"));
        Entry { problem: lacking.or(too_new), ..inventory::entry(found) }
    }

    pub(super) fn entries(&self) -> Vec<Entry> {
        let entry = |(component, found): &(Component, Result<Found, Error>)| match found {
            Ok(found) => inventory::entry(found),
            Err(error) => Entry {
                name: component.name().into(),
                problem: error.message().lines().next().map(Into::into),
                skipped: error.skipped().to_vec(),
                ..Entry::default()
            },
        };
        self.parts.iter().map(entry).collect()
    }

    /// The libraries that make or run code for the GPU.
    fn libraries(&self) -> impl Iterator<Item = &Found> {
        let all = [catalog::NVJITLINK, catalog::NVVM, catalog::NVRTC, catalog::CUDART];
        all.into_iter().filter_map(|component| self.get(&component))
    }

    pub(super) fn findings(
        &self,
        machine: &Machine,
        runs: Option<Version>,
        gpus: &[Gpu],
    ) -> Vec<Finding> {
        let mut findings = self.refusals();
        findings
            .extend(self.missing(&catalog::NVJITLINK, "only the driver can link, and not LTO-IR"));
        findings.extend(self.missing(&catalog::NVVM, "NVVM IR can't be compiled"));
        let too_new = self.libraries().find_map(|found| machine.cuda_too_new(found, runs));
        findings.extend(too_new.or_else(|| self.ptx_too_new(machine, runs?)));
        findings.extend(self.gpu_too_old(gpus, &machine.search));
        findings.extend(self.libraries().filter_map(|found| shadowed(found, machine)));
        findings.extend(self.variables_disagree(machine));
        findings
    }

    /// Gives one finding for each wrong choice, although a wrong root fails every search.
    fn refusals(&self) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        let errors = self.parts.iter().filter_map(|(_, found)| found.as_ref().err());
        for finding in errors.filter_map(Machine::refusal) {
            if findings.iter().all(|earlier| earlier.path != finding.path) {
                findings.push(finding);
            }
        }
        findings
    }

    pub(super) fn missing(&self, component: &Component, effect: &str) -> Option<Finding> {
        let error = self.result(component)?.as_ref().err();
        let error = error.filter(|error| Machine::refusal(error).is_none())?;
        let message = format!("{}, so {effect}", error.message().lines().next()?);
        let finding = Finding::info(FindingId::LibraryMissing, message, error.fix()?);
        let skipped = error.skipped().iter().map(|file| format!("passed over {file}"));
        Some(finding.with_evidence(skipped))
    }

    /// This is no fault: within a major release, cubins run on an older driver.
    fn ptx_too_new(&self, machine: &Machine, runs: Version) -> Option<Finding> {
        let compilers = self.get(&catalog::NVRTC).into_iter().chain(self.get(&catalog::NVVM));
        let (found, release) =
            with_releases(compilers).find(|(_, release)| writes_newer_ptx(*release, runs))?;
        let driver = machine.driver_name();
        let message = format!(
            "{} is from CUDA {release} and {driver} runs CUDA {runs}, so loading its PTX gives \
             error 222; its cubins run",
            found.path().display()
        );
        let fix = "link PTX to a cubin with `cuda-link link`, or update the driver";
        Some(Finding::info(FindingId::PtxTooNew, message, fix).at(found.path()))
    }

    fn gpu_too_old(&self, gpus: &[Gpu], search: &Search) -> Option<Finding> {
        let (major, oldest) = DROPS;
        let is_dropped = |arch: &Arch| *arch < oldest;
        let archs = || gpus.iter().filter_map(|gpu| gpu.arch);
        let arch = archs().find(is_dropped)?;
        let (found, release) =
            with_releases(self.libraries()).find(|(_, release)| release.major() >= major)?;
        let message = format!(
            "{} is from CUDA {release}, which needs {oldest} or later, but a GPU is {arch}",
            found.path().display()
        );
        let severity =
            if archs().all(|arch| is_dropped(&arch)) { Severity::Error } else { Severity::Warning };
        let fix = format!(
            "install CUDA {}.x, and set CUDA_DYN_ROOT to it; in a new environment, {}",
            major - 1,
            search.how_to_install(&catalog::NVJITLINK, Some(LAST_FOR_OLD_GPUS))
        );
        Some(Finding::new(FindingId::GpuTooOld, severity, message, fix).at(found.path()))
    }

    fn variables_disagree(&self, machine: &Machine) -> Option<Finding> {
        let value = |name| Some((name, PathBuf::from(machine.environment().variable(name)?)));
        let set = Vec::from_iter(VARIABLES.into_iter().filter_map(value));
        let real = |path: &Path| path.canonicalize().unwrap_or(path.into());
        let (first, root) = set.first()?;
        let (second, other) = set.iter().find(|(_, other)| real(other) != real(root))?;
        let used = self.libraries().next();
        let winner = used.and_then(|found| {
            set.iter().find(|(name, _)| *found.found_via() == FoundVia::Variable((*name).into()))
        });
        let verdict = match (winner, used) {
            (Some((name, _)), _) => format!("{name} won"),
            (None, Some(found)) => format!("neither won: CUDA came via {}", found.found_via()),
            (None, None) => "neither has a usable library".into(),
        };
        let message = format!(
            "{first} is {} but {second} is {}; {verdict}, and other programs may choose otherwise",
            root.display(),
            other.display()
        );
        let (loser, path) = if winner.is_some_and(|(name, _)| name == second) {
            (first, root)
        } else {
            (second, other)
        };
        let fix = format!("run `unset {loser}`, or set both to one toolkit");
        Some(Finding::warning(FindingId::VariablesDisagree, message, fix).at(path))
    }
}

fn with_releases<'a>(
    libraries: impl Iterator<Item = &'a Found>,
) -> impl Iterator<Item = (&'a Found, Version)> {
    libraries.filter_map(|found| Some((found, found.release()?.without_patch())))
}

/// An older copy lacks symbols that libraries built with the newer one need.
fn shadowed(found: &Found, machine: &Machine) -> Option<Finding> {
    let (shadow, ours) = (found.shadowed_by()?, found.release()?.without_patch());
    let component = found.component();
    // SAFETY: the file is only looked at.
    let other = unsafe { machine.search.clone().file(component, shadow.path()) }.find(component);
    let theirs = other.ok()?.release().filter(|theirs| theirs.without_patch() < ours)?;
    let via = shadow.found_via();
    let message = format!(
        "libraries that ask the loader for {} get {} (CUDA {theirs}, via {via}), which is older \
         than {} (CUDA {ours})",
        component.name(),
        shadow.path().display(),
        found.path().display(),
    );
    // Wheels and conda packages have run paths, which come before all but the variable.
    let severity =
        if matches!(via, FoundVia::Variable(_)) { Severity::Warning } else { Severity::Info };
    let fix = machine.removal(shadow.path(), via);
    Some(Finding::new(FindingId::LibraryShadowed, severity, message, fix).at(shadow.path()))
}
