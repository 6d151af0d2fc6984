//! Standing in for nvcc: asking it for its steps, and running those in parallel and through the
//! cache. Only the command and build scripts may use this. `docs/nvcc.md` is the guide.

mod compile;
mod console;
mod halt;
mod identity;
mod plan;
mod process;
mod publish;
mod quotes;
mod report;
mod session;
mod sources;
mod tally;
mod threads;
mod toolkit;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use self::console::Console;
use self::halt::{Halt, Outcome, plain};
use self::plan::{Arguments, DryRun, Plan};
use self::process::Runner;
pub use self::report::{KernelCost, Report, StepCost, last_build};
use self::session::Session;
pub use self::tally::Tally;
pub(crate) use self::toolkit::{Fault, behind, empty_compile, fault};
pub use self::toolkit::{Toolkit, exit_code, find};
use crate::cache::Visit;
use crate::exec::seats::Want;
use crate::exec::{Deadline, MIB, Temporary, cores, lock, note};
use crate::{Cache, CacheCounters, CancelToken, Error, ErrorKind, Result};

/// A first guess at the memory of plain nvcc. Such runs then correct each other's.
const WHOLE_COMPILE: Want = Want { memory_bytes: 512 * MIB, kind: 1, is_pinned: true };

/// Does what `nvcc` would do with `arguments`, and gives its exit status. Unlike the rest of this
/// crate it prints, and it may replace this process with nvcc.
///
/// # Errors
///
/// If nvcc can't be started, an output can't be written, memory runs out, or it is cancelled.
pub fn run(nvcc: &Path, arguments: &[OsString], cancel: &CancelToken) -> Result<i32> {
    if std::env::var_os(process::SEATED).is_some() {
        return Err(Error::io("start", nvcc, &Command::new(nvcc).args(arguments).exec()));
    }
    let status = run_on(Console::Own, nvcc, arguments, cancel)?;
    if status != 0 {
        publish::explain_failure(nvcc, arguments);
    }
    Ok(status)
}

/// Does the same, but prints to `log` and always returns.
#[cfg(feature = "build")]
pub(crate) fn run_into(log: &std::fs::File, nvcc: &Path, arguments: &[OsString]) -> Result<i32> {
    run_on(Console::Log(log), nvcc, arguments, &CancelToken::new())
}

fn run_on(
    console: Console,
    nvcc: &Path,
    arguments: &[OsString],
    cancel: &CancelToken,
) -> Result<i32> {
    let mut as_it_is = Command::new(nvcc);
    as_it_is.args(arguments);
    let (scratch, mut compiles) = (Temporary::folder(), false);
    let outcome = Arguments::read(arguments).and_then(|read| {
        let Ok(scratch) = &scratch else { return plain("there is no temporary folder") };
        let dry_run = DryRun::ask(nvcc, arguments, scratch.path())?;
        compiles = dry_run.compiles() || dry_run.lacks_host_compiler();
        in_steps(&read, &dry_run, scratch.path(), console, cancel)
    });
    let outcome = match outcome {
        Err(Halt::Plain(why)) if !cancel.is_cancelled() => {
            note!("left to nvcc", because = why);
            if !compiles && matches!(console, Console::Own) {
                drop(scratch);
                return Err(Error::io("start", nvcc, &as_it_is.exec()));
            }
            // It leaves its temporary files behind when it is stopped.
            as_it_is.envs(scratch.iter().map(|scratch| ("TMPDIR", scratch.path())));
            Tally { plain: 1, ..Tally::default() }.report();
            let start = std::time::SystemTime::now();
            let status = process::run_openly(as_it_is, console, WHOLE_COMPILE, cancel);
            Report::of_plain_nvcc(arguments, start, &why).record(&Cache::user());
            status.map(exit_code)
        }
        outcome => outcome,
    };
    outcome.map_err(|halt| match halt {
        Halt::Error(error) => error,
        Halt::Plain(why) if !cancel.is_cancelled() => Error::new(ErrorKind::Io, why),
        _ => Error::new(ErrorKind::Cancelled, "the compile was cancelled"),
    })
}

/// Nothing is printed or written for the user until every source is compiled, so until then nvcc
/// can still take over.
fn in_steps(
    arguments: &Arguments,
    dry_run: &DryRun,
    scratch: &Path,
    console: Console,
    cancel: &CancelToken,
) -> Outcome<i32> {
    identity::check_variables()?;
    let scratch_name = scratch.to_string_lossy();
    let plan = Plan::new(dry_run, &scratch_name)?;
    // No entry is asked for twice.
    let cache = Cache::user().max_memory_bytes(0);
    let visit = Visit::new(&cache, Deadline::new(None).cancelled_by([Some(cancel.clone()), None]));
    let runner = Runner { scratch, variables: &dry_run.variables, cancel };
    let session = Session::new(runner, &visit, &scratch_name, dry_run.release());
    let compile = |unit: &std::ops::Range<usize>| {
        let counts = compile::source(&plan.steps[unit.clone()], &arguments.rule, &session);
        Ok(counts.inspect_err(|halt| session.heed(halt)))
    };
    let mut counts = CacheCounters::default();
    for outcome in cores::map(&plan.units, cores::count(), compile)? {
        match outcome {
            Ok((more, report)) => {
                counts.add(more);
                report.record(&cache);
            }
            Err(Halt::Stopped) => {}
            Err(halt) => return Err(halt),
        }
    }
    lock(&session.tally).report();
    let status = publish::in_order(&plan, dry_run, arguments.is_verbose, &session, console);
    drop(session);
    visit.end(counts).iter().for_each(|warning| console.remark(&format!("warning: {warning}")));
    // Once something is printed, nvcc can no longer take over.
    status.map_err(|halt| match halt {
        Halt::Plain(why) => Halt::Error(Error::new(ErrorKind::Io, why)),
        halt => halt,
    })
}
