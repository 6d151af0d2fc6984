//! `cargo xtask check`: everything that CI asks for besides tests.

pub(crate) mod imports;
mod tools;

use anyhow::Result;

use crate::{codegen, nvml_coverage, shell};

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

/// Each feature alone. `cli` turns on all the others.
const FEATURES: [(&str, &[&str]); 3] = [
    ("cuda-dyn", &["", "serde"]),
    (
        "cuda-link",
        &["", "build", "link", "nvrtc", "nvvm", "system", "serde", "link,nvvm,system,tracing"],
    ),
    ("cudart-sys", &["", "v12", "v13"]),
];

/// `--package` for each published crate.
pub(crate) fn published_flags() -> String {
    PUBLISHED.map(|(_, package)| format!("--package {package}")).join(" ")
}

pub(crate) fn run() -> Result<()> {
    shell::run(&mut shell::cargo("fmt --all --check"))?;
    imports::check()?;
    clippy("--workspace --all-features --all-targets", "")?;
    features_and_dependencies()?;
    docs()?;
    nvml_coverage::check()?;
    codegen::check()?;
    tools::python()?;
    tools::workflows()?;
    tools::lowest_rust()
}

fn clippy(what: &str, lints: &str) -> Result<()> {
    shell::run(&mut shell::cargo(&format!("clippy --locked {what} -- -D warnings {lints}")))
}

fn features_and_dependencies() -> Result<()> {
    let lints = "-D unused_crate_dependencies -D clippy::missing_errors_doc";
    for (_, package) in PUBLISHED {
        let listed = FEATURES.iter().find(|(name, _)| *name == package);
        for features in listed.map_or(&[""][..], |(_, features)| features) {
            clippy(
                &format!("-p {package} --lib --no-default-features --features={features}"),
                lints,
            )?;
        }
    }
    clippy("--package xtask", lints)
}

/// As docs.rs builds them: with every feature, nightly's attributes and `--cfg docsrs`.
fn docs() -> Result<()> {
    let mut doc =
        shell::cargo(&format!("doc --locked --all-features --no-deps --lib {}", published_flags()));
    shell::run(
        unstable(&mut doc).env("DOCS_RS", "1").env("RUSTDOCFLAGS", "--cfg docsrs -D warnings"),
    )
}

/// Allows unstable flags, in a target folder of their own so that nothing else is rebuilt.
fn unstable(command: &mut std::process::Command) -> &mut std::process::Command {
    command
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_TARGET_DIR", shell::root().join("target/unstable"))
}
