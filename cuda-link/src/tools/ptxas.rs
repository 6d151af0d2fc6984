//! `ptxas`, the PTX compiler: finding it, its flags, and running it once.

use std::process::Command;

use super::exchange::alias;
use super::{Executor, Role};
use crate::exec::slot::{Need, Slot};
use crate::exec::{Deadline, Memo, Temporary, ToolFile, child, slot, span};
use crate::format::kernels;
use crate::options::releases::{Releases, since};
use crate::options::{Backend, Feature, Options};
use crate::{Arch, Error, ErrorKind, Input, Result, Version};

/// With less PTX than this, neither processes nor threads save what they cost.
pub(crate) const WORTHWHILE_BYTES: usize = 32 << 10;

const OUTPUT: &str = "module.cubin";

/// The stack protector acts on whole-program code too, which LTO's is.
pub(crate) const PROTECTS_WHOLE_PROGRAMS: Releases = since(13, 2);

/// Options with which the caller decides what `ptxas` writes.
pub(crate) const OUTPUT_OPTIONS: &[&str] =
    &["c", "compile-only", "ewp", "extensible-whole-program"];

/// What `ptxas` writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Whole-program code, ready to load.
    Finished,
    /// Whole-program code, to be linked.
    Extensible,
    Relocatable,
}

pub(crate) fn flags(arch: Arch, options: &Options, mode: Mode) -> Vec<String> {
    let mode = match mode {
        Mode::Finished => None,
        Mode::Extensible => Some("-ewp".into()),
        Mode::Relocatable => Some("-c".into()),
    };
    [format!("-arch={arch}")].into_iter().chain(mode).chain(code_flags(options)).collect()
}

/// The flags for the options alone.
pub(crate) fn code_flags(options: &Options) -> Vec<String> {
    // Fusing is the default, and a cubin notes each flag that it was given.
    let is_default = options.fma == Some(true);
    options.only(|row| !(is_default && row.name == "fma")).flags(|row| row.ptxas)
}

/// Whether we may add the PTX compiler's `--split-compile`. Never do so for relocatable code,
/// whose register counts it raises.
pub(crate) fn leaves_threads_to_us(options: &Options, release: Version) -> bool {
    let mut passed_through = options.ptxas_option.iter().chain(&options.raw_option);
    options.split_compile_extended.is_none()
        && Backend::NvJitLink.supports(Feature::SplitCompilePtx, release)
        && !passed_through.any(|option| option.contains("split-compile"))
}

/// A flag for about this many threads, which gives the same bytes as any other from here. One
/// thread gives other bytes, and so would a second digit in the cubin's note of its options.
pub(crate) fn threads_flag(wanted: usize) -> String {
    format!("--split-compile={}", wanted.clamp(2, 9))
}

/// Puts `original(line)` in place of each line number that `ptxas` gives in `log`.
pub(crate) fn restore_lines(log: &str, original: &dyn Fn(usize) -> Option<usize>) -> String {
    let restore = |text: &str| {
        let (start, rest) = text.split_once(", line ")?;
        let (line, end) = rest.split_once(';')?;
        Some(format!("{start}, line {};{end}", original(line.parse().ok()?)?))
    };
    log.split_inclusive('\n').map(|text| restore(text).unwrap_or_else(|| text.into())).collect()
}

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
            let after = banner.split_once(" release ").and_then(|(_, rest)| rest.split(',').next());
            let silent = || unusable(&format!("{} does not tell its release", file.path.display()));
            after.and_then(|text| text.parse().ok()).ok_or_else(silent)
        });
        // The file may well run next time.
        let release = release.inspect_err(|_| executor.note_fault())?;
        Ok(Self { file, release })
    }

    /// The install's `ptxas`, if it is from the release of the nvJitLink that will link its cubins.
    pub(crate) fn matching(linker: Version, executor: &Executor) -> Result<Self> {
        let linker = linker.without_patch();
        let why = match Self::find(executor) {
            Ok(ptxas) if ptxas.release == linker => return Ok(ptxas),
            Ok(other) => {
                format!(
                    "{} is from CUDA {}, not {linker}",
                    other.file.path.display(),
                    other.release
                )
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
        let need = Need::of(super::exchange::memory_to_compile(bytes));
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
        let mut command = child::command_in(scratch.path(), &self.file.path);
        for (index, source) in sources.iter().enumerate() {
            scratch.write(&alias(index), source.bytes())?;
            command.arg(alias(index));
        }
        command.args(["-o", OUTPUT]).args(flags);

        let (status, log) = child::run(command, deadline)?;
        let output = scratch.path().join(OUTPUT);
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
