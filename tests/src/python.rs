//! Real Python environments.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{clean_command, downloads, skip_unless_strict};

/// Runs a command that must succeed, and gives what it printed.
#[track_caller]
pub fn printed(command: &mut Command) -> String {
    let output = command.output().expect("it starts");
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).expect("text")
}

/// The `uv` that `cargo xtask test` fetches.
pub fn uv() -> Option<PathBuf> {
    let uv = Some(downloads().join("tools/uv/bin/uv")).filter(|uv| uv.exists());
    if uv.is_none() {
        skip_unless_strict("run `cargo xtask test`, which fetches uv");
    }
    uv
}

/// A virtual environment.
#[derive(Debug)]
pub struct Venv(pub PathBuf);

impl Venv {
    /// One from Python's own `venv`, which takes these flags.
    pub fn new(prefix: PathBuf, flags: &[&str]) -> Option<Self> {
        let made = Command::new("python3").args(["-m", "venv"]).args(flags).arg(&prefix).output();
        if !made.is_ok_and(|output| output.status.success()) {
            skip_unless_strict("python3 -m venv does not work here");
            return None;
        }
        Some(Self(prefix))
    }

    /// Where Python itself says that packages go.
    pub fn site_packages(&self) -> PathBuf {
        let ask = ["-c", "import sysconfig; print(sysconfig.get_path('purelib'), end='')"];
        printed(Command::new(self.0.join("bin/python")).args(ask)).into()
    }

    /// `PATH`, with this environment first.
    pub fn path(&self) -> std::ffi::OsString {
        let rest = std::env::var_os("PATH").unwrap_or_default();
        let folders = [self.0.join("bin")].into_iter().chain(std::env::split_paths(&rest));
        std::env::join_paths(folders).expect("plain paths")
    }

    /// `program`, as after `activate`.
    pub fn activated(&self, program: &Path) -> Command {
        let mut command = clean_command(program);
        command.env("VIRTUAL_ENV", &self.0).env("PATH", self.path());
        command
    }
}
