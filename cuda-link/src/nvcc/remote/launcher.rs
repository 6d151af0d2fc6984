//! This machine's side: starting the launcher, watching it, and giving up on it.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use super::frames;
use crate::exec::seats::{Seat, Want};
use crate::exec::{SHALLOW, os, settings, spawn};
use crate::format::shell;
use crate::{Error, Result, bulk};

const VARIABLE: &str = "CUDA_LINK_REMOTE";

/// These tell of this machine's cores and of this build's files, and would mislead a node.
const OF_THIS_MACHINE: [&str; 8] = [
    VARIABLE,
    "CARGO_MAKEFLAGS",
    "CUDA_LINK_BUDGET_DIR",
    "CUDA_LINK_JOBS",
    "CUDA_LINK_MEMORY",
    "CUDA_LINK_TALLY",
    "MAKEFLAGS",
    "MFLAGS",
];

const POLL: Duration = Duration::from_millis(10);

/// After this long in the launcher's queue, a compile takes a core that is idle here.
const QUEUED: Duration = Duration::from_secs(30);

/// Slurm itself takes minutes to notice that a node is gone.
const SILENT: Duration = Duration::from_secs(15);

/// How long a launcher gets to cancel its job, or to end after the reply.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Launcher {
    words: Vec<String>,
    /// The command, as a node finds it.
    program: OsString,
}

impl Launcher {
    pub(crate) fn from_variable(program: impl Into<OsString>) -> Result<Option<Self>> {
        let Some(line) = settings::launcher() else { return Ok(None) };
        let words = shell::words(&line, &settings::text).filter(|words| !words.is_empty());
        let words = words.ok_or_else(|| {
            Error::invalid(format!("{VARIABLE} is not a plain command")).with_fix(
                "write one such as `srun -c 8`, and put what a shell would act on in single quotes",
            )
        })?;
        Ok(Some(Self { words, program: program.into() }))
    }

    /// The node's reply. The error says why there is none.
    pub(crate) fn ask<R: DeserializeOwned>(
        &self,
        request: &impl Serialize,
        scratch: &Path,
        is_unwanted: &dyn Fn() -> bool,
    ) -> io::Result<R> {
        let name = &self.words[0];
        let (stdout, stderr) = (NamedTempFile::new_in(scratch)?, NamedTempFile::new_in(scratch)?);
        let (stdin, lifeline) = io::pipe()?;
        let mut command = Command::new(name);
        command.args(&self.words[1..]).arg(&self.program).arg("node");
        OF_THIS_MACHINE.iter().for_each(|name| _ = command.env_remove(name));
        command.stdin(Stdio::from(stdin)).stdout(stdout.reopen()?).stderr(stderr.reopen()?);
        os::shield(&mut command);
        let started = command.spawn().map_err(|cause| io::Error::other(format!("{name}: {cause}")));
        let mut running = Running(started?);
        // It holds the other end of the pipe, which would keep the writer waiting.
        drop(command);
        let (mut writer, request) = (lifeline.try_clone()?, frames::write(request));
        spawn(SHALLOW, move || drop(writer.write_all(&request))).map_err(io::Error::other)?;

        let reply = || frames::read(&fs::read(stdout.path())?[..]);
        let status = running.wait(stdout.path(), is_unwanted, &|| reply().is_ok());
        drop((lifeline, running));
        let Some(status) = status? else { return reply() };
        reply().map_err(|cause| {
            let said =
                String::from_utf8_lossy(&fs::read(stderr.path()).unwrap_or_default()).into_owned();
            let why = said.lines().find(|line| line.contains("error")).or(said.lines().last());
            match why.filter(|_| !status.success()) {
                Some(why) => io::Error::other(format!("{name} ended with {status}: {why}")),
                None => io::Error::other(format!("{name} ended with {status}, and {cause}")),
            }
        })
    }
}

/// A launcher, which is told to cancel its job when this is dropped.
struct Running(Child);

impl Running {
    /// There is no status if the launcher lingers after the reply.
    fn wait(
        &mut self,
        stdout: &Path,
        is_unwanted: &dyn Fn() -> bool,
        has_replied: &dyn Fn() -> bool,
    ) -> io::Result<Option<ExitStatus>> {
        let (mut length, mut has_started, mut waited) = (0, false, Duration::ZERO);
        loop {
            if let Some(status) = self.0.try_wait()? {
                return Ok(Some(status));
            } else if is_unwanted() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            if fs::metadata(stdout)?.len() != length {
                length = fs::metadata(stdout)?.len();
                has_started =
                    has_started || bulk::find(&fs::read(stdout)?, frames::HEARTBEAT).is_some();
                waited = if has_started { Duration::ZERO } else { waited };
            }
            if has_started && waited == GRACE && has_replied() {
                return Ok(None);
            } else if has_started && waited > SILENT {
                return Err(io::Error::other(format!("a node was silent for {SILENT:?}")));
            }
            let pause = if waited > QUEUED { 50 * POLL } else { POLL };
            if waited > QUEUED && !Seat::spare(Want::default(), 1, 1).is_empty() {
                return Err(io::Error::other(format!("no node was free for {QUEUED:?}")));
            }
            // Time that this process spends suspended is no node's silence.
            std::thread::sleep(pause);
            waited += pause;
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let is_running = |child: &mut Child| matches!(child.try_wait(), Ok(None));
        if !is_running(&mut self.0) {
            return;
        }
        // `srun` takes a first SIGINT as a question.
        let (start, _) =
            (Instant::now(), kill_process_group(Pid::from_child(&self.0), Signal::TERM));
        while is_running(&mut self.0) {
            if start.elapsed() > GRACE {
                os::kill_group(&mut self.0);
            }
            std::thread::sleep(POLL);
        }
    }
}
