//! The committed listing of the public API, which makes a break show up in review.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::{PUBLISHED, published_flags, unstable};
use crate::shell;

/// rustdoc names another crate's type by its private module. These keep their first spelling.
const MOVED: [(&str, &str); 2] = [
    ("cuda_dyn::search::query::Search", "cuda_dyn::search::Search"),
    ("cuda_dyn::search::found::Found", "cuda_dyn::found::Found"),
];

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
        let respell = |line| MOVED.iter().fold(line, |it: String, (now, was)| it.replace(now, was));
        let lines = api.items().map(|item| respell(item.to_string())).filter(|it| !is_noise(it));
        let path = shell::root().join(format!("public-api/{folder}.txt"));
        let text = updated(&fs::read_to_string(&path).unwrap_or_default(), &Vec::from_iter(lines));
        Ok((path, text))
    };
    PUBLISHED.into_iter().map(listing).collect()
}

/// The `current` lines, with those that are `committed` in their old order, so that moving a
/// method to another `impl` block changes nothing.
fn updated(committed: &str, current: &[String]) -> String {
    let is_current: HashSet<&str> = current.iter().map(String::as_str).collect();
    let mut lines = Vec::from_iter(committed.lines().filter(|line| is_current.contains(line)));
    let mut known: HashSet<&str> = lines.iter().copied().collect();
    for (index, line) in current.iter().enumerate().filter(|(_, line)| known.insert(line)) {
        let before =
            current[..index].last().and_then(|it| lines.iter().position(|line| line == it));
        lines.insert(before.map_or(0, |place| place + 1), line);
    }
    lines.iter().flat_map(|line| [line, "\n"]).collect()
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

#[test]
fn a_listing_gains_and_loses_lines_but_moves_none() {
    let current = ["c", "new", "a"].map(String::from);
    assert_eq!(updated("a\ngone\nc\n", &current), "a\nc\nnew\n");
}
