//! Threads with stacks of a known size, and pools of them that survive a fork.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use super::sync::PerProcess;
use crate::{Error, ErrorKind, Result};

/// NVIDIA's compilers recurse deeply, and need a stack of this size.
pub(crate) const DEEP: usize = 64 << 20;
/// This stack is enough for a thread that only waits.
pub(crate) const SHALLOW: usize = 2 << 20;

pub(crate) fn spawn(stack_bytes: usize, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name("cuda-link".into()).stack_size(stack_bytes);
    thread.spawn(work).map(drop).map_err(no_thread)
}

pub(crate) fn no_thread(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("could not start a thread: {cause}")).or_shortage()
}

type Work = Box<dyn FnOnce() + Send>;

/// A thread that runs tasks in turn.
#[derive(Clone)]
pub(crate) struct Thread(Arc<Sender<Work>>);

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

/// The idle threads of one kind of work. A new thread would add a few percent to a small compile.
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
        drop(idle);
        let (sender, tasks) = mpsc::channel::<Work>();
        spawn(DEEP, move || tasks.iter().for_each(|task| task()))?;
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
        let (reply, result) = mpsc::channel();
        self.take(None)?.send(move |thread| {
            let value = work();
            self.put_back(thread);
            let _ = reply.send(value);
        });
        Ok(result)
    }
}

/// Runs a compiler, which recurses deeply, where the caller's thread may have a small stack.
pub(crate) fn on_deep_stack<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    static THREADS: Pool = Pool::new();
    let ended = |_| Error::new(ErrorKind::Crashed, "the compiler's thread ended");
    THREADS.start(work)?.recv().map_err(ended)?
}
