//! Threads with room for deep recursion. They are reused, because a new one adds a few percent to
//! a small compile.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use super::PerProcess;
use crate::{Error, ErrorKind, Result};

/// A thread for NVIDIA's compilers.
pub(crate) fn compiler_thread() -> std::thread::Builder {
    std::thread::Builder::new().name("cuda-link".into()).stack_size(64 << 20)
}

pub(crate) fn no_thread(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("could not start a thread: {cause}"))
}

type Task = Box<dyn FnOnce() + Send>;

/// A thread that runs tasks in turn.
#[derive(Clone)]
pub(crate) struct Thread(Arc<Sender<Task>>);

impl PartialEq for Thread {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Thread {
    /// A task that can't be sent is dropped, which its caller sees.
    pub(crate) fn send(&self, task: impl FnOnce(&Self) + Send + 'static) {
        let thread = self.clone();
        let _ = self.0.send(Box::new(move || task(&thread)));
    }
}

/// The idle threads of one kind of work.
#[derive(Default)]
pub(crate) struct Pool(PerProcess<Vec<Thread>>);

impl Pool {
    pub(crate) const fn new() -> Self {
        Self(PerProcess::new(Vec::new()))
    }

    pub(crate) fn take(&self, other_than: Option<&Thread>) -> Result<Thread> {
        let mut idle = self.0.lock();
        if let Some(index) = idle.iter().rposition(|thread| Some(thread) != other_than) {
            return Ok(idle.remove(index));
        }
        let (sender, tasks) = mpsc::channel::<Task>();
        compiler_thread().spawn(move || tasks.iter().for_each(|task| task())).map_err(no_thread)?;
        Ok(Thread(Arc::new(sender)))
    }

    pub(crate) fn put_back(&self, thread: &Thread) {
        let mut idle = self.0.lock();
        if !idle.contains(thread) {
            idle.push(thread.clone());
        }
    }

    /// Starts `work` on an idle thread, or else on a new one.
    pub(crate) fn start<T: Send + 'static>(
        &'static self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Receiver<T>> {
        let (reply, result) = mpsc::sync_channel(1);
        self.take(None)?.send(move |thread| {
            let value = work();
            self.put_back(thread);
            let _ = reply.send(value);
        });
        Ok(result)
    }
}
