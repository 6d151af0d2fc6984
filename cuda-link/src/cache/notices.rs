//! What the processes of one build tell each other of their troubles, through small files.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::Cache;
use super::disk::private;
use super::team::patience;
use crate::exec::encode;

/// A warning is given again once it has not come up for this long.
const FORGOTTEN: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, serde::Serialize)]
pub(super) enum Notice<'a> {
    /// The store kept a compile waiting in vain.
    Stall,
    /// The store did not take the latest results.
    Refusal,
    /// The user has been given a warning of this kind.
    Told(&'a str),
}

/// What stands before a warning's cause. All of a store's troubles are of one kind.
pub(crate) fn kind_of(warning: &str) -> &str {
    const OF_THE_STORE: &str = "the cache's store";
    match warning.starts_with(OF_THE_STORE) {
        true => OF_THE_STORE,
        false => warning.split(": ").next().unwrap_or_default(),
    }
}

impl Cache {
    fn notice_file(&self, notice: Notice) -> Option<PathBuf> {
        // A cluster's nodes share the folder, and need not reach the same servers.
        let machine = fs::read("/proc/sys/kernel/hostname").unwrap_or_default();
        let about = encode(&(notice, machine, self.team.as_ref().map(|team| &team.name))).ok()?;
        let name = format!("notice-{:.16}", blake3::hash(&about).to_hex());
        Some(self.local()?.folder.join(name))
    }

    /// Its age, and its text.
    pub(super) fn notice(&self, notice: Notice) -> Option<(Duration, String)> {
        // Reading a pipe of that name would block.
        let file = self.notice_file(notice).filter(|file| file.is_file())?;
        let time = file.metadata().ok()?.modified().ok()?;
        // A file server's clock may be ahead of ours.
        let age = time.elapsed().unwrap_or_else(|ahead| ahead.duration());
        Some((age, fs::read_to_string(file).ok()?))
    }

    pub(super) fn set_notice(&self, notice: Notice, text: Option<&str>) -> Option<()> {
        let (file, local) = (self.notice_file(notice)?, self.local()?);
        let Some(text) = text else { return fs::remove_file(file).ok() };
        local.create_folder().ok()?;
        let mut draft = tempfile::NamedTempFile::new_in(&local.folder).ok()?;
        draft.write_all(text.as_bytes()).ok()?;
        draft.persist(file).ok()?.set_modified(SystemTime::now()).ok()
    }

    /// The warning, while all processes leave alone a store that has stalled. Its other failures
    /// cost them no time.
    pub(super) fn stall(&self) -> Option<String> {
        let (age, warning) = self.team.as_ref().and_then(|_| self.notice(Notice::Stall))?;
        (age < patience::PAUSE).then_some(warning)
    }

    /// Whether no process has given a warning of this kind lately. Of many at once, one is told so.
    pub(crate) fn is_news(&self, warning: &str) -> bool {
        let told = Notice::Told(kind_of(warning));
        let (Some(file), Some(local)) = (self.notice_file(told), self.local()) else { return true };
        if self.notice(told).is_some_and(|(age, _)| age > FORGOTTEN) {
            self.set_notice(told, None);
        }
        let first = local.create_folder().and_then(|()| private().create_new(true).open(&file));
        self.set_notice(told, Some(""));
        !first.is_err_and(|cause| cause.kind() == std::io::ErrorKind::AlreadyExists)
    }

    /// Lets a new build try the store afresh.
    pub(crate) fn forget_troubles(&self) {
        self.set_notice(Notice::Stall, None);
        self.set_notice(Notice::Refusal, None);
    }
}
