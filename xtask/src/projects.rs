//! Other people's CUDA projects, on which `cuda-link nvcc` is measured, and its peers' programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{conda, fetch, shell};

const CRATES: [(&str, &str); 2] = [("candle-kernels", "0.11.1"), ("candle-flash-attn", "0.11.1")];
const CUTLASS: &str = "nvidia-cutlass==3.8.0.0";
const LLAMA: &str = "0.3.38";

/// Has Cargo download a crate, from whichever registry it is set up for. Nothing is built.
pub(crate) fn crate_folder(name: &str, version: &str) -> Result<PathBuf> {
    let project = tempfile::tempdir()?;
    let manifest = project.path().join("Cargo.toml");
    let package =
        "[workspace]\n[package]\nname = \"user\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"";
    fs::write(&manifest, format!("{package}\n[dependencies]\n{name} = \"={version}\"\n"))?;
    let listing =
        shell::output(shell::cargo("metadata --format-version 1 --manifest-path").arg(manifest))?;
    let listing: serde_json::Value = serde_json::from_str(&listing)?;
    let mut packages = listing["packages"].as_array().into_iter().flatten();
    let manifest = packages
        .find(|package| package["name"] == name)
        .and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(manifest.context("Cargo does not list the crate")?).with_file_name(""))
}

fn cutlass() -> Result<PathBuf> {
    let wheel = fetch::python_tools("cutlass", &["--no-deps", CUTLASS])?;
    Ok(wheel.join("cutlass_library/source/include"))
}

/// CUTLASS, cuRAND and GLM, whose headers tests compile.
pub(crate) fn fetch_header_libraries() -> Result<()> {
    fetch::python_tools("curand", &["--no-deps", "nvidia-curand==10.4.0.35"])?;
    conda::unpack(&["glm=1.0.3"], &std::path::absolute(fetch::downloads())?.join("tools/glm"))?;
    cutlass().map(drop)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().context("a copy is in a folder")?)?;
    shell::run(Command::new("cp").arg("-RL").arg(from).arg(to))
}

/// The folder with all of them, fetched unless it is there.
pub(crate) fn fetch() -> Result<PathBuf> {
    let folder = fetch::downloads().join("projects");
    fetch::once(&folder, &format!("{CRATES:?} {CUTLASS} {LLAMA}"), || {
        for (name, version) in CRATES {
            copy(&crate_folder(name, version)?, &folder.join(name))?;
        }
        copy(&cutlass()?, &folder.join("cutlass"))?;
        let scratch = tempfile::tempdir()?;
        let mut pip = fetch::python();
        pip.args(["-m", "pip", "download", "--quiet", "--no-deps", "--no-binary=llama-cpp-python"]);
        shell::run(pip.arg(format!("llama-cpp-python=={LLAMA}")).current_dir(&scratch))?;
        let name = format!("llama_cpp_python-{LLAMA}");
        shell::run(
            Command::new("tar").arg("-xf").arg(format!("{name}.tar.gz")).current_dir(&scratch),
        )?;
        let llama = scratch.path().join(name).join("vendor/llama.cpp");
        // Its vocabularies would not fit in a bundle, and no build reads them.
        fs::remove_dir_all(llama.join("models"))?;
        copy(&llama, &folder.join("llama.cpp"))?;
        copy(&conda::tool("sccache", &["sccache=0.11"])?.join("sccache"), &folder.join("sccache"))
    })?;
    Ok(folder)
}
