//! `cargo xtask build-time`: cold release builds of fresh projects, beside one that takes cudarc.

use std::fs;
use std::time::Instant;

use anyhow::Result;

use crate::shell;

pub(crate) fn run() -> Result<()> {
    let peer = seconds(r#"cudarc = { version = "0.19", features = ["cuda-13000"] }"#)?;
    println!("| Dependency | Cold release build | Ratio |\n|---|---|---|");
    println!("| cudarc, default features and `cuda-13000` | {peer:.1} s | |");
    for features in [&["link"][..], &["system"], &["link", "nvvm", "system"]] {
        let path = shell::root().join("cuda-link");
        let ours = seconds(&format!(
            "cuda-link = {{ path = {path:?}, default-features = false, features = {features:?} }}"
        ))?;
        println!(
            "| cuda-link with `{}` | {ours:.1} s | {:.2}x |",
            features.join("`, `"),
            ours / peer
        );
    }
    Ok(())
}

fn seconds(dependency: &str) -> Result<f64> {
    let project = tempfile::tempdir()?;
    let manifest =
        "[package]\nname = \"fresh\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[dependencies]";
    fs::write(project.path().join("Cargo.toml"), format!("{manifest}\n{dependency}\n"))?;
    fs::write(project.path().join("lib.rs"), "")?;
    let cargo = |arguments| {
        shell::run(shell::cargo(arguments).current_dir(&project).env_remove("CARGO_TARGET_DIR"))
    };
    cargo("fetch --quiet")?;
    let start = Instant::now();
    cargo("build --quiet --release --offline")?;
    Ok(start.elapsed().as_secs_f64())
}
