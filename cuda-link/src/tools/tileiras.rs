//! `tileiras`, which turns Tile IR into a finished cubin.

use std::path::Path;

use super::{Executor, Role};
use crate::exec::slot::{self, Need};
use crate::exec::{MIB, Temporary, child, span};
use crate::options::Options;
use crate::{Arch, Error, ErrorKind, Input, Result, format};

/// The assembler, and the two tools that it takes from its own install.
pub(crate) const TOOLS: &[Role] = &[Role::TileAssembler, Role::TileNvvm, Role::TilePtxas];

/// With these `tileiras` would take other tools than the cache knows of.
const TOOLKIT_VARIABLES: [&str; 3] = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"];

const EXPECTED_MEMORY: u64 = 512 * MIB;

const INPUT: &str = "module.tilebc";
const OUTPUT: &str = "module.cubin";

/// Runs the program at `tileiras`, and gives the cubin and the log.
pub(crate) fn assemble(
    tileiras: &Path,
    arch: Arch,
    options: &Options,
    module: &Input,
    executor: &Executor,
) -> Result<(Vec<u8>, String)> {
    executor.identify(TOOLS)?.iter().for_each(|file| executor.note_use(file));
    let need = Need::of(EXPECTED_MEMORY);
    slot::run(need, &executor.deadline, &|_| run(tileiras, arch, options, module, executor))
}

fn run(
    tileiras: &Path,
    arch: Arch,
    options: &Options,
    module: &Input,
    executor: &Executor,
) -> Result<(Vec<u8>, String)> {
    let _span = span!("job", name = "tileiras");
    let scratch = Temporary::scratch()?;
    scratch.write(INPUT, module.bytes())?;
    let mut command = child::command_in(scratch.path(), tileiras);
    // It knows no suffix, and uses all that the GPU has.
    let gpu = Arch::sm(arch.number());
    command.args([INPUT, "-o", OUTPUT, &format!("--gpu-name={gpu}")]);
    let opt_level = options.opt_level.or(options.debug.then_some(0));
    command.args(Options { opt_level, ..options.clone() }.flags(|row| row.tileiras));
    for name in TOOLKIT_VARIABLES {
        command.env_remove(name);
    }
    // Bytecode is far denser than PTX.
    let (status, log) =
        child::run(command, &executor.deadline.for_step(module.bytes().len() * 64))?;
    let log = log.replace(INPUT, module.name());
    let cubin = std::fs::read(scratch.path().join(OUTPUT))
        .ok()
        .filter(|cubin| format::kernels(cubin).is_ok());
    let error = match (status.map(|status| status.code()), cubin) {
        (Some(Some(0)) | None, Some(cubin)) => return Ok((cubin, log)),
        (Some(Some(0)), None) => {
            Error::bad_output("tileiras reported success, but left no whole cubin")
        }
        _ if log.contains("Cannot find option named") => {
            let fix = arch
                .renaming_advice()
                .unwrap_or("use sm_80 or later, and the newest tileiras".into());
            Error::unsupported(format!("this tileiras does not support {gpu}")).with_fix(fix)
        }
        (Some(Some(1..)) | None, _) => {
            Error::new(ErrorKind::Rejected, "tileiras rejected the Tile IR")
                .with_fix("export it again, and keep libNVVM and ptxas at the release of tileiras")
        }
        _ => Error::new(
            ErrorKind::Crashed,
            format!("tileiras ended with {}", child::describe(status)),
        ),
    };
    Err(error.with_log(&log))
}
