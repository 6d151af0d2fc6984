//! The committed listing of the public API, which makes a break show up in review.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::{PUBLISHED, published_flags, unstable};
use crate::shell;

fn listings() -> Result<Vec<(PathBuf, String)>> {
    let mut doc =
        shell::cargo(&format!("doc --locked --all-features --no-deps --lib {}", published_flags()));
    shell::run(unstable(&mut doc).env("RUSTDOCFLAGS", "-Z unstable-options --output-format json"))?;
    let listing = |(folder, _): (&str, &str)| {
        let json =
            shell::root().join(format!("target/unstable/doc/{}.json", folder.replace('-', "_")));
        // Thousands of generated types would drown the rest.
        let is_generated = folder.ends_with("-sys");
        let api = public_api::Builder::from_rustdoc_json(json)
            .omit_blanket_impls(true)
            .omit_auto_trait_impls(is_generated)
            .omit_auto_derived_impls(is_generated)
            .build()
            .context("this Rust may write another JSON format than the public-api crate reads")?;
        // Of the traits that the compiler implements, only these two are promised.
        let is_noise = |line: &String| {
            ["Freeze", "Unpin", "UnwindSafe", "StructuralPartialEq"]
                .iter()
                .any(|it| line.contains(&format!("{it} for ")))
        };
        let lines = api.items().map(|item| format!("{item}\n")).filter(|line| !is_noise(line));
        Ok((shell::root().join(format!("public-api/{folder}.txt")), lines.collect()))
    };
    PUBLISHED.into_iter().map(listing).collect()
}

pub(crate) fn write() -> Result<()> {
    fs::create_dir_all(shell::root().join("public-api"))?;
    listings()?.into_iter().try_for_each(|(path, text)| Ok(fs::write(path, text)?))
}

pub(super) fn check() -> Result<()> {
    for (path, text) in listings()? {
        ensure!(
            fs::read_to_string(&path).is_ok_and(|committed| committed == text),
            "{} is out of date: run `cargo xtask api`. A line that goes or changes is a break",
            path.display()
        );
    }
    Ok(())
}
