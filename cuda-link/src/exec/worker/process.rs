//! The parent's side of one worker process.

use std::io::{self, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::frame::{self, ARGUMENT, Reply};
use crate::exec::child::Owned;
use crate::exec::{Deadline, SHALLOW, ToolFile, child, file, machine, no_thread, spawn, temporary};
use crate::{Error, ErrorKind, Result};

/// What a worker's environment has beyond its parent's.
pub(super) type Variables = &'static [(&'static str, &'static str)];

/// NVIDIA's libraries leak a little on each job, so a process retires after this many.
const MOST_JOBS: u32 = 500;

/// The longest request that every system takes without the worker reading it.
const SURELY_BUFFERED: usize = 4000;

// This is a socket, because writing to the pipe of a dead worker would raise SIGPIPE in a C host.
#[cfg(unix)]
type Requests = std::os::unix::net::UnixStream;
#[cfg(windows)]
type Requests = io::PipeWriter;

fn request_channel() -> io::Result<(Requests, Stdio)> {
    #[cfg(unix)]
    return Requests::pair()
        .map(|(ours, theirs)| (ours, std::os::fd::OwnedFd::from(theirs).into()));
    #[cfg(windows)]
    return io::pipe().map(|(theirs, ours)| (ours, theirs.into()));
}

/// How a process is started.
#[derive(Clone, Debug)]
pub(super) struct Start {
    pub(super) executable: PathBuf,
    pub(super) arguments: Vec<String>,
    pub(super) variables: Variables,
}

#[derive(Debug)]
pub(super) struct Process {
    child: Owned,
    requests: Arc<Requests>,
    replies: Receiver<Reply>,
    jobs: u32,
    libraries: Vec<ToolFile>,
    inherited: file::Variables,
}

impl Process {
    pub(super) fn start(how: &Start, deadline: &Deadline) -> Result<Self> {
        let Start { executable, arguments, variables } = how;
        let ours = frame::greeting();
        let unusable = |why: String| {
            Error::new(ErrorKind::Worker, format!("the worker {} {why}", executable.display()))
                .with_fix(format!(
                    "name the command of {ours}, or a program that calls `Worker::hook()` first"
                ))
        };
        let not_started = |cause: io::Error| unusable(format!("did not start: {cause}"));

        let (marker, inherited) = (frame::new_marker(), file::variables());
        let (requests, stdin) = request_channel().map_err(not_started)?;
        let mut command = Command::new(executable);
        command.args([ARGUMENT, &marker]).args(arguments);
        command.envs(variables.iter().copied()).stdin(stdin);
        // A job may change its working directory.
        command.envs(temporary::system_folder().map(|folder| ("TMPDIR", folder)));
        let (child, output) = Owned::spawn(command).map_err(not_started)?;
        let (sender, replies) = mpsc::channel();
        let mut output = BufReader::new(output);
        spawn(SHALLOW, move || {
            loop {
                let reply = frame::read_reply(&mut output, &marker);
                let is_last = reply.payload.is_none();
                if sender.send(reply).is_err() || is_last {
                    break;
                }
            }
        })?;

        let requests = Arc::new(requests);
        let mut process =
            Self { child, requests, replies, jobs: 0, libraries: Vec::new(), inherited };
        match process.receive(deadline) {
            Ok((greeting, _)) if greeting == ours.as_bytes() => Ok(process),
            Ok((other, _)) => Err(unusable(format!("is {}", String::from_utf8_lossy(&other)))),
            Err(error) if error.kind() == ErrorKind::Crashed && !error.is_out_of_resources() => {
                Err(unusable("ended without answering".into()).with_log(error.log()))
            }
            Err(error) => Err(error),
        }
    }

    pub(super) fn memory_bytes(&self) -> u64 {
        machine::held_by(self.child.id())
    }

    /// A process is of no use once it has ended, holds an earlier file from that path, or has
    /// other values of NVIDIA's variables than we have now.
    pub(super) fn can_run(&mut self, library: &ToolFile) -> bool {
        let is_stale = |loaded: &ToolFile| loaded.path == library.path && !loaded.loads_as(library);
        self.child.is_running()
            && self.inherited == file::variables()
            && !self.libraries.iter().any(is_stale)
    }

    pub(super) fn is_worn(&self) -> bool {
        self.jobs >= MOST_JOBS
    }

    /// Returns the reply and what was printed before it.
    pub(super) fn call(
        &mut self,
        library: &ToolFile,
        request: &[u8],
        deadline: &Deadline,
    ) -> Result<(Vec<u8>, String)> {
        self.jobs += 1;
        if !self.libraries.contains(library) {
            self.libraries.push(library.clone());
        }
        // If the worker is dead, the reply's absence tells more than this error.
        let requests = self.requests.clone();
        let send = || drop(frame::write_request(&mut &*requests, request));
        if request.len() <= SURELY_BUFFERED {
            send();
            return self.receive(deadline);
        }
        // A stopped worker would block the write. Killing it at the deadline ends that.
        std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, send).map_err(no_thread)?;
            self.receive(deadline)
        })
    }

    fn receive(&mut self, deadline: &Deadline) -> Result<(Vec<u8>, String)> {
        let (stopped, printed) = match deadline.receive(&self.replies) {
            Ok(Some(Reply { payload: Some(payload), printed })) => return Ok((payload, printed)),
            Ok(last) => (None, last.map(|reply| reply.printed)),
            Err(error) => (Some(error), None),
        };
        // Its pipe closes a moment before the system can tell how it ended.
        let status =
            self.child.end(if stopped.is_some() { Duration::ZERO } else { Duration::from_secs(1) });
        temporary::sweep();
        let last_words = || self.replies.recv_timeout(Duration::from_millis(200)).ok();
        let printed = printed.or_else(|| last_words().map(|reply| reply.printed));
        let error = stopped.or_else(|| child::killed("the worker", status)).unwrap_or_else(|| {
            let status = child::describe(status);
            Error::new(ErrorKind::Crashed, format!("NVIDIA's code ended the worker with {status}"))
                .with_fix("an input is most likely damaged: build or download it again")
        });
        Err(error.with_log(&printed.unwrap_or_default()))
    }
}
