//! The parts of a toolkit that work hand in hand, and whether each pair can.

use cuda_dyn::catalog::{
    CCCL, CRT_HEADERS, CUDADEVRT, HEADERS, NVJITLINK, NVRTC, NVRTC_BUILTINS, NVVM, PTXAS, TILEIRAS,
};
use cuda_dyn::{Component, ErrorKind, Found, Search, Version};

use super::live::Live;
use super::toolkit::Toolkit;
use super::{Finding, FindingId};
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
            findings.extend(too_old(linker, &NVVM, search));
            findings.extend(too_old(linker, &NVRTC, search));
            findings.extend(self.ptxas(linker, search, live));
            let runtime = self.get(&CUDADEVRT).filter(|runtime| release(runtime) > release(linker));
            let effect = "kernels that launch kernels or sync a grid may not link";
            findings.extend(runtime.and_then(|runtime| mismatch(runtime, linker, effect, search)));
        }
        findings.extend(self.get(&NVRTC).and_then(|nvrtc| builtins(nvrtc, search)));
        findings.extend(self.get(&NVRTC).and_then(|nvrtc| headers(nvrtc, search)));
        if let Some(assembler) = self.get(&TILEIRAS)
            && let Ok(nvvm) = assembler.beside(&NVVM)
            && release(&nvvm) < release(assembler)
        {
            findings.extend(mismatch(&nvvm, assembler, "Tile IR may not compile", search));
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
            let message = format!("{refused}, so {EFFECT}");
            return Some(unusable(&message, error.fix()?).at(refused.path()));
        };
        let Some(fault) = &live.ptxas_fault else { return mismatch(ptxas, linker, EFFECT, search) };
        let summary = fault.message().lines().next().unwrap_or_default();
        let message = format!("{} does not run, so {EFFECT}: {summary}", ptxas.path().display());
        Some(unusable(&message, "install it again").at(ptxas.path()))
    }
}

fn unusable(message: &str, install: &str) -> Finding {
    let fix = format!("let it run, on a file system without `noexec`; or {install}");
    Finding::warning(FindingId::PtxasUnusable, message, fix)
}

fn too_old(linker: &Found, compiler: &Component, search: &Search) -> Option<Finding> {
    let error = search.find_set([&NVJITLINK, compiler]).err();
    let error = error.filter(|error| error.kind() == ErrorKind::Incompatible)?;
    let source = if *compiler == NVVM { "NVVM IR" } else { "CUDA C++" };
    let message = format!("{source} can't be linked with other code, because {}", error.message());
    Some(Finding::warning(FindingId::LinkerTooOld, message, error.fix()?).at(linker.path()))
}

fn mismatch(part: &Found, leader: &Found, effect: &str, search: &Search) -> Option<Finding> {
    let (own, wanted) = release(part).zip(release(leader)).filter(|(a, b)| a != b)?;
    let message = format!(
        "{} is from CUDA {own} and {} from CUDA {wanted}, so {effect}",
        part.path().display(),
        leader.path().display()
    );
    let fix = search.how_to_install(part.component(), Some(wanted));
    Some(Finding::warning(FindingId::ReleaseMismatch, message, fix).at(part.path()))
}

/// NVRTC asks the loader for its built-in functions, so they need not be in its install.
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
    Some(Finding::warning(FindingId::BuiltinsMissing, message, fix).at(path))
}

/// Newer headers use built-in functions that this NVRTC lacks.
fn headers(nvrtc: &Found, search: &Search) -> Option<Finding> {
    let ours = release(nvrtc).filter(|release| *release < BUNDLES_HEADERS)?;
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
            // CCCL is written for many compilers.
            Ok(_) if part == CCCL => None,
            // In CUDA 12 these headers come with `ptxas`, which must be of the linker's release.
            Ok(_) if part == CRT_HEADERS && ours.major() == 12 => None,
            Ok(tool) => mismatch(&tool.found, nvrtc, &format!("{effect} may not compile"), search),
            Err(_) => {
                let (path, name) = (nvrtc.path().display(), part.name());
                let message = format!("{path} has no {name}, so {effect} don't compile");
                let fix = search.how_to_install(&part, Some(ours));
                Some(Finding::info(FindingId::HeadersMissing, message, fix))
            }
        }
    })
}
