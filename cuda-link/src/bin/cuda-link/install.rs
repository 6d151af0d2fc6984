//! `cuda-link install`.

use std::cell::Cell;

use clap::builder::PossibleValuesParser;
use cuda_link::cuda_dyn::{Search, catalog};
use cuda_link::install::{self, Installed, Installs, Progress};
use cuda_link::{Result, Version};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::output::{self, Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Such as 13.0 [default: the newest that the driver and the GPUs can run]
    #[arg(value_parser = release)]
    release: Option<Version>,
    /// Also install this; may be repeated
    #[arg(long, value_name = "LIBRARY", value_delimiter = ',', value_parser = PossibleValuesParser::new(install::LIBRARIES))]
    with: Vec<String>,
    /// Show the installed releases, and those that can be installed
    #[arg(long, conflicts_with_all = ["release", "with", "remove"])]
    list: bool,
    /// Remove the release
    #[arg(long, requires = "release", conflicts_with = "with")]
    remove: bool,
}

/// NVIDIA's updates of a release, such as 13.0.2, have a third number.
fn release(text: &str) -> Result<Version, &'static str> {
    let release = text.parse().ok().filter(|release: &Version| release.patch().is_none());
    release.ok_or("expected two numbers, such as 13.0")
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    let installs = Installs::user()?;
    match args.release {
        _ if args.list => list(&installs, output),
        Some(release) if args.remove => {
            let removed = with_progress(output, |tell| installs.remove(release, tell))?;
            output.report(|| fields(&removed), || format!("Removed {}", describe(&removed)));
        }
        Some(release) => add(&installs, release, &args.with, output)?,
        None => {
            let (release, reason) = install::fitting_release()?;
            output.note(&format!("Choosing CUDA {release}: {reason}"));
            add(&installs, release, &args.with, output)?;
        }
    }
    Ok(())
}

fn list(installs: &Installs, output: &Output) {
    let (installed, available) = (installs.list(), install::releases());
    let json = || json!({ "installed": Vec::from_iter(installed.iter().map(fields)), "available": available });
    output.report(json, || {
        let available = Vec::from_iter(available.iter().map(Version::to_string)).join(", ");
        let lines = installed.iter().map(|installed| describe(installed) + "\n");
        format!("{}These can be installed: {available}", String::from_iter(lines))
    });
}

fn add(installs: &Installs, release: Version, libraries: &[String], output: &Output) -> Result<()> {
    let parts = install::WORKING_SET.iter().copied().chain(libraries.iter().map(String::as_str));
    let parts = Vec::from_iter(parts);
    let installed = with_progress(output, |tell| installs.install(release, &parts, tell))?;
    output.report(|| fields(&installed), || format!("Installed {}", describe(&installed)));
    if release.major() == 12 {
        output.remark(
            "note: CUDA 12's wheels have no nvcc, which host code needs; conda-forge has one",
        );
    }
    if let Ok([first]) = Search::new().find_set([&catalog::NVRTC])
        && !first.path().starts_with(&installed.path)
    {
        let (first, path) = (first.path().display(), installed.path.display());
        output.remark(&format!(
            "note: {first} is found first; to use this install, set CUDA_DYN_ROOT={path}"
        ));
    }
    Ok(())
}

/// Each download gets a line, and on a terminal a bar.
fn with_progress<T>(output: &Output, work: impl FnOnce(&dyn Fn(Progress)) -> T) -> T {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}");
    let bar =
        ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let (current, note) = (Cell::new(None), |line: String| bar.suspend(|| output.note(&line)));
    let outcome = work(&|progress| match progress {
        Progress::Waiting(path) => {
            note(format!("Waiting for another run that works on {}", path.display()))
        }
        Progress::Downloading(wheel, done, total) => {
            let last = current.replace(Some(wheel.file));
            if last.is_none() {
                note(format!(
                    "These files are NVIDIA's, and using them accepts its licence: {}",
                    install::LICENCE
                ));
            }
            if last != Some(wheel.file) {
                note(format!("Fetching {}", wheel.file));
                bar.set_message(wheel.part);
            }
            bar.set_length(total.unwrap_or(done));
            bar.set_position(done);
        }
        Progress::Unpacking(wheel) => bar.set_message(format!("unpacking {}", wheel.part)),
    });
    bar.finish_and_clear();
    outcome
}

fn parts(installed: &Installed) -> Vec<&str> {
    installed.wheels.iter().map(|wheel| wheel.part).collect()
}

fn describe(installed: &Installed) -> String {
    let Installed { release, path, bytes, .. } = installed;
    format!(
        "CUDA {release} in {}, {}: {}",
        path.display(),
        HumanBytes(*bytes),
        parts(installed).join(", ")
    )
}

fn fields(installed: &Installed) -> Value {
    let Installed { release, path, bytes, .. } = installed;
    json!({ "version": release, "path": output::path(path), "bytes": bytes, "parts": parts(installed) })
}
