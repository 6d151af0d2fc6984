//! Compiler threads that are reused, because a new one adds a few percent to a small compile.

use std::sync::Mutex;
use std::sync::mpsc::{self, Sender};

use crate::run::{Job, compiler_thread, no_thread};
use crate::sync::lock;
use crate::{Error, ErrorKind, Result};

type Task = Box<dyn FnOnce() + Send>;

/// Each with the id of its process, because a fork has none of its parent's threads.
static IDLE: Mutex<Vec<(u32, Sender<Task>)>> = Mutex::new(Vec::new());

pub(super) fn run<J: Job>(job: J) -> Result<J::Output> {
    let process = std::process::id();
    let idle = lock(&IDLE).pop_if(|(owner, _)| *owner == process);
    let tasks = idle.map_or_else(start, |(_, tasks)| Ok(tasks))?;
    let (reply, result) = mpsc::sync_channel(1);
    let _ = tasks.send(Box::new(move || drop(reply.send(job.run()))));
    let result =
        result.recv().map_err(|_| Error::new(ErrorKind::Crashed, "the compiler's thread ended"))?;
    lock(&IDLE).push((process, tasks));
    result
}

fn start() -> Result<Sender<Task>> {
    let (tasks, queue) = mpsc::channel::<Task>();
    compiler_thread().spawn(move || queue.iter().for_each(|task| task())).map_err(no_thread)?;
    Ok(tasks)
}
