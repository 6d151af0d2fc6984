//! The snippets in the README and the docs.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use super::Outside;
use crate::shell;

const MANIFEST: &str = r#"[package]
name = "snippets"
edition = "2024"
[dependencies]
cuda-dyn.workspace = true
cuda-link = { workspace = true, features = ["build", "system"] }
cudarc.workspace = true
"#;

fn pages() -> Result<Vec<PathBuf>> {
    let docs = fs::read_dir(shell::root().join("docs"))?.flatten().map(|page| page.path());
    Ok(docs.chain([shell::root().join("README.md")]).collect())
}

/// Runs each block of shell that starts with the command, in the installed one.
pub(super) fn run_commands(outside: &Outside) -> Result<()> {
    let path = format!("{}:{}", outside.path("bin").display(), std::env::var("PATH")?);
    let mut count = 0;
    for page in pages()? {
        let text = fs::read_to_string(page)?;
        let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
        for block in blocks
            .filter(|block| block.starts_with("cuda-link ") || block.starts_with("CUDA_LINK_"))
        {
            let mut shell = outside.with_cuda(Command::new("bash"));
            shell::run(
                shell.args(["-ec", block]).env("PATH", &path).current_dir(outside.path("user")),
            )?;
            count += 1;
        }
    }
    ensure!(count > 0, "no command was found");
    Ok(())
}

/// Writes a package with a program for each Rust snippet, and names those not marked `no_run`.
pub(super) fn write(outside: &Outside) -> Result<Vec<String>> {
    let package = outside.path("user/examples/snippets");
    fs::create_dir_all(package.join("src/bin"))?;
    fs::write(package.join("Cargo.toml"), MANIFEST)?;
    let mut runnable = Vec::new();
    for page in pages()? {
        let stem = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        for (index, block) in fs::read_to_string(&page)?.split("```rust").skip(1).enumerate() {
            let (marks, code) = block
                .split("```")
                .next()
                .and_then(|block| block.split_once('\n'))
                .unwrap_or_default();
            let name = format!("{stem}-{index}");
            let program = match code.contains("fn main") {
                true => code.to_owned(),
                false => format!(
                    "fn main() -> Result<(), Box<dyn std::error::Error>> {{\n{code}Ok(())\n}}"
                ),
            };
            fs::write(
                package.join(format!("src/bin/{name}.rs")),
                format!("#![allow(unused)]\n{program}"),
            )?;
            runnable.extend((!marks.contains("no_run")).then_some(name));
        }
    }
    ensure!(!runnable.is_empty(), "no snippet was found");
    Ok(runnable)
}

pub(super) fn run(outside: &Outside, programs: &[String]) -> Result<()> {
    let inputs = outside.path("user/tests/inputs");
    programs.iter().try_for_each(|name| shell::run(outside.program(name).current_dir(&inputs)))
}
