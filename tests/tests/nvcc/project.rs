//! A folder of sources, with a cache and a budget of its own.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use cuda_link::nvcc::Tally;
use tempfile::TempDir;

/// Leaves the test if something is absent. What found that out has said so.
macro_rules! need {
    ($found:expr) => {
        match $found {
            Some(found) => found,
            None => return,
        }
    };
}
pub(crate) use need;

/// The nvcc of a release: from conda-forge for CUDA 12, whose wheels have none.
pub(crate) fn nvcc(name: &'static str) -> Option<PathBuf> {
    let release = tests::release(name)?;
    let path = match release.version.major() {
        12 => std::path::absolute(tests::downloads().join(format!("tools/nvcc-{name}/bin/nvcc")))
            .unwrap(),
        _ => release.file("", "bin/nvcc"),
    };
    if !path.exists() {
        tests::skip_unless_strict(&format!("nvcc {name} is absent: run `cargo xtask test`"));
    }
    path.exists().then_some(path)
}

pub(crate) struct Project {
    root: TempDir,
    pub(crate) nvcc: PathBuf,
}

/// What one command did with the kernels of its sources.
#[derive(Debug, PartialEq)]
pub(crate) enum Route {
    Compiled,
    Reused,
    LeftToNvcc,
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[track_caller]
pub(crate) fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}{}",
        text(&output.stdout),
        text(&output.stderr)
    );
    output
}

impl Project {
    pub(crate) fn new(release: &'static str) -> Option<Self> {
        let project = Self { root: TempDir::new().unwrap(), nvcc: nvcc(release)? };
        ["src", "tmp"].into_iter().for_each(|name| fs::create_dir(project.aside(name)).unwrap());
        for name in ["small.cu", "small.cuh", "many.cu"] {
            fs::copy(tests::input("nvcc").join(name), project.path(name)).unwrap();
        }
        Some(project)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.aside("src").join(name)
    }

    /// The wheels or the conda prefix that its nvcc is from.
    pub(crate) fn root_of_cuda(&self) -> &Path {
        let is_root =
            |folder: &&Path| ["nvidia", "conda-meta"].iter().any(|name| folder.join(name).exists());
        self.nvcc.ancestors().find(is_root).unwrap()
    }

    /// A path that is not among the sources.
    pub(crate) fn aside(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn write_script(&self, name: &str, body: &str) -> PathBuf {
        // A file that this process had open could not be run while another test's child has it too.
        self.write("script.txt", format!("#!/bin/sh\n{body}\n"));
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        succeed(self.command("cp").args(["script.txt", name]));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        self.path(name)
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Every file among the sources.
    pub(crate) fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let names =
            text(&succeed(self.command("find").args(["-type", "f", "-printf", "%P\n"])).stdout);
        names.lines().map(|name| (name.into(), self.read(name))).collect()
    }

    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = tests::clean_command(program.as_ref());
        command.current_dir(self.path("")).env("TMPDIR", self.aside("tmp"));
        command
            .env("CUDA_LINK_CACHE_DIR", self.aside("cache"))
            .env("CUDA_LINK_BUDGET_DIR", self.root.path());
        command.env_remove("MAKEFLAGS").env_remove("CARGO_MAKEFLAGS").env_remove("MFLAGS");
        command
    }

    /// `line` is split at blanks, and `~` in it stands for one.
    pub(crate) fn plain(&self, line: &str) -> Command {
        let mut command = self.command(&self.nvcc);
        command.args(line.split_whitespace().map(|word| word.replace('~', " ")));
        command
    }

    pub(crate) fn ours(&self, line: &str) -> Command {
        let mut command = self.command(tests::executable());
        command.arg(&self.nvcc).args(self.plain(line).get_args());
        command
    }

    /// Runs one of our commands, and learns its route from the count that `exec` would print.
    pub(crate) fn run(&self, command: &mut Command) -> (Output, Route) {
        let tally = tempfile::NamedTempFile::new_in(self.root.path()).unwrap();
        let output = command.env("CUDA_LINK_TALLY", tally.path()).output().unwrap();
        let route = match tests::tally(tally.path()) {
            None | Some(Tally { plain: 1.., .. }) => Route::LeftToNvcc,
            Some(Tally { compiled: 0, saved, .. }) if !saved.is_zero() => Route::Reused,
            _ => Route::Compiled,
        };
        (output, route)
    }

    /// What a command that succeeds traces.
    #[track_caller]
    pub(crate) fn trace(&self, command: &mut Command) -> String {
        text(&succeed(command.env("CUDA_LINK_LOG", "1")).stderr)
    }

    /// Gives a command an empty cache.
    pub(crate) fn clean<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("CUDA_LINK_CACHE_DIR", TempDir::new_in(self.root.path()).unwrap().keep())
    }
}
