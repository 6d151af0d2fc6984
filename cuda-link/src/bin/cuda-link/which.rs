//! `cuda-link which`.

use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cuda_link::cuda_dyn::{Component, Found, Search, catalog};
use cuda_link::{Result, runtime};
use serde_json::json;

use crate::output::{self, Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The library, program or data file to look for
    #[arg(value_name = "NAME", value_parser = component(), ignore_case = true)]
    component: Component,
}

fn component() -> impl TypedValueParser<Value = Component> {
    PossibleValuesParser::new(catalog::ALL.iter().map(Component::name)).try_map(|name| {
        let known = catalog::ALL.iter().find(|known| known.name().eq_ignore_ascii_case(&name));
        known.copied().ok_or("no such component")
    })
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    let found = find(&args.component)?;
    let driver = found.file().and_then(|file| file.driver_version());
    let version = release(&found, output).or(driver.map(String::from));
    let shadow = found.shadowed_by();
    let json = json!({
        "name": args.component.name(),
        "path": output::path(found.path()),
        "version": version,
        "driver_version": driver,
        "found_via": found.found_via(),
        "skipped": found.skipped(),
        "shadowed_by": shadow,
    });
    output.report(
        || json,
        || {
            let mut lines = vec![
                found.path().display().to_string(),
                format!("  version: {}", version.as_deref().unwrap_or("unknown")),
            ];
            let driver = driver.filter(|_| driver != version.as_deref());
            lines.extend(driver.map(|driver| format!("  driver: {driver}")));
            lines.push(format!("  found via: {}", found.found_via()));
            lines.extend(found.skipped().iter().map(|file| format!("  passed over: {file}")));
            lines.extend(shadow.iter().map(|file| {
                let (folder, via) =
                    (file.path().parent().unwrap_or(Path::new("")), file.found_via());
                format!(
                    "  shadowed: other libraries get the copy in {} (via {via})",
                    folder.display()
                )
            }));
            lines.join("\n")
        },
    );
    Ok(())
}

/// Finds what a link would use. A helper file comes from the install of the library it serves.
fn find(component: &Component) -> Result<Found, cuda_link::cuda_dyn::Error> {
    let search = Search::new();
    let alone = |component| search.find_set([component]).map(|[found]| found);
    let served = match component {
        _ if *component == catalog::CUDART => return search.find(component),
        _ if *component == catalog::LIBDEVICE => &catalog::NVVM,
        _ if [catalog::HEADERS, catalog::CRT_HEADERS, catalog::CCCL].contains(component) => {
            &catalog::NVRTC
        }
        _ if [catalog::PTXAS, catalog::CUDADEVRT, catalog::NVFATBIN].contains(component) => {
            &catalog::NVJITLINK
        }
        _ => return alone(component),
    };
    search.find_set([served, component]).map(|[_, found]| found).or_else(|_| alone(component))
}

/// Reads the release from the file, or else loads and asks the runtime or the driver.
fn release(found: &Found, output: &Output) -> Option<String> {
    let release = match found.release() {
        None if *found.component() == catalog::CUDART => runtime::version_of(found).map(Some),
        None if *found.component() == catalog::DRIVER => runtime::driver_release(),
        known => Ok(known),
    };
    let release = release.inspect_err(|error| output.warn(&[error.to_string()])).ok()?;
    release.map(|release| release.to_string())
}
