//! What is on the machine.

use std::path::PathBuf;

use cuda_dyn::{Found, Install, Search, catalog};

use super::Entry;
use crate::driver::health::Machine;
use crate::driver::health::companions::Companion;

/// The variables in a report. They are named one by one, because a prefix could also match a secret.
const VARIABLES: &[&str] = &[
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "CUDA_PATH",
    "CUDA_HOME",
    "CUDA_ROOT",
    "CUDA_TOOLKIT_PATH",
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
    "CUDA_DISABLE_JIT",
    "CUDA_DISABLE_PTX_JIT",
    "CUDA_FORCE_JIT",
    "CUDA_FORCE_PTX_JIT",
    "CUDA_MODULE_LOADING",
    "CUDA_CACHE_DISABLE",
    "CUDA_CACHE_PATH",
    "NVIDIA_VISIBLE_DEVICES",
    "NVIDIA_DRIVER_CAPABILITIES",
    "CUDA_LINK_CACHE_DIR",
    "CUDA_DYN_ROOT",
];

pub(super) fn variables(machine: &Machine) -> Vec<(String, String)> {
    let names = VARIABLES.iter().map(|&name| name.to_owned());
    let names = names.chain(catalog::ALL.iter().map(|component| component.variable()));
    let value = |name: &str| Some(machine.variable(name)?.to_string_lossy().into_owned());
    names.filter_map(|name| value(&name).map(|value| (name, value))).collect()
}

pub(super) fn entry(found: &Found) -> Entry {
    let driver = found.file().and_then(|file| file.driver_version()).map(Into::into);
    Entry {
        name: found.component().name().into(),
        path: Some(found.path().into()),
        version: found.release().map(|release| release.to_string()).or(driver),
        found_via: Some(found.found_via().clone()),
        problem: None,
        skipped: found.skipped().to_vec(),
        components: Vec::new(),
    }
}

pub(super) fn installs(search: &Search) -> Vec<Entry> {
    let describe = |install: &Install| {
        let names = install.components().iter().map(|found| found.component().name());
        let mut names = Vec::from_iter(names);
        names.dedup();
        Entry {
            name: "install".into(),
            components: names.into_iter().map(Into::into).collect(),
            path: Some(install.root().into()),
            version: install.release().map(|release| release.to_string()),
            found_via: Some(install.found_via().clone()),
            ..Entry::default()
        }
    };
    search.installs().iter().map(describe).collect()
}

pub(super) fn driver(machine: &Machine) -> Option<Entry> {
    Some(Entry { version: machine.driver_version().map(Into::into), ..entry(machine.driver()?) })
}

pub(super) fn other_drivers(machine: &Machine) -> Vec<Entry> {
    let ours = machine.driver().and_then(Found::file);
    let copies = machine.copies(machine.loader_name(&catalog::DRIVER));
    let others = copies.iter().filter(|copy| ours.is_none_or(|ours| !copy.is(ours)));
    let entries = others.map(|copy| Entry {
        name: catalog::DRIVER.name().into(),
        path: Some(copy.path().into()),
        version: copy.version().map(Into::into),
        found_via: Some(copy.found_via().clone()),
        problem: copy.file.as_ref().err().map(ToString::to_string),
        ..Entry::default()
    });
    // Discovery also finds copies in places that the loader does not know.
    let known = machine.search.find_all(&catalog::DRIVER);
    let is_listed = |found: &&Found| {
        found.file().is_none_or(|file| {
            ours.is_some_and(|ours| ours.real_path() == file.real_path())
                || copies.iter().any(|copy| copy.is(file))
        })
    };
    let rest = known.iter().filter(|found| !is_listed(found));
    entries.chain(rest.map(|found| Entry { skipped: Vec::new(), ..entry(found) })).collect()
}

pub(super) fn companions(companions: &[Companion], machine: &Machine) -> Vec<Entry> {
    let describe = |companion: &Companion| Entry {
        name: companion.name.clone(),
        path: companion.file.as_ref().map(|(path, _)| path.clone()),
        version: companion.version.clone(),
        found_via: companion.file.as_ref().map(|(_, via)| via.clone()),
        problem: companion.problem(machine).map(|(_, problem)| problem),
        ..Entry::default()
    };
    companions.iter().map(describe).collect()
}

pub(super) fn tile_ir_compiler(companions: &[Companion]) -> Option<PathBuf> {
    let is_compiler = |companion: &&Companion| companion.role.component == catalog::DRIVER_TILEIRAS;
    let compiler = companions.iter().find(is_compiler)?;
    compiler.file.clone().filter(|_| compiler.fault.is_none()).map(|(path, _)| path)
}
