//! From objects to a static library, and the lines that have rustc link it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use cuda_dyn::{Search, catalog};
use object::{Object, ObjectSymbol};

use super::cargo::Cargo;
use super::host;
use super::together::Job;
use super::with_nvcc::WithNvcc;
use crate::{Error, ErrorKind, Input, Limits, Result};

/// Whether an object exports something, or else has a kernel that a constructor may launch.
pub(super) fn has_content(path: &Path) -> Result<bool> {
    let input = Input::read(path)?;
    let is_export = |symbol: object::Symbol| symbol.is_global() && !symbol.is_undefined();
    // With the host's LTO it is no object that we can read.
    let exports =
        object::File::parse(input.bytes()).map_or(true, |file| file.symbols().any(is_export));
    Ok(exports || input.inspect(&Limits::default()).is_ok_and(|found| !found.kernels().is_empty()))
}

pub(super) fn make(
    name: &str,
    mut objects: Vec<PathBuf>,
    jobs: &[Job],
    nvcc: &WithNvcc,
    cargo: &Cargo,
) -> Result<()> {
    let flags = || jobs.iter().map(|job| &job.flags);
    let named = Vec::from_iter(BTreeSet::from_iter(
        flags().flat_map(|flags| flags.library_folders.clone()),
    ));
    let runtime = match flags().filter_map(|flags| flags.runtime.as_deref()).next_back() {
        None | Some("static") => Some("cudart_static"),
        Some("shared") => Some("cudart"),
        Some("none") => None,
        Some(other) => {
            return Err(Error::invalid(format!("-cudart can't be {other:?}"))
                .with_fix("give static, shared or none"));
        }
    };
    let of_cuda = folder_of_runtime(&named, nvcc.nvcc, cargo);
    let of_cuda = if runtime.is_some() { Some(of_cuda?) } else { of_cuda.ok() };
    let stubs = of_cuda.as_ref().map(|folder| folder.join("stubs")).filter(|stubs| stubs.is_dir());
    let absolute = |folder: &PathBuf| std::path::absolute(folder).ok();
    let folders = Vec::from_iter(named.iter().filter_map(absolute).chain(of_cuda));

    let others = flags().flat_map(|flags| &flags.libraries).map(String::as_str);
    // rustc copies these into the crate, and they may have device code.
    let archive = |library| {
        folders
            .iter()
            .map(|folder| folder.join(format!("lib{library}.a")))
            .find(|file| file.exists())
    };
    let archives = Vec::from_iter(BTreeSet::from_iter(others.clone().filter_map(archive)));
    archives.iter().for_each(|archive| nvcc.depend_on(archive));

    let relocatable = Vec::from_iter(jobs.iter().filter(|job| {
        job.flags.is_relocatable && (job.source.is_cuda() || job.flags.language.is_some())
    }));
    if !relocatable.is_empty() {
        objects.push(link_device_code(&relocatable, &objects, [&folders, &archives], nvcc)?);
    }
    nvcc.host.build.clone().objects(&objects).try_compile(name).map_err(host::error)?;

    let wants_driver = flags().any(|flags| flags.libraries.iter().any(|library| library == "cuda"));
    for folder in folders.iter().chain(stubs.iter().filter(|_| wants_driver)) {
        cargo.tell("rustc-link-search", &format!("native={}", folder.display()));
    }
    let files = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let files = BTreeSet::from_iter(files.filter_map(|entry| entry.file_name().into_string().ok()));
    for library in others.chain((!relocatable.is_empty()).then_some("cudadevrt")).chain(runtime) {
        cargo.tell("rustc-link-lib", &link_line(library, &files));
    }
    Ok(())
}

/// Each relocatable object refers to this one, so the host's linker takes it from the archive.
fn link_device_code(
    jobs: &[&Job],
    objects: &[PathBuf],
    [folders, archives]: [&[PathBuf]; 2],
    nvcc: &WithNvcc,
) -> Result<PathBuf> {
    let targets =
        BTreeSet::from_iter(jobs.iter().flat_map(|job| &job.targets).map(|arch| arch.to_real()));
    let (flags, output) = (&jobs[0].flags, nvcc.folder.join("device-link.o"));
    let mut arguments = nvcc.arguments(flags, true, &Vec::from_iter(targets));
    arguments.extend(folders.iter().flat_map(|folder| ["-L".into(), OsString::from(folder)]));
    arguments.extend(["-dlink".into(), "-o".into(), output.clone().into()]);
    arguments.extend(jobs.iter().map(|job| objects[job.number].clone().into()));
    arguments.extend(archives.iter().map(Into::into));
    nvcc.run(&arguments, &output.with_extension("log"), "the device link").and(Ok(output))
}

/// Wheels have `libcublas.so.13`, but not the `libcublas.so` that a linker asks for.
fn link_line(library: &str, files: &BTreeSet<String>) -> String {
    let (shared, is_static) =
        (format!("lib{library}.so"), library.ends_with("_static") || library == "cudadevrt");
    match files.iter().find(|file| file.starts_with(&shared)) {
        Some(file) if *file != shared => format!("dylib:+verbatim={file}"),
        None if is_static || files.contains(&format!("lib{library}.a")) => {
            format!("static={library}")
        }
        _ => library.into(),
    }
}

/// The first folder with a CUDA runtime for the machine that the crate is built for.
fn folder_of_runtime(named: &[PathBuf], nvcc: &Path, cargo: &Cargo) -> Result<PathBuf> {
    // SAFETY: the files are only looked at.
    let found = unsafe { Search::new().file(&catalog::NVCC, nvcc) }.find(&catalog::NVCC);
    let beside = found.and_then(|found| found.beside(&catalog::CUDADEVRT));
    let own = beside.as_ref().ok().and_then(|archive| archive.path().parent()).map(PathBuf::from);
    let for_others = ["sbsa-linux", "aarch64-linux", "x86_64-linux"]
        .map(|name| nvcc.with_file_name("../targets").join(name).join("lib"));
    let target = cargo.target.as_deref().unwrap_or_default();
    let mut folders = named.iter().cloned().chain(own).chain(for_others);
    let folder = folders
        .find(|folder| has_runtime_for(target, folder))
        .and_then(|folder| std::path::absolute(folder).ok());
    folder.ok_or_else(|| match beside {
        Err(error) => error.into(),
        Ok(_) => Error::new(ErrorKind::MissingLibrary, format!("{} comes with no CUDA runtime for {target}", nvcc.display())).with_fix(
            "install the toolkit's package for that target, such as cuda-cross-sbsa; or add the flag -L with the `lib` of that target's nvidia-cuda-runtime wheel",
        ),
    })
}

fn has_runtime_for(target: &str, folder: &Path) -> bool {
    if target.contains("windows") {
        return folder.join("cudart.lib").exists();
    }
    // The first object's header follows the archive's index of symbols.
    let mut start = Vec::new();
    let read = fs::File::open(folder.join("libcudart_static.a"))
        .and_then(|file| file.take(1 << 20).read_to_end(&mut start));
    let machine =
        memchr::memmem::find(&start, b"\x7fELF").and_then(|at| start.get(at + 18).copied());
    let wanted = if target.starts_with("aarch64") {
        object::elf::EM_AARCH64
    } else {
        object::elf::EM_X86_64
    };
    read.is_ok() && machine.map(u16::from) == Some(wanted.0)
}
