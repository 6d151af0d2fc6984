//! Cargo's own stderr. Cargo shows nothing of a script until that has ended.

use std::fs::File;
use std::io::{IsTerminal, Write};

use crate::error::Escaped;

/// A line that wrapped could not be taken back.
const COLUMNS: usize = 79;

pub(super) struct Terminal {
    stderr: File,
    package: String,
    /// Whether it takes a line that changes.
    pub(super) is_live: bool,
}

impl Terminal {
    /// There is one if Cargo started this process, is not to be quiet, and writes to a terminal, a
    /// pipe or the end of a file. In any other file, Cargo's next line would overwrite ours.
    #[cfg(target_os = "linux")]
    pub(super) fn of_cargo() -> Option<Self> {
        use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
        let parent =
            std::path::PathBuf::from(format!("/proc/{}", std::os::unix::process::parent_id()));
        same_file::is_same_file(parent.join("exe"), std::env::var_os("CARGO")?)
            .ok()
            .filter(|&is_cargo| is_cargo)?;
        let is =
            |name: &str, value: &str| std::env::var_os(name).is_some_and(|found| found == value);
        let words = std::fs::read(parent.join("cmdline")).ok()?;
        let mut words = words.split(|&byte| byte == 0).take_while(|word| word != b"--");
        let is_quiet =
            words.any(|word| word == b"-q" || word == b"--quiet") || is("CARGO_TERM_QUIET", "true");
        let kind = parent.join("fd/2").metadata().ok()?.file_type();
        let state = std::fs::read_to_string(parent.join("fdinfo/2")).ok()?;
        let flags =
            i32::from_str_radix(state.split_once("flags:")?.1.split_whitespace().next()?, 8)
                .ok()?;
        if is_quiet || !(kind.is_fifo() || kind.is_char_device() || flags & libc::O_APPEND != 0) {
            return None;
        }
        let stderr = File::options()
            .append(true)
            .custom_flags(libc::O_NOCTTY)
            .open(parent.join("fd/2"))
            .ok()?;
        let is_live =
            stderr.is_terminal() && !is("TERM", "dumb") && !is("CARGO_TERM_PROGRESS_WHEN", "never");
        let [name, version] = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(std::env::var);
        Some(Self { stderr, package: format!("{}@{}", name.ok()?, version.ok()?), is_live })
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) fn of_cargo() -> Option<Self> {
        None
    }

    /// Writes a line as Cargo would.
    pub(super) fn warn(&self, line: &str) {
        let erase = if self.is_live { "\r\x1b[K" } else { "" };
        self.write(&format!("{erase}warning: {}: {line}\n", self.package));
    }

    /// Puts `line` in the place of Cargo's bar, until either of us writes again.
    pub(super) fn show(&self, line: &str) {
        self.write(&format!("\r{:.COLUMNS$}\x1b[K\r", Escaped(line).to_string()));
    }

    fn write(&self, text: &str) {
        let _ = (&self.stderr).write_all(text.as_bytes());
    }
}
