//! Child processes whose output is captured and that never outlive their owner.

use std::io::{self, PipeReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::{Deadline, SHALLOW, os, spawn};
use crate::{Error, ErrorKind, Result};

/// The most that is kept of what a child prints during one job.
pub(crate) const MOST_OUTPUT: usize = 4 << 20;

/// A child that is killed and reaped when dropped.
#[derive(Debug)]
pub(crate) struct Owned(Child);

impl Owned {
    /// Starts `command` with its stdout and stderr on one pipe, which keeps them in order.
    pub(crate) fn spawn(mut command: Command) -> io::Result<(Self, PipeReader)> {
        let (output, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer);
        os::shield(&mut command);
        Ok((Self(command.spawn()?), output))
    }

    pub(crate) fn id(&self) -> u32 {
        self.0.id()
    }

    pub(crate) fn is_running(&mut self) -> bool {
        matches!(self.0.try_wait(), Ok(None))
    }

    /// Waits for the child, kills it after `patience`, and tells how it ended. The answer is `None`
    /// if we had to kill it, or if the host program reaps all children itself.
    pub(crate) fn end(&mut self, patience: Duration) -> Option<ExitStatus> {
        let start = Instant::now();
        while self.is_running() && start.elapsed() < patience {
            std::thread::sleep(Duration::from_millis(1));
        }
        // Once the host has reaped it, its id may be another process's.
        let is_running = self.is_running();
        if is_running {
            os::kill_group(&mut self.0);
        }
        self.0.wait().ok().filter(|_| !is_running)
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.end(Duration::ZERO);
    }
}

/// How a child ended, as in "it ended with {}".
pub(crate) fn describe(status: Option<ExitStatus>) -> String {
    status.map_or("an unknown status".into(), |status| status.to_string())
}

/// The error for a child called `name`, if something outside it ended it.
pub(crate) fn killed(name: &str, status: Option<ExitStatus>) -> Option<Error> {
    let status = status.filter(|&status| os::was_killed(status))?;
    let message =
        format!("{name} was killed from outside ({status}), as happens when memory runs out");
    Some(Error::new(ErrorKind::Crashed, message).short_of("allow more memory"))
}

/// Runs a program in `folder`, which gets its temporary files too.
pub(crate) fn command_in(folder: &Path, program: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).envs(["TMPDIR", "TMP"].map(|name| (name, folder)));
    command
}

/// Runs `command` to its end, in a slot that the caller holds. Returns how it ended and what it printed.
pub(crate) fn run(
    mut command: Command,
    deadline: &Deadline,
) -> Result<(Option<ExitStatus>, String)> {
    let program = PathBuf::from(command.get_program());
    let start = || {
        let (lifeline, our_end) = io::pipe()?;
        command.stdin(lifeline.try_clone()?);
        let (child, output) = Owned::spawn(command)?;
        os::kill_on_close(&lifeline, &child.0);
        Ok((our_end, child, output))
    };
    let (_our_end, mut child, mut output) =
        start().map_err(|cause| Error::io("start", &program, &cause).or_shortage())?;
    let (sender, receiver) = mpsc::channel();
    spawn(SHALLOW, move || {
        let mut printed = Vec::new();
        let _ = output.by_ref().take(MOST_OUTPUT as u64).read_to_end(&mut printed);
        let _ = io::copy(&mut output, &mut io::sink());
        let _ = sender.send(printed);
    })?;
    let printed = deadline.receive(&receiver)?.unwrap_or_default();
    let (status, log) = (child.0.wait().ok(), String::from_utf8_lossy(&printed).into_owned());
    if status.is_some_and(|status| !status.success()) {
        // Only a shortage is an error here. The caller knows how to read any other failure.
        let name = program.file_stem().unwrap_or_default().to_string_lossy();
        let ended =
            Error::new(ErrorKind::Crashed, format!("{name} ended with {}", describe(status)));
        let error = killed(&name, status).unwrap_or(ended).with_log(&log).or_shortage();
        if error.is_out_of_resources() {
            return Err(error);
        }
    }
    Ok((status, log))
}
