//! Standing in for nvcc: asking it for its steps, and running those in parallel and through the
//! cache. Only the command and build scripts may use this. `docs/nvcc.md` is the guide.

mod compile;
mod console;
mod entries;
mod folders;
mod halt;
mod identity;
mod plan;
mod process;
mod publish;
mod quotes;
mod remote;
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

use self::compile::Request;
use self::console::Console;
use self::folders::Folders;
use self::halt::{Halt, Outcome, plain};
use self::plan::{Arguments, DryRun, Plan};
use self::process::Runner;
use self::remote::Launcher;
pub use self::report::{KernelCost, Report, StepCost, last_build};
use self::session::{Invocation, Session};
pub use self::tally::Tally;
pub(crate) use self::toolkit::{Fault, behind, empty_compile, fault};
pub use self::toolkit::{Toolkit, exit_code, find};
use crate::exec::seats::Want;
use crate::exec::{MIB, Temporary, cores, lock, note};
use crate::{Cache, CacheCounters, CancelToken, Error, ErrorKind, Result};

/// A node finds this on `PATH`, unless this program is the command itself.
const COMMAND: &str = "cuda-link";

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
    let program = std::env::current_exe().map_or(COMMAND.into(), OsString::from);
    let launcher = Launcher::from_variable(program)?;
    let command = Invocation { nvcc, arguments, cancel, launcher, is_on_node: false };
    let mut warnings = Vec::new();
    let status = run_on(Console::Own, &command, &mut warnings)?;
    // A build has hundreds of these commands, which all meet the same trouble.
    for warning in warnings.iter().filter(|warning| !tally::leave_warning(warning)) {
        if Cache::user().is_news(warning) {
            Console::Own.remark(&format!("warning: {warning}"));
        }
    }
    if status != 0 {
        publish::explain_failure(nvcc, arguments);
    }
    Ok(status)
}

/// Does the same, but prints to `log` and always returns. It also gives our own warnings.
#[cfg(feature = "build")]
pub(crate) fn run_into(
    log: &std::fs::File,
    nvcc: &Path,
    arguments: &[OsString],
) -> Result<(i32, Vec<String>)> {
    let (cancel, launcher) = (&CancelToken::new(), Launcher::from_variable(COMMAND)?);
    let command = Invocation { nvcc, arguments, cancel, launcher, is_on_node: false };
    let mut warnings = Vec::new();
    Ok((run_on(Console::Log(log), &command, &mut warnings)?, warnings))
}

/// Compiles one source for the machine that has launched this process.
///
/// # Errors
///
/// If no request comes, or the reply can't be written.
pub fn serve_as_node(cancel: &CancelToken) -> Result<()> {
    let work = |request: Request| -> Outcome<_> {
        std::env::set_current_dir(&request.folder)
            .or_else(|cause| plain(format!("a node lacks the working directory: {cause}")))?;
        let (nvcc, arguments) = (request.nvcc.as_ref(), &request.arguments[..]);
        let command = Invocation { nvcc, arguments, cancel, launcher: None, is_on_node: true };
        let scratch = Temporary::folder()?;
        let dry_run = DryRun::ask(nvcc, arguments, scratch.path())
            .or_else(|why| plain(format!("a node can't run {}: {why}", nvcc.display())))?;
        in_session(&command, &dry_run, scratch.path(), |plan, session| {
            let unit = plan.units.iter().find(|unit| unit.start == request.first_step);
            let Some(unit) = unit else { return plain("a node's nvcc lists other steps") };
            compile::for_request(&plan.steps[unit.clone()], &session, &request)
        })
    };
    remote::serve(cancel, |request| work(request).map_err(|halt| halt.to_string()))
        .map_err(|cause| Error::new(ErrorKind::Io, cause.to_string()))
}

fn run_on(console: Console, command: &Invocation, warnings: &mut Vec<String>) -> Result<i32> {
    let &Invocation { nvcc, arguments, cancel, .. } = command;
    let mut as_it_is = Command::new(nvcc);
    as_it_is.args(arguments);
    let (scratch, mut compiles) = (Temporary::folder(), false);
    let outcome = Arguments::read(arguments).and_then(|read| {
        let Ok(scratch) = &scratch else { return plain("there is no temporary folder") };
        let dry_run = DryRun::ask(nvcc, arguments, scratch.path())?;
        compiles = dry_run.compiles() || dry_run.lacks_host_compiler();
        in_session(command, &dry_run, scratch.path(), |plan, session| {
            in_steps((&read, &dry_run), plan, session, console, warnings)
        })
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

fn in_session<R>(
    command: &Invocation,
    dry_run: &DryRun,
    scratch: &Path,
    work: impl FnOnce(&Plan, Session) -> Outcome<R>,
) -> Outcome<R> {
    identity::check_variables()?;
    let mut plan = Plan::new(dry_run, &scratch.to_string_lossy())?;
    // No entry is asked for twice.
    let cache = Cache::user().max_memory_bytes(0);
    let folders = cache.is_a_teams().then(|| Folders::take_out_of(&mut plan.steps));
    let runner = Runner { scratch, variables: &dry_run.variables, cancel: command.cancel };
    let caching = (&cache, folders.unwrap_or_default());
    work(&plan, Session::new(command, runner, caching, dry_run.release()))
}

/// Nothing is printed or written for the user until every source is compiled, so until then nvcc
/// can still take over.
fn in_steps(
    (arguments, dry_run): (&Arguments, &DryRun),
    plan: &Plan,
    session: Session,
    console: Console,
    warnings: &mut Vec<String>,
) -> Outcome<i32> {
    let compile = |unit: &std::ops::Range<usize>| {
        let counts = compile::source(&plan.steps[unit.clone()], &arguments.rule, &session);
        Ok(counts.inspect_err(|halt| session.heed(halt)))
    };
    let mut counts = CacheCounters::default();
    for outcome in cores::map(&plan.units, cores::sources_at_once(cores::count()), compile)? {
        match outcome {
            Ok((more, report)) => {
                counts.add(more);
                report.record(&Cache::user());
            }
            Err(Halt::Stopped) => {}
            Err(halt) => return Err(halt),
        }
    }
    lock(&session.tally).report();
    let status = publish::in_order(plan, dry_run, arguments.is_verbose, &session, console);
    *warnings = session.end(counts);
    // Once something is printed, nvcc can no longer take over.
    status.map_err(|halt| match halt {
        Halt::Plain(why) => Halt::Error(Error::new(ErrorKind::Io, why)),
        halt => halt,
    })
}
