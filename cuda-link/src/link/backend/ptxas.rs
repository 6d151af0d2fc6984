//! Finding `ptxas`, and running it once.

use std::process::Command;
use std::sync::Arc;

use super::exchange::locate;
use crate::engine::exec::cores::Core;
use crate::engine::exec::{Deadline, child};
use crate::engine::runner::Executor;
use crate::engine::temporary::Temporary;
use crate::engine::tools::{Memo, Role, ToolFile};
use crate::{Error, ErrorKind, Input, Result, Version};

/// With less PTX than this, neither processes nor threads save what they cost.
pub(crate) const WORTHWHILE_BYTES: usize = 32 << 10;

const OUTPUT: &str = "module.cubin";

/// The name of a run's file. With `-g` it ends up in the cubin, so it is never the caller's.
fn source_name(index: usize) -> String {
    match index {
        0 => "module.ptx".into(),
        _ => format!("module{index}.ptx"),
    }
}

#[derive(Clone)]
pub(crate) struct Ptxas {
    pub(crate) file: ToolFile,
    pub(crate) release: Version,
}

impl Ptxas {
    /// The chosen install's, if it runs. One that is of no use is [`ErrorKind::MissingLibrary`].
    pub(crate) fn find(executor: &Executor) -> Result<Self> {
        let unusable = |why: String| Error::new(ErrorKind::MissingLibrary, why);
        let file = executor.tool(Role::Ptxas).map(|tool| tool.file).map_err(|error| match error
            .kind()
        {
            ErrorKind::MissingLibrary => unusable("nvJitLink's install has no ptxas".into()),
            _ => error,
        })?;
        static RELEASES: Memo<Version> = Memo::new();
        let release = RELEASES.get(&file, || {
            let mut command = Command::new(&file.path);
            command.arg("--version");
            let (_, banner) =
                child::run(command, &executor.deadline.for_step(0)).map_err(|error| match error
                    .kind()
                {
                    ErrorKind::Io => unusable(error.message().into()),
                    _ => error,
                })?;
            let after = banner.split_once(" release ").and_then(|(_, it)| it.split(',').next());
            let release = after.and_then(|text| text.parse().ok());
            release.ok_or_else(|| {
                unusable(format!("{} does not tell its release", file.path.display()))
            })
        })?;
        Ok(Self { file, release })
    }

    /// The same, if it is from the release of the nvJitLink that will link its cubins.
    pub(crate) fn matching(linker: Version, executor: &Executor) -> Result<Self> {
        let linker = linker.without_patch();
        let same_release = |ptxas: Self| {
            if ptxas.release == linker {
                return Ok(ptxas);
            }
            let path = ptxas.file.path.display();
            let message = format!("{path} is from CUDA {}, not {linker}", ptxas.release);
            Err(Error::new(ErrorKind::MissingLibrary, message))
        };
        let wheel = if linker.major() == 12 { "nvidia-cuda-nvcc-cu12" } else { "nvidia-cuda-nvcc" };
        Self::find(executor).and_then(same_release).map_err(|error| match error.kind() {
            ErrorKind::MissingLibrary => {
                error.with_fix(format!("pip install \"{wheel}=={linker}.*\" beside nvJitLink"))
            }
            _ => error,
        })
    }

    /// Compiles `sources` to one cubin. Also returns the log, which is for [`restore_names`].
    pub(crate) fn compile(
        &self,
        flags: &[String],
        sources: &[Input],
        deadline: &Deadline,
    ) -> Result<(Arc<Vec<u8>>, String)> {
        self.run(flags, sources, deadline).map_err(|error| {
            let error = error.with_names(|text| restore_names(text, sources));
            let error = sources.iter().map(Input::name).fold(error, Error::with_input);
            locate(error.with_library(&self.file.path, Some(self.release)))
        })
    }

    fn run(
        &self,
        flags: &[String],
        sources: &[Input],
        deadline: &Deadline,
    ) -> Result<(Arc<Vec<u8>>, String)> {
        let _core = Core::acquire(deadline)?;
        let scratch =
            Temporary::folder().map_err(|it| Error::io("write in", &std::env::temp_dir(), &it))?;
        let mut command = Command::new(&self.file.path);
        for (index, source) in sources.iter().enumerate() {
            let path = scratch.0.join(source_name(index));
            std::fs::write(&path, source.bytes()).map_err(|it| Error::io("write", &path, &it))?;
            command.arg(source_name(index));
        }
        command.current_dir(&scratch.0).args(["-o", OUTPUT]).args(flags);

        let bytes = sources.iter().map(|source| source.bytes().len()).sum();
        let (status, log) = child::run(command, &deadline.for_step(bytes))?;
        let output = scratch.0.join(OUTPUT);
        let error = match status.map(|status| status.code()) {
            // Without a status, because the host reaps children itself, the output has to tell.
            Some(Some(0)) | None => match std::fs::read(&output) {
                Ok(cubin) if crate::link::format::kernels(&cubin).is_ok() => {
                    return Ok((cubin.into(), log));
                }
                _ if status.is_none() => Error::new(ErrorKind::Rejected, "ptxas rejected the PTX"),
                _ => Error::new(ErrorKind::Io, format!("ptxas left no whole {}", output.display())),
            },
            // Windows reports a crash as a negative code.
            Some(Some(-1 | 1..)) => Error::new(ErrorKind::Rejected, "ptxas rejected the PTX"),
            Some(_) => Error::new(
                ErrorKind::Crashed,
                format!("ptxas ended with {}", child::describe(status)),
            ),
        };
        Err(error.with_log(&log))
    }
}

/// The log of a run, with the names of its sources in place of their files'.
pub(crate) fn restore_names(log: &str, sources: &[Input]) -> String {
    let restore = |line: &str| {
        let mut named = sources.iter().enumerate().map(|(index, it)| (source_name(index), it));
        let found = named.find(|(file, _)| line.contains(file));
        found.map_or(line.into(), |(file, source)| line.replace(&file, source.name()))
    };
    log.split_inclusive('\n').map(restore).collect()
}
