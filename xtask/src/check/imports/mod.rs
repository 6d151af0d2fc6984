//! Imports point down the lists of rooms, and form no circle anywhere.

mod graph;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::shell;

/// A folder, and its rooms from the top down. Rooms in one entry may not import each other.
type Rooms = (&'static str, &'static [&'static str]);

#[rustfmt::skip]
const ROOMS: &[Rooms] = &[
    ("", &["hook flags", "doctor", "build install", "nvcc", "loadable", "link", "nvrtc nvvm system runtime", "targets tools", "cache output", "format", "options", "driver", "exec", "input", "arch named_nvcc tls", "error", "any_path bulk"]),
    ("link", &["fuzz linker", "fatbin program", "pipeline", "key", "join tile", "assemble optimise verify", "linked", "plan", "modules", "front", "select", "request"]),
    ("tools", &["backend", "culink nvfatbin nvjitlink tileiras", "nvrtc nvvm ptxas", "exchange methods", "caching", "commented runner", "toolchain"]),
];

pub(crate) fn check() -> Result<()> {
    let mut all = faults(&shell::root().join("cuda-link/src"), ROOMS)?;
    all.extend(faults(&shell::root().join("cuda-dyn/src"), &[])?);
    ensure!(all.is_empty(), "imports must point down:\n{}", all.join("\n"));
    Ok(())
}

/// For each room of one folder, the rooms that it imports, and one import that shows it.
type Imports = BTreeMap<String, BTreeMap<String, String>>;

fn faults(source: &Path, rooms: &[Rooms]) -> Result<Vec<String>> {
    let mut folders: BTreeMap<String, Imports> = BTreeMap::new();
    for import in graph::imports(source)? {
        let depth = import.from.iter().zip(&import.to).take_while(|(a, b)| a == b).count();
        let room = |module: &[String]| module.get(depth).cloned().unwrap_or("mod".into());
        let imports = folders.entry(import.from[..depth].join("/")).or_default();
        imports.entry(room(&import.from)).or_default().insert(room(&import.to), import.to_string());
    }
    let mut faults = Vec::new();
    for (folder, imports) in &folders {
        let order = rooms.iter().find(|(name, _)| name == folder).map(|(_, order)| *order);
        for (from, to, import) in imports
            .iter()
            .flat_map(|(from, all)| all.iter().map(move |(to, import)| (from, to, import)))
        {
            let level = |room: &str| match room {
                "mod" => Some(0),
                _ => order?
                    .iter()
                    .position(|row| row.split(' ').any(|name| name == room))
                    .map(|at| at + 1),
            };
            let fault = match (order, level(from).zip(level(to))) {
                (Some(_), None) => "has a room that xtask/src/check/imports/mod.rs does not list",
                (Some(_), Some((from, to))) if from >= to => "does not point down",
                (None, _) if leads(imports, to, from) => "is part of a circle",
                _ => continue,
            };
            faults.push(format!("{import}, which {fault}"));
        }
    }
    Ok(faults)
}

fn leads(imports: &Imports, from: &str, to: &str) -> bool {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
    while let Some(room) = pending.pop() {
        let next = imports.get(room).into_iter().flat_map(BTreeMap::keys);
        pending.extend(next.map(String::as_str).filter(|room| seen.insert(*room)));
    }
    seen.contains(to)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The faults of a crate in which `low/b.rs` has this text.
    fn faults_with(text: &str) -> Vec<String> {
        let source = tempfile::tempdir().unwrap();
        std::fs::create_dir(source.path().join("low")).unwrap();
        for (file, text) in [
            ("lib.rs", "mod high; mod low; mod twin; pub use high::High;"),
            ("high.rs", "use crate::low::A; pub struct High(A);"),
            ("twin.rs", "pub struct Twin;"),
            ("low/mod.rs", "mod a; mod b; pub(crate) use a::A; struct Low(A);"),
            ("low/a.rs", "pub struct A(super::b::B);"),
            ("low/b.rs", text),
        ] {
            std::fs::write(source.path().join(file), text).unwrap();
        }
        faults(source.path(), &[("", &["high", "low twin"])]).unwrap()
    }

    #[test]
    fn an_import_that_points_up_or_across_fails_however_it_is_written() {
        for text in [
            "use crate::high::High;",
            "use crate::{High as Other};",
            "use super::super::high::*;",
            "fn f() { let _ = crate::High::new(); }",
            "macro_rules! m { () => { $crate::high::High } }",
            "pub(crate) use crate::High;",
            "use crate::twin;",
        ] {
            let faults = faults_with(text);
            assert!(
                matches!(&faults[..], [fault] if fault.starts_with("low/b.rs imports") && fault.ends_with("point down")),
                "{text}: {faults:?}"
            );
        }
    }

    #[test]
    fn a_circle_fails_inside_a_room_too() {
        for (text, imports) in [("use super::A;", 2), ("use super::Low;", 3)] {
            let faults = faults_with(text);
            assert!(
                faults.len() == imports && faults.iter().all(|fault| fault.ends_with("circle")),
                "{faults:?}"
            );
        }
    }

    #[test]
    fn tests_docs_and_public_paths_are_no_imports() {
        for text in [
            "#[cfg(test)] mod tests { use crate::High; }",
            "/// [crate::High]\nstruct B;",
            "pub use crate::High;",
        ] {
            assert_eq!(faults_with(text), [""; 0]);
        }
    }
}
