//! What the steps of one command share: their logs, their files and the cache.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::folders::Folders;
use super::halt::{Halt, Outcome};
use super::identity::digest;
use super::plan::{Step, Tool};
use super::process::{Log, Ran, Runner};
use super::remote::Launcher;
use super::tally::Tally;
use crate::cache::Visit;
use crate::exec::file::Digest;
use crate::exec::seats::Want;
use crate::exec::sync::wait;
use crate::exec::{Deadline, MIB, POLL, lock};
use crate::{Cache, CacheCounters, CancelToken, Version};

/// One call of nvcc.
pub(crate) struct Invocation<'a> {
    pub(crate) nvcc: &'a Path,
    pub(crate) arguments: &'a [OsString],
    pub(crate) cancel: &'a CancelToken,
    pub(crate) launcher: Option<Launcher>,
    /// Whether another machine has asked for it.
    pub(crate) is_on_node: bool,
}

pub(crate) struct Session<'a> {
    pub(crate) command: &'a Invocation<'a>,
    pub(crate) runner: Runner<'a>,
    pub(crate) visit: Visit<'a>,
    unshared: Visit<'a>,
    pub(crate) folders: Folders,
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

impl Work {
    pub(crate) fn with_logs(self, change: impl Fn(&[u8]) -> Vec<u8>) -> Self {
        let changed = |Log { status, stdout, stderr }| Log {
            status,
            stdout: change(&stdout).into(),
            stderr: change(&stderr).into(),
        };
        Self { logs: self.logs.into_iter().map(changed).collect(), ..self }
    }
}

impl From<Ran> for Work {
    fn from(Ran { log, cpu_time, .. }: Ran) -> Self {
        Self { logs: vec![log], cpu_time, ..Self::default() }
    }
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        command: &'a Invocation<'a>,
        runner: Runner<'a>,
        (cache, folders): (&'a Cache, Folders),
        release: Option<Version>,
    ) -> Self {
        let visit = || {
            let deadline = Deadline::new(None).cancelled_by([Some(runner.cancel.clone()), None]);
            let visit = Visit::new(cache, deadline);
            if command.is_on_node { visit.without_claims() } else { visit }
        };
        let (visit, unshared) = (visit(), visit().without_store());
        let scratch = runner.scratch.to_str().unwrap_or_default();
        let ((tally, logs, spent, files), first_failure) =
            (Default::default(), AtomicUsize::new(usize::MAX));
        Self {
            command,
            runner,
            visit,
            unshared,
            folders,
            scratch,
            release,
            tally,
            logs,
            spent,
            files,
            first_failure,
        }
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
        self.add_cost(step.index, (ran.cpu_time, ran.peak_bytes));
        ran
    }

    pub(crate) fn add_cost(&self, step: usize, (time, bytes): (Duration, u64)) {
        let mut spent = lock(&self.spent);
        let (cpu_time, peak_bytes) = spent.entry(step).or_default();
        (*cpu_time, *peak_bytes) = (*cpu_time + time, bytes.max(*peak_bytes));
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
        // `fatbinary` writes some of its flags into the fatbin.
        let hide = |word: String| match step.tool {
            Tool::Fatbinary => Bytes::from(word),
            _ => Vec::from(self.folders.hide(word.as_bytes())).into(),
        };
        let folder = step.knows_its_folder().then(working_folder);
        digest(&(step.tool, Vec::from_iter(words.map(hide)), folder, self.folders.are_left_out()))
    }

    pub(crate) fn describe_all(&self, steps: &[Step]) -> Digest {
        digest(&Vec::from_iter(steps.iter().map(|step| self.describe(step))))
    }

    /// Where a step's entries go. The front ends' are large, and have the sources' paths in them.
    pub(crate) fn visit_for(&self, step: &Step) -> &Visit<'a> {
        if matches!(step.tool, Tool::Cudafe | Tool::Cicc) { &self.unshared } else { &self.visit }
    }

    /// Counts the command, has its results sent, and gives the warnings that are our own.
    pub(crate) fn end(self, counts: CacheCounters) -> Vec<String> {
        self.unshared.warnings().into_iter().for_each(|warning| self.visit.warn(warning));
        self.visit.end(counts)
    }
}

/// The working directory as the system names it, and as the shell does, which compilers prefer.
pub(crate) fn working_folder() -> [Option<OsString>; 2] {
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
    use Tool::{Cicc, Cudafe, Host, Ptxas};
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
