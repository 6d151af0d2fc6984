//! Running other programs from the workspace root.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The workspace's folder.
pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// `cargo` with these space-separated arguments, in the workspace's folder.
pub(crate) fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root()).args(arguments.split_whitespace());
    command
}

/// Allows unstable flags, in a target folder of their own so that nothing else is rebuilt.
pub(crate) fn unstable(cargo: &mut Command) -> &mut Command {
    cargo.env("RUSTC_BOOTSTRAP", "1").env("CARGO_TARGET_DIR", root().join("target/unstable"))
}

/// Runs a command with its output shown, and fails if it does.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("could not start {command:?}"))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

/// Runs a command and returns what it wrote to stdout.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("could not start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs Cargo, and returns the name and path of each executable that it built.
pub(crate) fn executables(cargo: &mut Command) -> Result<Vec<(String, PathBuf)>> {
    let messages = output(cargo.arg("--message-format=json-render-diagnostics"))?;
    let executable = |line: &str| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        Some((message["target"]["name"].as_str()?.into(), message["executable"].as_str()?.into()))
    };
    Ok(messages.lines().filter_map(executable).collect())
}

/// The build script of a package, as a release build compiles it.
pub(crate) fn build_script(package: &str) -> Result<PathBuf> {
    let mut build = cargo("build --locked --release --message-format=json-render-diagnostics");
    let messages = output(build.args(["--package", package]))?;
    let script = |line: &str| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        let is_script = message["target"]["kind"][0] == "custom-build"
            && Path::new(message["manifest_path"].as_str()?).parent()?.ends_with(package);
        message["filenames"][0].as_str().filter(|_| is_script).map(PathBuf::from)
    };
    messages.lines().find_map(script).with_context(|| format!("{package} has no build script"))
}

pub(crate) fn is_installed(program: &str) -> bool {
    let mut command = Command::new(program);
    command.arg("--version").stdout(Stdio::null()).stderr(Stdio::null()).status().is_ok()
}
