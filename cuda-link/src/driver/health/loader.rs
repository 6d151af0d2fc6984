//! What the system's loader would take, and how to make it take something else.

use std::fs;
use std::path::Path;

use cuda_dyn::{Candidate, FoundVia, LibraryFile, Reason};

use super::{Machine, folder_of};

/// A file in one of the loader's places.
pub(crate) struct LoaderFile {
    candidate: Candidate,
    /// A library for this machine, or why it is none.
    pub(crate) file: Result<LibraryFile, Reason>,
}

impl LoaderFile {
    pub(crate) fn path(&self) -> &Path {
        self.candidate.path()
    }

    pub(crate) fn found_via(&self) -> &FoundVia {
        self.candidate.found_via()
    }

    pub(crate) fn version(&self) -> Option<&str> {
        self.file.as_ref().ok()?.driver_version()
    }

    /// Whether the loader stops here, be it to load the file or to fail.
    pub(super) fn is_taken(&self) -> bool {
        use Reason::{Absent, Dangling, Unreadable, WrongPlatform};
        !matches!(self.file, Err(Absent | Dangling(_) | Unreadable(_) | WrongPlatform(_)))
    }

    pub(crate) fn is_stub(&self) -> bool {
        matches!(self.file, Err(Reason::Stub))
    }

    pub(crate) fn is(&self, other: &LibraryFile) -> bool {
        self.file.as_ref().is_ok_and(|file| file.real_path() == other.real_path())
    }

    /// As in `/usr/lib/libcuda.so.1 (via the loader's cache)`.
    pub(super) fn describe(&self) -> String {
        format!("{} (via {})", self.path().display(), self.found_via())
    }
}

impl Machine {
    pub(super) fn inspect(&self, path: &Path) -> Result<LibraryFile, Reason> {
        match LibraryFile::inspect(path)? {
            file if file.platform() != self.environment().platform() => {
                Err(Reason::WrongPlatform(file.platform()))
            }
            file if file.is_stub() => Err(Reason::Stub),
            file => Ok(file),
        }
    }

    /// The files of this name in the loader's order, each once.
    pub(crate) fn copies(&self, name: &str) -> Vec<LoaderFile> {
        let mut seen = Vec::new();
        let candidates = self.search.loader_candidates(name).into_iter().filter(|candidate| {
            let real = candidate.path().canonicalize().unwrap_or(candidate.path().into());
            let is_new = !seen.contains(&real);
            seen.push(real);
            is_new
        });
        let inspect =
            |candidate: Candidate| LoaderFile { file: self.inspect(candidate.path()), candidate };
        candidates.map(inspect).collect()
    }

    /// What a request for this name gets.
    pub(super) fn taken(&self, name: &str) -> Option<LoaderFile> {
        self.copies(name).into_iter().find(LoaderFile::is_taken)
    }

    /// How to stop the loader, or a choice, from leading to `file`.
    pub(crate) fn removal(&self, file: &Path, via: &FoundVia) -> String {
        let folder = folder_of(file);
        let shown = folder.display();
        match via {
            FoundVia::Variable(name) if name.starts_with("CUDA_DYN_") => {
                format!("run `unset {name}`")
            }
            FoundVia::Variable(name) if name == "LD_LIBRARY_PATH" => {
                let list = self.variable(name).unwrap_or_default();
                let list = list.to_string_lossy();
                let is_folder =
                    |entry: &str| std::path::absolute(entry).is_ok_and(|path| path == folder);
                let is_literal = list.split([':', ';']).any(is_folder);
                // Otherwise `$ORIGIN` led to it.
                let is_removed = |entry: &str| {
                    if is_literal { is_folder(entry) } else { entry.starts_with('$') }
                };
                let stays = |entry: &&str| !entry.is_empty() && !is_removed(entry);
                let command = match Vec::from_iter(list.split([':', ';']).filter(stays)).join(":") {
                    rest if rest.is_empty() => format!("unset {name}"),
                    rest => format!("export {name}={}", quoted(rest.as_ref())),
                };
                format!("remove {shown} from {name}: `{command}`")
            }
            FoundVia::Variable(name) => format!("remove {shown} from {name}"),
            FoundVia::RunPath => format!("link the program without {shown} in its run path"),
            FoundVia::Caller => format!("do not choose {} in the program", file.display()),
            FoundVia::AlreadyLoaded => {
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                let candidates = self.search.loader_candidates(&name);
                match candidates.iter().find(|candidate| candidate.path() == file) {
                    Some(candidate) => self.removal(file, candidate.found_via()),
                    None => format!("stop the program from loading {}", file.display()),
                }
            }
            FoundVia::LoaderCache => match self.configuration_of(folder) {
                Some(list) => format!("remove {shown} from {list}, and run `sudo ldconfig`"),
                None => format!(
                    "remove {} or the package that holds it, and run `sudo ldconfig`",
                    file.display()
                ),
            },
            _ => format!("remove {} or the package that holds it", file.display()),
        }
    }

    /// The file that tells `ldconfig` about a folder, unless the system's own libraries are there.
    fn configuration_of(&self, folder: &Path) -> Option<String> {
        let lists = |file: &Path| {
            let text = fs::read_to_string(file).unwrap_or_default();
            text.lines().any(|line| self.path(line.trim()) == folder)
        };
        let files =
            self.list("/etc/ld.so.conf.d").into_iter().chain([self.path("/etc/ld.so.conf")]);
        let file = files.into_iter().find(|file| lists(file))?;
        (!folder.join("libc.so.6").exists()).then(|| file.display().to_string())
    }
}

/// The command that makes the loader look in `folder` first.
pub(super) fn put_first(folder: &Path) -> String {
    // An empty entry would stand for the working directory.
    format!("export LD_LIBRARY_PATH={}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}", quoted(folder))
}

/// The command that makes `link` a symbolic link to `target`.
pub(super) fn link(target: &Path, link: &Path) -> String {
    format!("sudo ln -sf {} {}", quoted(target), quoted(link))
}

/// A path as one word for a shell.
pub(crate) fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "/._-+:".contains(letter);
    if text.chars().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
