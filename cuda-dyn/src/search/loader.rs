//! The places where the system's loader looks.

use std::path::{Path, PathBuf};

use super::pattern;
use super::place::{Location, Place};
use crate::environment::named_folder;
use crate::inspect::reader::{Reader, string, tail};
use crate::inspect::{Image, RunPath};
use crate::platform::Processor;
use crate::{Environment, FoundVia, process};

/// The variable that lists folders for the loader.
pub(super) fn path_variable(environment: &Environment) -> &'static str {
    if environment.platform().windows { "PATH" } else { "LD_LIBRARY_PATH" }
}

/// What becomes of the variable's entries that start with `$ORIGIN`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Expanded,
    LeftOut,
}

fn program(environment: &Environment) -> Option<PathBuf> {
    environment.is_this_process.then(std::env::current_exe)?.ok()
}

/// The folders in the loader's variable.
pub(super) fn listed(environment: &Environment, origin: Origin) -> Vec<PathBuf> {
    let entries = environment.entries(path_variable(environment));
    let expands = origin == Origin::Expanded && !environment.platform().windows;
    let program = expands.then(|| program(environment)).flatten();
    entries.into_iter().filter_map(|entry| folder(entry, program.as_deref())).collect()
}

/// The folder that an entry names, where `$ORIGIN` is the folder of `file`.
fn folder(entry: &Path, file: Option<&Path>) -> Option<PathBuf> {
    let origin = file.and_then(Path::parent).filter(|_| !process::is_privileged());
    match entry.strip_prefix("$ORIGIN").or(entry.strip_prefix("${ORIGIN}")) {
        Ok(rest) => Some(origin?.join(rest)),
        // `$LIB` and `$PLATFORM` are the loader's words too, and no folders of the working one.
        Err(_) if entry.as_os_str().as_encoded_bytes().starts_with(b"$") => None,
        Err(_) => named_folder(entry),
    }
}

/// Where the shared library that holds this code would look. On Windows that is its own folder.
pub(super) fn own_run_path(environment: &Environment) -> Vec<PathBuf> {
    let library = environment.is_this_process.then(process::own_library).flatten();
    let folders = library.and_then(|library| match environment.platform().windows {
        true => Some(vec![library.parent()?.into()]),
        false => Some(run_path(&library)?.0),
    });
    folders.unwrap_or_default()
}

/// Lists the places in the loader's order, without the working directory.
pub(super) fn places(environment: &Environment, origin: Origin) -> Vec<Place> {
    let name = path_variable(environment);
    let listed = Place::folders(listed(environment, origin), &FoundVia::Variable(name.into()));
    let program = program(environment);
    if environment.platform().windows {
        let own = program.as_deref().and_then(Path::parent).map(Path::to_path_buf);
        let windows = environment.folder("SystemRoot").unwrap_or(environment.path("Windows"));
        let system = Place::folders([windows.join("System32")], &FoundVia::SystemFolder);
        return [Place::folders(own, &FoundVia::RunPath), system, listed].concat();
    }

    let (own, comes_first) = program.and_then(|program| run_path(&program)).unwrap_or_default();
    let own = Place::folders(own, &FoundVia::RunPath);
    let cache = Place::new(Location::LoaderCache, FoundVia::LoaderCache);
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
    let entries = list.split(|byte| *byte == b':').map(path_from_bytes);
    Some((entries.filter_map(|entry| folder(&entry, Some(program))).collect(), comes_first))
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
    let number =
        |bytes: &[u8], at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let paths = entries.take(number(cache, 20).unwrap_or(0) as usize).filter_map(|entry| {
        let field = |at| string(cache, number(entry, at)?.into()).ok();
        let is_wanted = entry.get(1) == Some(&abi) && pattern::matches(name, field(4)?, false);
        is_wanted.then(|| Some(environment.path(path_from_bytes(field(8)?))))?
    });
    paths.collect()
}

pub(super) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}
