//! The parts of a toolkit that work hand in hand, and whether each pair can.

use cuda_dyn::catalog::{
    CCCL, CRT_HEADERS, CUDADEVRT, HEADERS, NVJITLINK, NVRTC, NVRTC_BUILTINS, NVVM, PTXAS, TILEIRAS,
};
use cuda_dyn::{Component, ErrorKind, Found, Search, Version};

use super::live::Live;
use super::toolkit::Toolkit;
use super::{Finding, FindingId, Severity};
use crate::Toolchain;
use crate::tools::Role;
use crate::tools::nvrtc::BUNDLES_HEADERS;

fn release(found: &Found) -> Option<Version> {
    found.release().map(Version::without_patch)
}

impl Toolkit {
    pub(super) fn pairs(&self, search: &Search, live: &Live) -> Vec<Finding> {
        let mut findings = Vec::new();
        if let Some(linker) = self.get(&NVJITLINK) {
            findings.extend([NVVM, NVRTC].iter().filter_map(|it| too_old(linker, it, search)));
            findings.extend(self.ptxas(linker, search, live));
            let runtime = self.get(&CUDADEVRT).filter(|it| release(it) > release(linker));
            let effect = "kernels that launch kernels or sync a grid may not link";
            findings.extend(runtime.and_then(|it| mismatch(it, linker, effect, search)));
        }
        findings.extend(self.get(&NVRTC).and_then(|nvrtc| builtins(nvrtc, search)));
        findings.extend(self.get(&NVRTC).and_then(|nvrtc| headers(nvrtc, search)));
        if let Some(assembler) = self.get(&TILEIRAS) {
            let nvvm = assembler.beside(&NVVM).ok().filter(|it| release(it) < release(assembler));
            let effect = "Tile IR may not compile";
            findings.extend(nvvm.and_then(|it| mismatch(&it, assembler, effect, search)));
        }
        findings
    }

    fn ptxas(&self, linker: &Found, search: &Search, live: &Live) -> Option<Finding> {
        const EFFECT: &str = "links use one core, and kernels may be slower";
        let Some(ptxas) = self.get(&PTXAS) else {
            let error = linker.beside(&PTXAS).err()?;
            let Some(refused) = error.skipped().first() else {
                return self.missing(&PTXAS, EFFECT);
            };
            return Some(
                unusable(&format!("{refused}, so {EFFECT}"), error.fix()?).at(refused.path()),
            );
        };
        let Some(fault) = &live.ptxas_fault else { return mismatch(ptxas, linker, EFFECT, search) };
        let said = fault.message().lines().next().unwrap_or_default();
        let message = format!("{} does not run, so {EFFECT}: {said}", ptxas.path().display());
        Some(unusable(&message, "install it again").at(ptxas.path()))
    }
}

fn unusable(message: &str, install: &str) -> Finding {
    let fix = format!("let it run, on a file system without `noexec`; or {install}");
    Finding::new(FindingId::PtxasUnusable, Severity::Warning, message, fix)
}

fn too_old(linker: &Found, compiler: &Component, search: &Search) -> Option<Finding> {
    let error = search.find_set([&NVJITLINK, compiler]).err();
    let error = error.filter(|it| it.kind() == ErrorKind::Incompatible)?;
    let source = if *compiler == NVVM { "NVVM IR" } else { "CUDA C++" };
    let message = format!("{source} can't be linked with other code, because {}", error.message());
    Some(
        Finding::new(FindingId::LinkerTooOld, Severity::Warning, message, error.fix()?)
            .at(linker.path()),
    )
}

fn mismatch(part: &Found, leader: &Found, effect: &str, search: &Search) -> Option<Finding> {
    let (its, leaders) = release(part).zip(release(leader)).filter(|(a, b)| a != b)?;
    let message = format!(
        "{} is from CUDA {its} and {} from CUDA {leaders}, so {effect}",
        part.path().display(),
        leader.path().display()
    );
    let fix = search.how_to_install(part.component(), Some(leaders));
    Some(Finding::new(FindingId::ReleaseMismatch, Severity::Warning, message, fix).at(part.path()))
}

/// NVRTC asks the loader for them, so they need not be in its install.
fn builtins(nvrtc: &Found, search: &Search) -> Option<Finding> {
    let ours = release(nvrtc)?;
    let name = match search.environment().platform().is_windows() {
        true => format!("nvrtc-builtins64_{}{}.dll", ours.major(), ours.minor()),
        false => format!("libnvrtc-builtins.so.{ours}"),
    };
    let beside = nvrtc.beside(&NVRTC_BUILTINS);
    if beside.is_ok_and(|found| found.path().with_file_name(&name).exists())
        || !search.loader_candidates(&name).is_empty()
    {
        return None;
    }
    let path = nvrtc.path();
    let message = format!("{} has no {name} beside it, so no CUDA C++ compiles", path.display());
    let fix = search.how_to_install(&NVRTC_BUILTINS, Some(ours));
    Some(Finding::new(FindingId::BuiltinsMissing, Severity::Warning, message, fix).at(path))
}

/// Newer headers use built-in functions that this NVRTC lacks.
fn headers(nvrtc: &Found, search: &Search) -> Option<Finding> {
    let ours = release(nvrtc).filter(|it| *it < BUNDLES_HEADERS)?;
    let toolchain = Toolchain::new(search);
    let parts = [
        (Role::Headers, HEADERS, "cuda_fp16.h"),
        (Role::CrtHeaders, CRT_HEADERS, "mma.h"),
        (Role::Cccl, CCCL, "cuda/std/limits"),
    ];
    parts.into_iter().find_map(|(role, part, example)| {
        let effect = format!("sources that include <{example}>");
        match toolchain.find(role, None) {
            Ok(tool) if release(&tool.found) <= Some(ours) => None,
            // It is written for many compilers.
            Ok(_) if part == CCCL => None,
            // There they come with `ptxas`, which must be of the linker's release.
            Ok(_) if part == CRT_HEADERS && ours.major() == 12 => None,
            Ok(tool) => mismatch(&tool.found, nvrtc, &format!("{effect} may not compile"), search),
            Err(_) => {
                let message = format!(
                    "{} has no {}, so {effect} don't compile",
                    nvrtc.path().display(),
                    part.name()
                );
                let fix = search.how_to_install(&part, Some(ours));
                Some(Finding::new(FindingId::HeadersMissing, Severity::Info, message, fix))
            }
        }
    })
}
