//! Timing the steps of a task, and overlapping them.

use std::time::Instant;

use anyhow::{Context, Result};

/// Runs a step and says how long it took. An error names the step.
pub(crate) fn timed(name: &str, step: impl FnOnce() -> Result<()>) -> Result<()> {
    let start = Instant::now();
    let result = step();
    eprintln!("The step `{name}` took {} s", start.elapsed().as_secs());
    result.with_context(|| format!("the step `{name}` failed"))
}

/// Runs both to their end at once, because a download leaves the cores idle.
pub(crate) fn fetch_while_building(
    fetch: impl FnOnce() -> Result<()> + Send,
    build: impl FnOnce() -> Result<()>,
) -> Result<()> {
    std::thread::scope(|scope| {
        let fetching = scope.spawn(|| timed("fetch", fetch));
        let built = timed("build", build);
        fetching.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(built)
    })
}

#[test]
fn a_failure_of_either_step_is_reported_by_its_name() {
    let (pass, fail) = (|| Ok(()), || Err(anyhow::anyhow!("no")));
    let message = |result: Result<()>| result.unwrap_err().to_string();
    assert_eq!(message(fetch_while_building(fail, pass)), "the step `fetch` failed");
    assert_eq!(message(fetch_while_building(pass, fail)), "the step `build` failed");
}
