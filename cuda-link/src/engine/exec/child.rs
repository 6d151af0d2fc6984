//! Child processes whose output is captured and that never outlive their owner.

use std::io::{self, PipeReader, Read};
use std::process::{Child, Command, ExitStatus, Stdio};

use super::{Deadline, SHALLOW, channel, spawn};
use crate::{Error, Result};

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
        #[cfg(windows)]
        {
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
        }
        Ok((Self(command.spawn()?), output))
    }

    /// Waits for a child that is ending. `None` if the host program reaps all children itself.
    pub(crate) fn wait(&mut self) -> Option<ExitStatus> {
        self.0.wait().ok()
    }

    pub(crate) fn kill(&mut self) -> Option<ExitStatus> {
        // Once the host has reaped it, its id may be another process's.
        if matches!(self.0.try_wait(), Ok(None)) {
            let _ = self.0.kill();
        }
        self.wait()
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.kill();
    }
}

/// How a child ended, as in "it ended with {}".
pub(crate) fn describe(status: Option<ExitStatus>) -> String {
    status.map_or("an unknown status".into(), |status| status.to_string())
}

/// Runs `command` to its end. Returns how it ended and what it printed.
pub(crate) fn run(
    mut command: Command,
    deadline: &Deadline,
) -> Result<(Option<ExitStatus>, String)> {
    let program = std::path::PathBuf::from(command.get_program());
    command.stdin(Stdio::null());
    let (mut child, mut output) =
        Owned::spawn(command).map_err(|cause| Error::io("start", &program, &cause))?;
    let (send, receiver) = channel();
    let read = move || {
        let mut kept = Vec::new();
        let _ = output.by_ref().take(MOST_OUTPUT as u64).read_to_end(&mut kept);
        let _ = io::copy(&mut output, &mut io::sink());
        send(kept);
    };
    spawn(SHALLOW, Box::new(read))?;
    let printed = deadline.receive(&receiver)?.unwrap_or_default();
    Ok((child.wait(), String::from_utf8_lossy(&printed).into_owned()))
}
