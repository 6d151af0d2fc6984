//! What the user sees: the logs and the files, in nvcc's order and up to the first step that failed.

use std::ffi::OsString;
use std::path::Path;

use super::console::Console;
use super::halt::{Halt, Outcome};
use super::plan::{DryRun, Plan, Tool};
use super::process::run_openly;
use super::session::Session;
use super::toolkit::{Fault, exit_code, fault};
use crate::exec::lock;
use crate::exec::seats::Want;
use crate::output::write_whole;

/// Links and other steps that compile no CUDA run here, in their turn. Gives the exit status.
pub(crate) fn in_order(
    plan: &Plan,
    dry_run: &DryRun,
    is_verbose: bool,
    session: &Session,
    console: Console,
) -> Outcome<i32> {
    for line in dry_run.preamble.iter().filter(|line| is_verbose || !line.starts_with("#$ ")) {
        console.line(line);
    }
    for step in &plan.steps {
        if session.runner.cancel.is_cancelled() {
            return Err(Halt::Stopped);
        }
        if is_verbose {
            console.line(&format!("#$ {}", step.printed));
        }
        let log = lock(&session.logs).remove(&step.index);
        let status = match (step.tool, log) {
            (Tool::Other, _) => exit_code(run_openly(
                session.runner.command(&step.words),
                console,
                Want { is_pinned: true, ..Want::default() },
                session.runner.cancel,
            )?),
            (Tool::Dependencies | Tool::Removal, _) => 0,
            (_, None) => return Err(Halt::Plain(format!("`{}` did not run", step.printed))),
            (_, Some(log)) => {
                console.write(&log.stdout, &log.stderr);
                log.status
            }
        };
        if status != 0 {
            // The host's compiler would have removed the older object.
            let places = step.products.iter().filter_map(|(_, place)| place.as_ref());
            for object in
                places.filter(|place| step.tool == Tool::Host && Path::new(place).is_file())
            {
                let _ = std::fs::remove_file(object);
            }
            if is_verbose {
                console.line(&format!("# --error {status:#x} --"));
            }
            return Ok(status);
        }
        for (file, place) in
            step.products.iter().filter_map(|(file, place)| Some((file, place.as_ref()?)))
        {
            write_whole(place.as_ref(), &std::fs::read(file)?).map_err(Halt::Error)?;
        }
    }
    Ok(0)
}

/// Adds the cause and the fix, if the fault lies in the set-up and not in the source.
pub(crate) fn explain_failure(nvcc: &Path, arguments: &[OsString]) {
    if let Some(fault) = fault(nvcc, arguments).map(Fault::into_error) {
        Console::Own.remark(fault.message());
        Console::Own.remark(&format!("fix: {}", fault.fix().unwrap_or_default()));
    }
}
