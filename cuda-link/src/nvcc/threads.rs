//! Threads that each watch one program. The budget decides how many of those run.

use super::halt::{Halt, Outcome, plain};
use super::plan::Step;
use super::session::Session;
use crate::exec::trace::Context;

/// Gives each item a thread, and waits for all. An error that says why comes before one that does not.
pub(crate) fn all_at_once<T: Send, R: Send>(
    items: Vec<T>,
    work: impl Fn(T) -> Outcome<R> + Sync,
) -> Outcome<Vec<R>> {
    let (context, work) = (&Context::current(), &work);
    let mut outcomes = std::thread::scope(|scope| {
        let start = |item| {
            std::thread::Builder::new().spawn_scoped(scope, move || context.enter(|| work(item)))
        };
        let threads = Vec::from_iter(items.into_iter().map(start));
        Vec::from_iter(
            threads
                .into_iter()
                .map(|thread| thread?.join().unwrap_or_else(|_| plain("a thread failed"))),
        )
    });
    let telling =
        outcomes.iter().position(|outcome| matches!(outcome, Err(Halt::Plain(_) | Halt::Error(_))));
    if let Some(at) = telling {
        outcomes.swap(0, at);
    }
    outcomes.into_iter().collect()
}

/// Runs steps that may wait for each other's files.
pub(crate) fn side_by_side<R: Send>(
    session: &Session,
    steps: &[&Step],
    work: impl Fn(&Step) -> Outcome<R> + Sync,
) -> Outcome<Vec<R>> {
    /// Keeps the others from waiting for a step whose thread did not start, or did not get to its end.
    struct Promise<'a>(&'a Session<'a>);
    impl Drop for Promise<'_> {
        fn drop(&mut self) {
            self.0.heed(&Halt::Plain(String::new()));
        }
    }
    all_at_once(steps.iter().map(|step| (step, Promise(session))).collect(), |(step, promise)| {
        let outcome = work(step).inspect_err(|halt| session.heed(halt));
        std::mem::forget(promise);
        outcome
    })
}
