//! Running one program within the machine's budget.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, PipeWriter};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::console::Console;
use super::halt::{Halt, Outcome, plain};
use crate::bulk;
use crate::exec::seats::{Seat, Want};
use crate::exec::{machine, note, os};
use crate::format::replace;
use crate::{CancelToken, Error, ErrorKind};

/// Tells a cuda-link below us that its work has a seat, which it would otherwise wait for in vain.
pub(crate) const SEATED: &str = "CUDA_LINK_SEATED";

/// How often a step's memory is looked at, and whether it is still wanted.
const MEASURING: Duration = Duration::from_millis(50);

/// How long a program that writes the user's files gets to remove them.
const GRACE: Duration = Duration::from_secs(2);

/// How a step ended, and what it printed.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Log {
    pub(crate) status: i32,
    pub(crate) stdout: Bytes,
    pub(crate) stderr: Bytes,
}

impl Log {
    pub(crate) fn is_silent(&self) -> bool {
        self.stdout.is_empty() && self.stderr.is_empty()
    }

    /// The first line of each message. The others are indented.
    pub(crate) fn first_lines(&self) -> HashSet<String> {
        let text = [&self.stdout[..], b"\n", &self.stderr].concat();
        let text = String::from_utf8_lossy(&text);
        text.lines()
            .filter(|line| line.starts_with(|first: char| first != ' '))
            .map(Into::into)
            .collect()
    }
}

#[derive(Clone)]
pub(crate) struct Ran {
    pub(crate) log: Log,
    pub(crate) cpu_time: Duration,
    /// The most memory that it was seen to hold.
    pub(crate) peak_bytes: u64,
}

/// How one try at a step ended.
pub(crate) enum Attempt {
    Ran(Ran),
    /// It was stopped to free memory, and had this much.
    Yielded(u64),
    /// Something else killed it, as Linux does when memory runs out.
    Killed,
}

/// Is asked now and then, with the id of the process if it runs, whether to stop a step.
pub(crate) type IsUnwanted<'a> = &'a dyn Fn(Option<u32>) -> bool;

pub(crate) struct Runner<'a> {
    pub(crate) scratch: &'a Path,
    pub(crate) variables: &'a HashMap<String, String>,
    pub(crate) cancel: &'a CancelToken,
}

/// A child in a process group of its own, which dies with us however we end.
struct Group {
    child: Child,
    /// Is closed when the child has ended.
    running: Receiver<()>,
    _lifeline: PipeWriter,
}

impl Group {
    fn start(mut command: Command) -> io::Result<Self> {
        let (lifeline, our_end) = io::pipe()?;
        os::shield(command.stdin(lifeline.try_clone()?));
        let child = command.spawn()?;
        os::kill_on_close(&lifeline, &child);
        let ((sender, running), id) = (mpsc::channel(), Pid::from_child(&child));
        // This leaves the child unreaped, so that its id stays its own and its times can be read.
        let wait = move || waitid(WaitId::Pid(id), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        std::thread::Builder::new().spawn(move || {
            let _ = rustix::io::retry_on_intr(wait);
            drop(sender);
        })?;
        Ok(Self { child, running, _lifeline: our_end })
    }

    fn ends_within(&self, time: Duration) -> bool {
        self.running.recv_timeout(time) != Err(RecvTimeoutError::Timeout)
    }

    /// What it and the children that it waited for have used.
    fn cpu_time(&self) -> Duration {
        let figures =
            fs::read_to_string(format!("/proc/{}/stat", self.child.id())).unwrap_or_default();
        let after_name = figures.rsplit(") ").next().unwrap_or_default().split(' ');
        let ticks = after_name.skip(11).take(4).filter_map(|ticks| ticks.parse::<u64>().ok());
        Duration::from_millis(10 * ticks.sum::<u64>())
    }

    /// Kills what is left of the group.
    fn end(mut self) -> io::Result<ExitStatus> {
        os::kill_group(&mut self.child);
        self.child.wait()
    }
}

impl Runner<'_> {
    pub(crate) fn command(&self, words: &[String]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).envs(self.variables).env("TMPDIR", self.scratch);
        command
    }

    /// The file that a step's program is.
    pub(crate) fn locate(&self, program: &str) -> Option<PathBuf> {
        if program.contains('/') {
            return Some(program.into());
        }
        let folders =
            self.variables.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"))?;
        let runs = |file: &PathBuf| {
            file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
        };
        std::env::split_paths(&folders).map(|folder| folder.join(program)).find(runs)
    }

    /// Runs a step when its turn comes.
    pub(crate) fn run(
        &self,
        words: &[String],
        want: Want,
        is_unwanted: IsUnwanted,
    ) -> Outcome<Ran> {
        self.until_done(&words[0], want, is_unwanted, &|seat| {
            self.attempt(words, seat, is_unwanted)
        })
    }

    /// Gets a seat for each try. A step that memory could not hold waits until there is more.
    pub(crate) fn until_done(
        &self,
        program: &str,
        mut want: Want,
        is_unwanted: IsUnwanted,
        attempt: &dyn Fn(&Seat) -> Outcome<Attempt>,
    ) -> Outcome<Ran> {
        loop {
            let seat = Seat::wait(want, &|| self.cancel.is_cancelled() || is_unwanted(None));
            want.memory_bytes = match attempt(&seat.ok_or(Halt::Stopped)?)? {
                Attempt::Ran(ran) => return Ok(ran),
                Attempt::Yielded(bytes) => want.memory_bytes.max(bytes).saturating_mul(2),
                Attempt::Killed if want.memory_bytes < u64::MAX => u64::MAX,
                Attempt::Killed => {
                    let message = format!(
                        "{program} was killed even when it ran alone, as happens when memory runs out"
                    );
                    return Err(Halt::Error(
                        Error::new(ErrorKind::Crashed, message).with_fix("allow more memory"),
                    ));
                }
            };
            note!("waiting for more memory", program = program);
        }
    }

    pub(crate) fn attempt(
        &self,
        words: &[String],
        seat: &Seat,
        is_unwanted: IsUnwanted,
    ) -> Outcome<Attempt> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let [stdout, stderr] =
            ["out", "err"].map(|name| self.scratch.join(format!("{number}.{name}")));
        let mut command = self.command(words);
        command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let (group, mut peak_bytes) = (Group::start(command)?, 0);
        while !group.ends_within(MEASURING) {
            if self.cancel.is_cancelled() || is_unwanted(Some(group.child.id())) {
                return group.end().map_err(Into::into).and(Err(Halt::Stopped));
            }
            let bytes = machine::held_by_family(group.child.id());
            peak_bytes = peak_bytes.max(bytes);
            if seat.must_yield(bytes) {
                return Ok(group.end().map(|_| Attempt::Yielded(bytes))?);
            }
        }
        // It may have ended before anyone learnt its id.
        let is_unwanted = is_unwanted(Some(group.child.id()));
        let (cpu_time, status) = (group.cpu_time(), group.end()?);
        let [stdout, stderr] = [self.printed(&stdout)?, self.printed(&stderr)?];
        // The host's compiler outlives the part of it that was killed, and tells of that.
        let says = |text: &str| bulk::find(&stderr, text.as_bytes()).is_some();
        match status.code() {
            _ if is_unwanted => Err(Halt::Stopped),
            Some(1..) if says("Killed signal terminated program") || says("command: Killed") => {
                Ok(Attempt::Killed)
            }
            // Another try with nvcc's own temporary files is the best way to tell of this.
            Some(1..) if says("No space left on device") => plain("the temporary folder is full"),
            Some(status) => {
                Ok(Attempt::Ran(Ran { log: Log { status, stdout, stderr }, cpu_time, peak_bytes }))
            }
            None if status.signal() == Some(libc::SIGKILL) => Ok(Attempt::Killed),
            None => plain(format!("{} ended with {status}", words[0])),
        }
    }

    /// What a step printed, without the name of our scratch folder.
    fn printed(&self, file: &Path) -> io::Result<Bytes> {
        let folder = self.scratch.as_os_str().as_encoded_bytes();
        Ok(replace(&fs::read(file)?, folder, b"/tmp").into())
    }
}

/// Runs a program that writes to the user's terminal and files, and so is never run twice.
pub(crate) fn run_openly(
    mut command: Command,
    console: Console,
    want: Want,
    cancel: &CancelToken,
) -> Outcome<ExitStatus> {
    let seat = Seat::wait(want, &|| cancel.is_cancelled()).ok_or(Halt::Stopped)?;
    console.attach(command.env(SEATED, "1"))?;
    let (group, mut cancelled) = (Group::start(command)?, None);
    while !group.ends_within(MEASURING)
        && cancelled.is_none_or(|since: Instant| since.elapsed() < GRACE)
    {
        seat.must_yield(machine::held_by_family(group.child.id()));
        if cancel.is_cancelled() && cancelled.is_none() {
            let _ = kill_process_group(Pid::from_child(&group.child), Signal::TERM);
            cancelled = Some(Instant::now());
        }
    }
    if cancelled.is_some() {
        // A compiler may still be removing its output when the shell above it has ended.
        std::thread::sleep(MEASURING);
    }
    let status = group.end()?;
    drop(seat);
    if cancelled.is_some() { Err(Halt::Stopped) } else { Ok(status) }
}
