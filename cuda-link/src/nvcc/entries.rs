//! The cache's entries for a source's products and for its steps.

use std::fs;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::halt::Outcome;
use super::quotes::Quotes;
use super::session::{Session, Work};
use crate::bulk;
use crate::cache::{Key, Lookup, Stored, Visit};
use crate::exec::{lock, note};
use crate::format::cpp::Included;

/// Some files, packed, and the work that made them.
#[derive(Clone, Serialize, Deserialize)]
struct Entry(Vec<Bytes>, Work);

impl Stored for Entry {}

/// The key of the latest entry for some code, at whichever lines that was.
#[derive(Clone, Serialize, Deserialize)]
struct Pointer(Key, Quotes);

impl Stored for Pointer {}

/// The content of each of `files`, unless `packed` is damaged or has another count.
pub(crate) fn unpack_all(packed: &[Bytes], files: &[String]) -> Option<Vec<Vec<u8>>> {
    (packed.len() == files.len()).then(|| packed.iter().map(|it| bulk::unpack(it)).collect())?
}

impl Session<'_> {
    /// Takes `files` from the cache, or else has `make` write them, and keeps them. A second key,
    /// which lacks line numbers, leads to them too while their messages hold for `included`.
    pub(crate) fn restore(
        &self,
        visit: &Visit,
        (key, without_lines): (Key, Option<Key>),
        included: &[Included],
        files: &[String],
        make: impl FnOnce() -> Outcome<Work>,
    ) -> Outcome<Work> {
        let unpack = |Entry(packed, work)| Some((unpack_all(&packed, files)?, work));
        let serve = |(contents, work): (Vec<Vec<u8>>, Work)| {
            files.iter().zip(contents).try_for_each(|(file, bytes)| self.provide(file, &bytes))?;
            let mut tally = lock(&self.tally);
            tally.reused += work.kernels;
            tally.saved += work.cpu_time;
            Ok(work.with_logs(|log| self.folders.show(log)))
        };
        visit.fetch([key].into_iter().chain(without_lines).filter(|_| !visit.has_here(key)));
        let _claim = match visit.look_up(key, &unpack)? {
            Lookup::Hit(found) => return serve(found),
            Lookup::Miss(claim) => claim,
        };
        let pointer = without_lines.and_then(|key| visit.find::<Pointer>(key));
        let pointer = pointer.filter(|Pointer(_, quotes)| quotes.still_hold(&self.folders));
        if let Some(found) = pointer.and_then(|Pointer(key, _)| unpack(visit.find(key)?)) {
            note!("hit", place = "the same code at other lines");
            return serve(found);
        }
        let work = make()?;
        files.iter().try_for_each(|file| self.announce(file).map(drop))?;
        if work.is_fleeting {
            return Ok(work);
        }
        let contents: Vec<Vec<u8>> = files.iter().map(fs::read).collect::<Result<_, _>>()?;
        let packed = contents.iter().map(|bytes| bulk::pack(bytes).map(Bytes::from));
        if let Some(packed) = packed.collect() {
            let portable = work.clone().with_logs(|log| self.folders.hide(log).into());
            let quotes = || Quotes::of(&portable.logs, included, &self.folders);
            let pointer = without_lines.map(|at| (at, Pointer(key, quotes())));
            visit.keep(key, Entry(packed, portable));
            pointer.into_iter().for_each(|(at, pointer)| visit.keep(at, pointer));
        }
        Ok(work)
    }
}
