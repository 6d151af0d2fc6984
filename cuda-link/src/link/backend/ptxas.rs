//! Finding `ptxas`, and running it once.

use std::process::Command;

use super::exchange::alias;
use crate::engine::exec::slot::{self, Need, Slot};
use crate::engine::{Deadline, Executor, Memo, Role, Temporary, ToolFile, child, span};
use crate::link::format::kernels;
use crate::{Error, ErrorKind, Input, Result, Version};

/// With less PTX than this, neither processes nor threads save what they cost.
pub(crate) const WORTHWHILE_BYTES: usize = 32 << 10;

const OUTPUT: &str = "module.cubin";

#[derive(Clone)]
pub(crate) struct Ptxas {
    pub(crate) file: ToolFile,
    pub(crate) release: Version,
}

impl Ptxas {
    /// The chosen install's, if it runs. One that is of no use is [`ErrorKind::MissingLibrary`].
    pub(crate) fn find(executor: &Executor) -> Result<Self> {
        static RELEASES: Memo<Version> = Memo::new();
        let file = executor.tool(Role::Ptxas)?.file;
        let unusable = |why: &str| Error::new(ErrorKind::MissingLibrary, why);
        let release = RELEASES.get(&file, || {
            let ask = |_: &mut Slot| {
                let mut command = Command::new(&file.path);
                command.arg("--version");
                child::run(command, &executor.deadline.for_step(0))
            };
            let banner = match slot::run(Need::of(0), &executor.deadline, &ask) {
                Err(error) if error.is_out_of_resources() => {
                    return Err(error.with_kind(ErrorKind::MissingLibrary));
                }
                Err(error) if error.kind() == ErrorKind::Io => {
                    return Err(unusable(error.message()));
                }
                result => result?.1,
            };
            let after = banner.split_once(" release ").and_then(|(_, it)| it.split(',').next());
            let silent = || unusable(&format!("{} does not tell its release", file.path.display()));
            after.and_then(|text| text.parse().ok()).ok_or_else(silent)
        });
        // The same file may well run next time.
        let release = release.inspect_err(|_| executor.note_fault())?;
        Ok(Self { file, release })
    }

    /// The same, if it is from the release of the nvJitLink that will link its cubins.
    pub(crate) fn matching(linker: Version, executor: &Executor) -> Result<Self> {
        let linker = linker.without_patch();
        let why = match Self::find(executor) {
            Ok(ptxas) if ptxas.release == linker => return Ok(ptxas),
            Ok(it) => {
                format!("{} is from CUDA {}, not {linker}", it.file.path.display(), it.release)
            }
            Err(error)
                if error.kind() != ErrorKind::MissingLibrary || error.is_out_of_resources() =>
            {
                return Err(error);
            }
            Err(error) if executor.tool(Role::Ptxas).is_ok() => error.message().into(),
            Err(_) => "nvJitLink's install has no ptxas".into(),
        };
        let fix = executor.how_to_install(&cuda_dyn::catalog::PTXAS, Some(linker));
        Err(Error::new(ErrorKind::MissingLibrary, why).with_fix(fix))
    }

    /// Compiles `sources` to one cubin, which comes with the log. Both know them by their aliases.
    pub(crate) fn compile(
        &self,
        flags: &[String],
        sources: &[Input],
        deadline: &Deadline,
    ) -> Result<(Vec<u8>, String)> {
        let bytes = sources.iter().map(|source| source.bytes().len()).sum();
        let need = Need::of(super::memory::to_compile(bytes));
        slot::run(need, deadline, &|_| self.run(flags, sources, &deadline.for_step(bytes)))
    }

    fn run(
        &self,
        flags: &[String],
        sources: &[Input],
        deadline: &Deadline,
    ) -> Result<(Vec<u8>, String)> {
        let _span = span!("job", name = "ptxas", flags = flags.join(" "));
        let scratch = Temporary::scratch()?;
        let mut command = child::command_in(&scratch.0, &self.file.path);
        for (index, source) in sources.iter().enumerate() {
            scratch.write(&alias(index), source.bytes())?;
            command.arg(alias(index));
        }
        command.args(["-o", OUTPUT]).args(flags);

        let (status, log) = child::run(command, deadline)?;
        let output = scratch.0.join(OUTPUT);
        let (kind, what) = match status.map(|status| status.code()) {
            // Without a status, because the host reaps children itself, the output has to tell.
            Some(Some(0)) | None => match std::fs::read(&output) {
                Ok(cubin) if kernels(&cubin).is_ok() => return Ok((cubin, log)),
                _ if status.is_none() => (ErrorKind::Rejected, "rejected the PTX".into()),
                _ => (ErrorKind::Io, format!("left no whole {}", output.display())),
            },
            // Windows reports a crash as a negative code.
            Some(Some(-1 | 1..)) => (ErrorKind::Rejected, "rejected the PTX".into()),
            Some(_) => (ErrorKind::Crashed, format!("ended with {}", child::describe(status))),
        };
        Err(Error::new(kind, format!("ptxas {what}")).with_log(&log))
    }
}
