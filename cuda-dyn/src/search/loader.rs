//! The places where the system's loader looks.

use std::path::{Path, PathBuf};

use super::pattern;
use super::place::{Location, Place};
use crate::environment::named_folder;
use crate::inspect::reader::{Reader, number, string, tail};
use crate::inspect::{Image, RunPath};
use crate::platform::Processor;
use crate::{Environment, FoundVia};

/// The variable that lists folders for the loader.
pub(super) fn path_variable(environment: &Environment) -> &'static str {
    if environment.platform().windows { "PATH" } else { "LD_LIBRARY_PATH" }
}

/// In the loader's order, less the working directory.
pub(super) fn places(environment: &Environment) -> Vec<Place> {
    let name = path_variable(environment);
    let listed = Place::folders(environment.folders(name), &FoundVia::Variable(name.into()));
    let program = environment.is_this_process.then(std::env::current_exe).and_then(Result::ok);
    if environment.platform().windows {
        let own = program.as_deref().and_then(Path::parent).map(Path::to_path_buf);
        let windows = environment.folder("SystemRoot").unwrap_or(environment.path("Windows"));
        let system = Place::folders([windows.join("System32")], &FoundVia::SystemFolder);
        return [Place::folders(own, &FoundVia::RunPath), system, listed].concat();
    }

    let (own, comes_first) = program.and_then(|program| run_path(&program)).unwrap_or_default();
    let own = Place::folders(own, &FoundVia::RunPath);
    let cache = Place { location: Location::LoaderCache, via: FoundVia::LoaderCache };
    let triple = triple(environment);
    let system = [&format!("/lib/{triple}"), &format!("/usr/lib/{triple}")].map(String::clone);
    let system =
        system.iter().map(String::as_str).chain(["/lib64", "/usr/lib64", "/lib", "/usr/lib"]);
    let system = Place::folders(system.map(|at| environment.path(at)), &FoundVia::SystemFolder);
    let [first, second] = if comes_first { [own, listed] } else { [listed, own] };
    [first, second, vec![cache], system].concat()
}

pub(super) fn triple(environment: &Environment) -> &'static str {
    match environment.platform().processor {
        Processor::Aarch64 => "aarch64-linux-gnu",
        _ => "x86_64-linux-gnu",
    }
}

fn run_path(program: &Path) -> Option<(Vec<PathBuf>, bool)> {
    let image = Image::read(&Reader::open(program, "a program").ok()?, "a program").ok()?;
    let RunPath { list, comes_first } = image.run_path?;
    let origin = program.parent().filter(|_| !crate::process::is_privileged());
    let folders = list.split(|byte| *byte == b':').filter_map(|entry| {
        let entry = path_from_bytes(entry);
        match entry.strip_prefix("$ORIGIN").or(entry.strip_prefix("${ORIGIN}")) {
            Ok(rest) => Some(origin?.join(rest)),
            Err(_) => named_folder(&entry),
        }
    });
    Some((folders.collect(), comes_first))
}

/// The files that `/etc/ld.so.cache` lists under a name, in the loader's order.
pub(super) fn cached(environment: &Environment, name: &str) -> Vec<PathBuf> {
    const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
    const HEADER_SIZE: u64 = 48;
    const ENTRY_SIZE: usize = 24;
    let file = Reader::open(&environment.path("/etc/ld.so.cache"), "a cache");
    let bytes = file.and_then(|file| file.read(0, file.len())).unwrap_or_default();
    // Before glibc 2.32, a table in an older format came first.
    let start = memchr::memmem::find(&bytes, MAGIC);
    let cache = start.and_then(|start| bytes.get(start..)).unwrap_or_default();
    let abi = match environment.platform().processor {
        Processor::Aarch64 => 0x0a,
        _ => 0x03,
    };
    let entries = tail(cache, HEADER_SIZE).unwrap_or_default().chunks_exact(ENTRY_SIZE);
    let paths = entries.take(number::<4>(cache, 20).unwrap_or(0) as usize).filter_map(|entry| {
        let field = |at| string(cache, number::<4>(entry, at).ok()?).ok();
        let is_wanted =
            number::<1>(entry, 1) == Ok(abi) && pattern::matches(name, field(4)?, false);
        is_wanted.then(|| Some(environment.path(path_from_bytes(field(8)?))))?
    });
    paths.collect()
}

fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}
