//! `cargo xtask check`: everything that CI asks for besides tests.

pub(crate) mod imports;
mod tools;

use anyhow::Result;

use crate::steps::timed;
use crate::{codegen, nvml_coverage, shell, test};

/// The published packages, by folder.
pub(crate) const PUBLISHED: [(&str, &str); 8] = [
    ("cuda-dyn", "cuda-dyn"),
    ("cuda-link", "cuda-link"),
    ("cudart-sys", "cudart-sys"),
    ("nvfatbin-sys", "nvfatbin-sys"),
    ("nvjitlink-sys", "nvjitlink-sys"),
    ("nvml-sys", "nvidia-ml-sys"),
    ("nvrtc-sys", "nvrtc-sys"),
    ("nvvm-sys", "nvvm-sys"),
];

/// Each feature alone. The workspace's own build has them all.
const FEATURES: [(&str, &[&str]); 3] = [
    ("cuda-dyn", &["", "serde"]),
    // `link` turns on `serde`, which therefore changes only `system`.
    (
        "cuda-link",
        &["", "nvrtc", "nvvm", "link", "build", "store", "install", "system", "system,serde"],
    ),
    ("cudart-sys", &["", "v12", "v13"]),
];

/// Examples that are linted with a feature alone, to show that they need no other.
const USERS: [(&str, &str); 2] = [("link", "-p demo -p jit -p tensor"), ("system", "-p monitor")];

const STRICTER: &str = "-D unused_crate_dependencies -D clippy::missing_errors_doc";

/// `--package` for each published crate.
pub(crate) fn published_flags() -> String {
    PUBLISHED.map(|(_, package)| format!("--package {package}")).join(" ")
}

pub(crate) fn run() -> Result<()> {
    timed("lint", lint)?;
    timed("Python", tools::python)?;
    timed("workflows", tools::workflows)?;
    timed("lowest Rust", tools::lowest_rust)?;
    timed("bindings", codegen::check)?;
    timed("features", features_and_dependencies)?;
    timed("NVML coverage", nvml_coverage::check)?;
    timed("rustdoc", docs)
}

/// rustfmt, the imports and clippy.
pub(crate) fn lint() -> Result<()> {
    shell::run(&mut shell::cargo("fmt --all --check"))?;
    imports::check()?;
    clippy(&format!("{} --all-targets", test::PACKAGES), "")?;
    clippy("--package xtask --all-targets", STRICTER)
}

fn clippy(what: &str, lints: &str) -> Result<()> {
    shell::run(&mut shell::cargo(&format!("clippy --locked {what} -- -D warnings {lints}")))
}

fn features_and_dependencies() -> Result<()> {
    for (_, package) in PUBLISHED {
        let listed = FEATURES.iter().find(|(name, _)| *name == package);
        for features in listed.map_or(&[""][..], |(_, features)| features) {
            let users = USERS.iter().find(|(feature, _)| feature == features);
            let users = users.map_or("", |(_, users)| users);
            let what = format!("-p {package} {users} --no-default-features --features={features}");
            clippy(&what, STRICTER)?;
        }
    }
    Ok(())
}

/// As docs.rs builds them: with every feature, nightly's attributes and `--cfg docsrs`.
fn docs() -> Result<()> {
    let mut doc =
        shell::cargo(&format!("doc --locked --all-features --no-deps --lib {}", published_flags()));
    shell::run(
        shell::unstable(&mut doc)
            .env("DOCS_RS", "1")
            .env("RUSTDOCFLAGS", "--cfg docsrs -D warnings"),
    )
}
