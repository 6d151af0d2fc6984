//! `cuda-link nvcc`, `cuda-link PATH/nvcc` and `cuda-link exec`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use crate::output::Output;

/// Only the help shows these: the arguments go to [`stand_in`] before they could be parsed.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// nvcc's own arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub(crate) args: Vec<OsString>,
}

#[derive(clap::Args)]
pub(crate) struct ExecArgs {
    /// The build's command, after `--`
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// Whether the first argument names an nvcc, as it does when CMake uses us as a launcher.
pub(crate) fn is_named_by(first: &Path) -> bool {
    let is_named =
        |name: &str| first.file_name().is_some_and(|found| found.eq_ignore_ascii_case(name));
    is_named("nvcc") || is_named("nvcc.exe")
}

fn exit_code(status: i32) -> ExitCode {
    u8::try_from(status).unwrap_or(1).into()
}

fn could_not_start(program: &Path, cause: &std::io::Error, output: &Output) -> ExitCode {
    output.note(&format!("error: could not start {}: {cause}", program.display()));
    exit_code(if cause.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 })
}

#[cfg(not(target_os = "linux"))]
pub(crate) use self::elsewhere::{exec, stand_in};
#[cfg(target_os = "linux")]
pub(crate) use self::linux::{exec, node, stand_in};

#[cfg(target_os = "linux")]
mod linux {
    use cuda_link::nvcc::{self, Tally, Toolkit};
    use cuda_link::{CancelToken, flags};
    use indicatif::HumanDuration;

    use super::*;
    use crate::shared::STOP;
    use crate::signals;

    pub(crate) fn stand_in(named: PathBuf, arguments: &[OsString], output: &Output) -> ExitCode {
        let cancel = STOP.get_or_init(CancelToken::new);
        signals::catch();
        let nvcc = if named == Path::new("nvcc") { nvcc::find() } else { Ok(named) };
        let status =
            flags::check_variables().and(nvcc).and_then(|nvcc| nvcc::run(&nvcc, arguments, cancel));
        signals::end_if_caught();
        status.map_or_else(|error| output.finish(Err(error)), exit_code)
    }

    pub(crate) fn node() -> cuda_link::Result<()> {
        let cancel = STOP.get_or_init(CancelToken::new);
        signals::catch();
        nvcc::serve_as_node(cancel)
    }

    pub(crate) fn exec(args: &ExecArgs, output: &Output) -> ExitCode {
        let toolkit = match Toolkit::lay_out() {
            Ok(toolkit) => toolkit,
            Err(error) => return output.finish(Err(error)),
        };
        if let Some(fault) = toolkit.fault() {
            output.lines(&format!("warning: {fault}"));
        }
        let mut build = Command::new(&args.command[0]);
        toolkit.offer_to(build.args(&args.command[1..]));
        let status = match signals::run_to_its_end(&mut build) {
            Ok(status) => status,
            Err(cause) => return could_not_start(args.command[0].as_ref(), &cause, output),
        };
        let (tally, warnings) = toolkit.finish();
        warnings.iter().for_each(|warning| output.note(&format!("cuda-link: warning: {warning}")));
        output.note(&summary(tally));
        signals::end_if_caught();
        exit_code(nvcc::exit_code(status))
    }

    fn summary(Tally { compiled, reused, saved, plain, remote }: Tally) -> String {
        let saved = if saved.as_secs() < 120 {
            format!("{:.1} s", saved.as_secs_f64())
        } else {
            HumanDuration(saved).to_string()
        };
        let plain = match plain {
            0 => String::new(),
            _ => format!("; compiles left to nvcc: {plain} (CUDA_LINK_LOG=1 says why)"),
        };
        let remote = match remote {
            0 => String::new(),
            _ => format!("; sources compiled on the cluster: {remote}"),
        };
        format!(
            "cuda-link: {compiled} kernels compiled, {reused} reused, {saved} of CPU time saved{remote}{plain}"
        )
    }
}

/// Everything goes to nvcc as it is.
#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use cuda_link::cuda_dyn::{Search, catalog};

    use super::*;

    fn run(program: &Path, arguments: &[OsString], output: &Output) -> ExitCode {
        match Command::new(program).args(arguments).status() {
            Ok(status) => exit_code(status.code().unwrap_or(1)),
            Err(cause) => could_not_start(program, &cause, output),
        }
    }

    pub(crate) fn stand_in(named: PathBuf, arguments: &[OsString], output: &Output) -> ExitCode {
        let found = || Search::new().find(&catalog::NVCC).map(|found| found.path().into());
        match if named == Path::new("nvcc") { found() } else { Ok(named) } {
            Ok(nvcc) => run(&nvcc, arguments, output),
            Err(error) => output.finish(Err(error.into())),
        }
    }

    pub(crate) fn exec(args: &ExecArgs, output: &Output) -> ExitCode {
        let status = run(args.command[0].as_ref(), &args.command[1..], output);
        output.note("cuda-link: on Windows the build runs with plain nvcc, and nothing is cached");
        status
    }
}
