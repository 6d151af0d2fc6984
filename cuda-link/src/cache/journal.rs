//! A line for each recent compile, from which the user can learn why a build was slow.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use super::Cache;
use super::disk::private;

/// A file that has grown past this takes the place of the older one.
const LONGEST_BYTES: u64 = 8 << 20;

impl Cache {
    /// The older file, and the one that is written to.
    pub(super) fn journal_files(&self) -> Option<[PathBuf; 2]> {
        let folder = self.local()?.folder;
        Some(["journal.old", "journal"].map(|name| folder.join(name)))
    }

    pub(crate) fn add_to_journal(&self, line: &str) -> io::Result<()> {
        let (Some(local), Some([older, newer])) = (self.local(), self.journal_files()) else {
            return Ok(());
        };
        local.create_folder()?;
        match newer.symlink_metadata() {
            // Opening a pipe of that name would block.
            Ok(found) if !found.is_file() => return Err(io::ErrorKind::InvalidData.into()),
            Ok(found) if found.len() > LONGEST_BYTES => fs::rename(&newer, older)?,
            _ => {}
        }
        // One write is whole, however many processes add theirs.
        private().append(true).open(newer)?.write_all(format!("{line}\n").as_bytes())
    }

    /// The lines, from the oldest.
    pub(crate) fn journal(&self) -> String {
        let files = self.journal_files().into_iter().flatten().filter(|file| file.is_file());
        let bytes = Vec::from_iter(files.flat_map(fs::read)).concat();
        String::from_utf8_lossy(&bytes).into()
    }
}
