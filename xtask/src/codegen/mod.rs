//! `cargo xtask codegen`: the committed bindings, from NVIDIA's pinned headers.

mod bindings;
mod clang;
mod constants;
mod header;
mod layouts;
mod render;
mod specs;

use std::fs;

use anyhow::{Context, Result, ensure};

use self::bindings::Bindings;
use self::specs::{SPECS, Spec};
use crate::fetch::{self, Platform};
use crate::shell;

/// The bindings are made for the first, and must come out the same for the others. MinGW has
/// MSVC's layouts, and unlike MSVC gives enums the signedness that they have on Linux.
const TARGETS: [&str; 3] =
    ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "x86_64-pc-windows-gnu"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write nothing, and fail if a committed file is stale or wrong for some platform
    #[arg(long)]
    check: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if args.check { check() } else { write() }
}

fn write() -> Result<()> {
    for spec in SPECS {
        for (name, text) in files(spec, TARGETS[0])? {
            if !is_committed(&name, &text) {
                let path = shell::root().join(&name);
                fs::create_dir_all(path.parent().context("a file is in a folder")?)?;
                fs::write(path, text)?;
                eprintln!("Wrote {name}");
            }
        }
    }
    Ok(())
}

/// Fails unless the committed files are what the headers give, for every platform.
pub(crate) fn check() -> Result<()> {
    for target in TARGETS {
        let mut stale = Vec::new();
        for spec in SPECS {
            let files = files(spec, target)?.into_iter();
            stale.extend(files.filter(|(name, text)| !is_committed(name, text)).map(|file| file.0));
        }
        let advice = if target == TARGETS[0] {
            "run `cargo xtask codegen` and commit the result"
        } else {
            "a declaration depends on the platform, so `cargo xtask codegen` needs a rule for it"
        };
        ensure!(stale.is_empty(), "out of date for {target}: {}\n{advice}", stale.join(", "));
    }
    eprintln!("The bindings are up to date for {}", TARGETS.join(", "));
    Ok(())
}

/// The files that come from one spec: each one's path in the workspace, and its text.
fn files(spec: &Spec, target: &str) -> Result<Vec<(String, String)>> {
    let wheels = fetch::release(spec.release, Platform::HOST)?.join("nvidia");
    let bindings = Bindings::read(spec, &wheels, target)
        .with_context(|| format!("could not generate {}", spec.output))?;
    let mut files = vec![(spec.output.to_owned(), render::module(spec, &bindings)?)];
    if let Some(name) = spec.layouts {
        files.push((format!("tests/tests/sys/generated/{name}.rs"), layouts::list(&bindings)));
    }
    Ok(files)
}

fn is_committed(name: &str, text: &str) -> bool {
    // Git may check files out with CRLF.
    fs::read_to_string(shell::root().join(name)).is_ok_and(|old| old.replace("\r\n", "\n") == text)
}
