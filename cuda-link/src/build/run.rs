//! One build from end to end: list, choose, compile, write, watch.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use super::cargo::Cargo;
use super::choice::Plan;
use super::headers::Headers;
use super::library;
use super::module::{self, Fatbin};
use super::recipe::{Product, Recipe};
use super::sources::Source;
use super::together::{Job, compile_all};
use super::watch::Watcher;
use super::with_linker::WithLinker;
use super::with_nvcc::WithNvcc;
use crate::exec::lock;
use crate::output::write_whole;
use crate::{Cache, Error, Input, Limits, Result, bulk};

/// How long a build waits for its store. The sender ends with the script.
const LAST_RESULTS: Duration = Duration::from_secs(10);

/// The files that this script has written, in lower case as some file systems take them.
static WRITTEN: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub(super) fn run(recipe: &Recipe, cargo: &Cargo) -> Result<()> {
    recipe.check()?;
    cargo.watch_variables(&["DOCS_RS"]);
    let (sources, folders) = recipe.sources()?;
    let files = files_of(recipe, &sources)?;
    check_unwritten(&files, &lock(&WRITTEN))?;
    let mut watcher = Watcher::new(cargo, &files[0]);
    folders.iter().for_each(|folder| watcher.entries_of(folder));
    let mut fatbins = Vec::new();
    if !cargo.is_docs_rs {
        let plan = Plan::new(recipe, &sources, cargo)?;
        plan.warnings.iter().for_each(|warning| cargo.warn_of_set_up(warning));
        let headers = Headers::default();
        fatbins = compile(recipe, &plan, cargo, &headers)?;
        headers.watch(watcher, &sources);
        Cache::user().last_words(LAST_RESULTS).inspect(|warning| cargo.warn_of_cache(warning));
    }

    let mut written = lock(&WRITTEN);
    check_unwritten(&files, &written)?;
    match recipe.product {
        Product::Fatbins => {
            module::write_fatbins(&cargo.out_dir, recipe.name(), &sources, &fatbins)?
        }
        Product::Ptx => {
            for file in files.iter().skip(1).filter(|_| cargo.is_docs_rs) {
                write_whole(&cargo.out_dir.join(file), b"")?;
            }
            module::write_texts(&cargo.out_dir, recipe.name(), &sources)?;
        }
        Product::Library(_) => {}
    }
    written.extend(files.iter().map(|file| file.to_lowercase()));
    Ok(())
}

/// A library and PTX are written here. Fatbins are returned.
fn compile(recipe: &Recipe, plan: &Plan, cargo: &Cargo, headers: &Headers) -> Result<Vec<Fatbin>> {
    let nvcc = plan
        .compiler
        .nvcc
        .as_ref()
        .map(|nvcc| WithNvcc::new(nvcc, recipe, cargo, headers))
        .transpose()?;
    let linker = WithLinker::new(&plan.compiler.toolchain, recipe, cargo, headers);
    let has_kernels = |job: &Job, has_some: bool| {
        if has_some { Ok(()) } else { recipe.excuse(job.source, &job.targets) }
    };
    match (&recipe.product, &nvcc) {
        (Product::Library(name), Some(nvcc)) => {
            let objects = compile_all(&plan.jobs, cargo, |job| {
                let object = nvcc.compile(job)?;
                has_kernels(job, library::has_content(&object)?).and(Ok(object))
            })?;
            library::make(name, objects, &plan.jobs, nvcc, cargo).and(Ok(Vec::new()))
        }
        (Product::Ptx, Some(nvcc)) => {
            let one = |job: &Job| {
                let text = Input::read(nvcc.compile(job)?)?;
                has_kernels(job, bulk::find(text.bytes(), b".entry ").is_some())
            };
            compile_all(&plan.jobs, cargo, one).and(Ok(Vec::new()))
        }
        _ => compile_all(&plan.jobs, cargo, |job| {
            let fatbin = match nvcc.as_ref().filter(|_| job.source.is_cuda()) {
                Some(_) if job.flags.is_relocatable => {
                    return Err(Error::invalid("a fatbin of relocatable code could not be loaded")
                        .with_fix("leave out -rdc, or make a `library`"));
                }
                Some(nvcc) => packed_by_nvcc(&nvcc.compile(job)?)?,
                None => linker.link(job)?,
            };
            has_kernels(job, !fatbin.kernels.is_empty()).and(Ok(fatbin))
        }),
    }
}

fn packed_by_nvcc(path: &Path) -> Result<Fatbin> {
    let input = Input::read(path)?;
    let kernels = input.inspect(&Limits::default())?.kernels().into();
    Ok(Fatbin { bytes: input.bytes().into(), kernels, real_names: Vec::new() })
}

/// The names that the build takes in `OUT_DIR`, its main one first.
fn files_of(recipe: &Recipe, sources: &[Source]) -> Result<Vec<String>> {
    if let Product::Library(name) = &recipe.product {
        return Ok(vec![format!("lib{name}.a")]);
    }
    module::check_identifiers(sources, recipe.product == Product::Fatbins)?;
    let texts = sources.iter().filter(|_| recipe.product == Product::Ptx).map(module::ptx_file);
    Ok([format!("{}.rs", recipe.name())].into_iter().chain(texts).collect())
}

fn check_unwritten(files: &[String], written: &[String]) -> Result<()> {
    files.iter().find(|file| written.contains(&file.to_lowercase())).map_or(Ok(()), |file| {
        Err(Error::invalid(format!("this script has already built {file}")).with_fix(
            "give each `Build` a `module_name` or a `library` of its own, and each source of PTX its own name",
        ))
    })
}
