//! What the steps of one command share: their logs, their files and the cache.

use std::collections::HashMap;
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::halt::{Halt, Outcome};
use super::identity::digest;
use super::plan::Step;
use super::process::{Log, Ran, Runner};
use super::quotes::Quotes;
use super::tally::Tally;
use crate::cache::{Key, Lookup, Stored, Visit};
use crate::exec::file::Digest;
use crate::exec::seats::Want;
use crate::exec::sync::wait;
use crate::exec::{MIB, POLL, lock, note};
use crate::format::cpp::Included;
use crate::{Version, bulk};

pub(crate) struct Session<'a> {
    pub(crate) runner: Runner<'a>,
    pub(crate) visit: &'a Visit<'a>,
    pub(crate) scratch: &'a str,
    pub(crate) release: Option<Version>,
    pub(crate) tally: Mutex<Tally>,
    pub(crate) logs: Mutex<HashMap<usize, Log>>,
    /// The CPU time and the peak memory of each step's runs.
    pub(crate) spent: Mutex<HashMap<usize, (Duration, u64)>>,
    /// The temporary files that are whole.
    files: (Mutex<HashMap<String, Digest>>, Condvar),
    /// nvcc would stop at this step, so later ones are not wanted.
    first_failure: AtomicUsize,
}

/// What some steps took, and printed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Work {
    pub(crate) logs: Vec<Log>,
    pub(crate) cpu_time: Duration,
    pub(crate) kernels: u64,
    /// Whether it depends on something that its key lacks, and so must not be kept.
    pub(crate) is_fleeting: bool,
}

impl From<Ran> for Work {
    fn from(Ran { log, cpu_time, .. }: Ran) -> Self {
        Self { logs: vec![log], cpu_time, ..Self::default() }
    }
}

/// An entry of the cache: some files, packed, and the work that made them.
#[derive(Clone, Serialize, Deserialize)]
struct Entry(Vec<Bytes>, Work);

impl Stored for Entry {}

/// The key of the latest entry for some code, at whichever lines that was.
#[derive(Clone, Serialize, Deserialize)]
struct Pointer(Key, Quotes);

impl Stored for Pointer {}

impl<'a> Session<'a> {
    pub(crate) fn new(
        runner: Runner<'a>,
        visit: &'a Visit<'a>,
        scratch: &'a str,
        release: Option<Version>,
    ) -> Self {
        let ((tally, logs, spent, files), first_failure) =
            (Default::default(), AtomicUsize::new(usize::MAX));
        Self { runner, visit, scratch, release, tally, logs, spent, files, first_failure }
    }

    pub(crate) fn is_unwanted(&self, step: &Step) -> bool {
        step.index >= self.first_failure.load(SeqCst) || self.runner.cancel.is_cancelled()
    }

    /// Stops every step, if the command is to be left to nvcc or can't go on.
    pub(crate) fn heed(&self, halt: &Halt) {
        if !matches!(halt, Halt::Stopped) {
            self.first_failure.store(0, SeqCst);
        }
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        self.digest_of(file).is_some()
    }

    /// There is none until the file is whole.
    pub(crate) fn digest_of(&self, file: &str) -> Option<Digest> {
        lock(&self.files.0).get(file).copied()
    }

    /// Counts a run towards what its step cost.
    pub(crate) fn spend(&self, step: &Step, ran: Ran) -> Ran {
        let mut spent = lock(&self.spent);
        let (cpu_time, peak_bytes) = spent.entry(step.index).or_default();
        (*cpu_time, *peak_bytes) = (*cpu_time + ran.cpu_time, ran.peak_bytes.max(*peak_bytes));
        ran
    }

    /// Runs `words` for `step`, whose failure it need not be.
    pub(crate) fn try_run(&self, step: &Step, words: &[String], want: Want) -> Outcome<Ran> {
        Ok(self.spend(step, self.runner.run(words, want, &|_| self.is_unwanted(step))?))
    }

    /// Passes on a run that succeeded. The log of one that failed ends the command.
    pub(crate) fn check(&self, step: &Step, ran: Ran) -> Outcome<Ran> {
        if ran.log.status == 0 {
            return Ok(ran);
        }
        lock(&self.logs).insert(step.index, ran.log);
        self.first_failure.fetch_min(step.index, SeqCst);
        Err(Halt::Stopped)
    }

    /// Runs `words` in the place of `step`.
    pub(crate) fn run(&self, step: &Step, words: &[String]) -> Outcome<Ran> {
        self.check(step, self.try_run(step, words, want(step))?)
    }

    /// Lets other steps read a file.
    pub(crate) fn announce(&self, file: &str) -> Outcome<Digest> {
        if let Some(&known) = lock(&self.files.0).get(file) {
            return Ok(known);
        }
        let digest = blake3::Hasher::new().update_reader(fs::File::open(file)?)?.finalize().into();
        lock(&self.files.0).insert(file.into(), digest);
        self.files.1.notify_all();
        Ok(digest)
    }

    /// Writes a file and lets other steps read it, unless they may already.
    pub(crate) fn provide(&self, file: &str, bytes: &[u8]) -> Outcome<()> {
        let mut files = lock(&self.files.0);
        if !files.contains_key(file) {
            fs::write(file, bytes)?;
            files.insert(file.into(), blake3::hash(bytes).into());
            self.files.1.notify_all();
        }
        Ok(())
    }

    /// Waits until `step` may read these files.
    pub(crate) fn wait_for(&self, step: &Step, wanted: &[String]) -> Outcome<Vec<Digest>> {
        let mut files = lock(&self.files.0);
        while !self.is_unwanted(step) {
            match wanted.iter().map(|file| files.get(file).copied()).collect() {
                Some(digests) => return Ok(digests),
                None => files = wait(&self.files.1, files, 10 * POLL),
            }
        }
        Err(Halt::Stopped)
    }

    /// A step as a key has it. Its program is known by its content instead.
    pub(crate) fn describe(&self, step: &Step) -> Digest {
        let words = step.words.iter().skip(1).map(|word| word.replace(self.scratch, ""));
        let folder = step.knows_its_folder().then(working_folder);
        digest(&(step.tool, Vec::from_iter(words), folder))
    }

    pub(crate) fn is_cached(&self, key: Key) -> bool {
        self.visit.find::<Entry>(key).is_some()
    }

    /// Takes `files` from the cache, or else has `make` write them, and keeps them. A second key,
    /// which lacks line numbers, leads to them too while their messages hold for `included`.
    pub(crate) fn restore(
        &self,
        (key, without_lines): (Key, Option<Key>),
        included: &[Included],
        files: &[String],
        make: impl FnOnce() -> Outcome<Work>,
    ) -> Outcome<Work> {
        let unpack = |Entry(packed, work)| {
            let contents = packed.iter().map(|bytes: &Bytes| bulk::unpack(bytes));
            let contents: Vec<_> = contents.collect::<Option<_>>()?;
            (contents.len() == files.len()).then_some((contents, work))
        };
        let serve = |(contents, work): (Vec<Vec<u8>>, Work)| {
            files.iter().zip(contents).try_for_each(|(file, bytes)| self.provide(file, &bytes))?;
            let mut tally = lock(&self.tally);
            tally.reused += work.kernels;
            tally.saved += work.cpu_time;
            Ok(work)
        };
        let _claim = match self.visit.look_up(key, &unpack)? {
            Lookup::Hit(found) => return serve(found),
            Lookup::Miss(claim) => claim,
        };
        let pointer = without_lines.and_then(|key| self.visit.find::<Pointer>(key));
        let pointer = pointer.filter(|Pointer(_, quotes)| quotes.still_hold());
        if let Some(found) = pointer.and_then(|Pointer(key, _)| unpack(self.visit.find(key)?)) {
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
            self.visit.keep(key, Entry(packed, work.clone()));
            if let Some(without_lines) = without_lines {
                self.visit.keep(without_lines, Pointer(key, Quotes::of(&work.logs, included)));
            }
        }
        Ok(work)
    }
}

/// The working directory as the system names it, and as the shell does, which compilers prefer.
pub(crate) fn working_folder() -> [Option<std::ffi::OsString>; 2] {
    let shells =
        std::env::var_os("PWD").filter(|name| same_file::is_same_file(name, ".").unwrap_or(false));
    let systems = std::env::current_dir().ok().map(Into::into);
    [shells.or_else(|| systems.clone()), systems]
}

/// A first guess at a step's memory. Steps of one tool with inputs of about one size correct each
/// other's.
pub(crate) fn want(step: &Step) -> Want {
    want_for(step, fs::metadata(&step.operand).map_or(0, |found| found.len()))
}

/// The same for an input of this size.
pub(crate) fn want_for(step: &Step, bytes: u64) -> Want {
    use super::plan::Tool::{Cicc, Cudafe, Host, Ptxas};
    let per_byte = match step.tool {
        Cicc | Host => 100,
        Cudafe | Ptxas => 50,
        _ => return Want { memory_bytes: 64 * MIB, ..Want::default() },
    };
    Want {
        memory_bytes: 64 * MIB + per_byte * bytes,
        kind: (step.tool as u32) << 8 | bytes.leading_zeros(),
        is_pinned: false,
    }
}
