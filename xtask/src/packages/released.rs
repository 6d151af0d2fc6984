//! Programs that were written against a released commit still build, and its API is still there.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use super::Outside;
use crate::check::PUBLISHED;
use crate::shell;

const RELEASED: &str = "3e8e772";

fn git(arguments: &str) -> Command {
    let mut git = Command::new("git");
    git.current_dir(shell::root()).args(arguments.split(' '));
    git
}

pub(super) fn check(outside: &Outside) -> Result<()> {
    if !git(&format!("cat-file -e {RELEASED}")).output().is_ok_and(|it| it.status.success()) {
        eprintln!("SKIPPED the released examples: this copy has no commit {RELEASED}");
        return Ok(());
    }
    let (archive, folder) = (outside.path("released.tar"), outside.path("released"));
    shell::run(git(&format!("archive {RELEASED} examples public-api -o")).arg(&archive))?;
    fs::create_dir(&folder)?;
    shell::run(Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(&folder))?;
    for listing in PUBLISHED.map(|(name, _)| format!("public-api/{name}.txt")) {
        let now = fs::read_to_string(shell::root().join(&listing))?;
        let then = fs::read_to_string(folder.join(&listing)).unwrap_or_default();
        let now = std::collections::HashSet::<&str>::from_iter(now.lines());
        let lost = Vec::from_iter(then.lines().filter(|line| !now.contains(line)));
        ensure!(lost.is_empty(), "{listing} has lost {lost:#?}");
    }
    Outside::cut_off_from_tests(&folder)?;
    for name in ["Cargo.toml", "Cargo.lock"] {
        fs::copy(outside.path("user").join(name), folder.join(name))?;
    }
    shell::run(outside.cargo("build --workspace").current_dir(folder))
}
