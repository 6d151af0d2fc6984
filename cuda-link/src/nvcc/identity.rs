//! What stands for the tools and the environment in a key.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::folders::Folders;
use super::halt::{Outcome, plain};
use super::plan::{Step, Tool, Words};
use super::process::Runner;
use crate::cache::Visit;
use crate::exec::file::{Digest, VARIABLES};
use crate::exec::{ToolFile, cores, encode};
use crate::format::shell;

/// What NVIDIA's programs read beyond [`VARIABLES`]. nvcc's own variables show in its steps.
const OF_NVIDIA: &[&str] =
    &["EDG_SUPPRESS_ASSERTION_LINE_NUMBER", "LD_PRELOAD", "NVVMCCWIZ", "USR_INCLUDE"];

/// What gcc and clang read, beyond what shows in the commands that they would run.
const OF_HOST: &[&str] =
    &["CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "GCC_EXEC_PREFIX", "SOURCE_DATE_EPOCH"];

/// What shapes only their messages. A laptop and a CI job seldom agree on these.
const OF_MESSAGES: &[&str] = &[
    "GCC_COLORS",
    "GCC_EXTRA_DIAGNOSTIC_OUTPUT",
    "GCC_URLS",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "LC_MESSAGES",
];

/// With these, the host's compiler writes files of its own.
const WRITE_FILES: &[&str] = &["DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"];

/// NVIDIA's smallest, `fatbinary`, has more. A smaller program is a launcher for some other.
const LEAST_PROGRAM_BYTES: u64 = 256 << 10;

pub(crate) struct Identity {
    /// NVIDIA's programs, libdevice, and the variables that they read.
    pub(crate) nvidia: Digest,
    /// The host's compiler, the programs that it runs, their flags, and their variables.
    pub(crate) host: Digest,
    /// The `nvlink` beside `ptxas`.
    pub(crate) linker: Option<PathBuf>,
    files: Vec<ToolFile>,
}

pub(crate) fn digest(value: &impl serde::Serialize) -> Digest {
    blake3::hash(&encode(value).unwrap_or_default()).into()
}

/// Stands for when each file was last written, to the second, and for its size.
pub(crate) fn file_times(files: impl Iterator<Item = impl AsRef<Path>>) -> Digest {
    let stamp = |found: std::fs::Metadata| (found.mtime(), found.len());
    digest(&Vec::from_iter(files.map(|file| file.as_ref().metadata().ok().map(stamp))))
}

pub(crate) fn check_variables() -> Outcome<()> {
    match WRITE_FILES.iter().find(|name| std::env::var_os(name).is_some()) {
        Some(name) => plain(format!("{name} is set")),
        None => Ok(()),
    }
}

fn values<'a>(names: impl Iterator<Item = &'a &'a str>) -> Vec<Option<OsString>> {
    names.map(std::env::var_os).collect()
}

impl Identity {
    /// The error says why nothing of this unit can be cached.
    pub(crate) fn of(
        unit: &[Step],
        runner: &Runner,
        visit: &Visit,
        folders: &Folders,
    ) -> Result<Self, String> {
        let locate =
            |program: &str| runner.locate(program).ok_or_else(|| format!("{program} is not found"));
        let mut nvidia = Vec::new();
        for tool in [Tool::Cudafe, Tool::Cicc, Tool::Ptxas, Tool::Fatbinary] {
            let Some(step) = unit.iter().find(|step| step.tool == tool) else { continue };
            let file = ToolFile::of(&locate(&step.words[0])?);
            if !is_compiled(&file.path) || file.len() < LEAST_PROGRAM_BYTES {
                return Err(format!("what {} runs is unknown", file.path.display()));
            }
            nvidia.push(file);
        }
        let ptxas = nvidia.iter().find(|file| file.path.ends_with("ptxas"));
        let linker =
            ptxas.map(|ptxas| ptxas.path.with_file_name("nvlink")).filter(|path| is_compiled(path));
        nvidia.extend(linker.as_deref().map(ToolFile::of));
        let libdevice =
            runner.variables.get("NVVMIR_LIBRARY_DIR").ok_or("nvcc names no libdevice")?;
        nvidia.push(ToolFile::of(&Path::new(libdevice).join("libdevice.10.bc")));

        let step = unit.iter().rfind(|step| matches!(step.tool, Tool::Host | Tool::Preprocessor));
        let step = step.ok_or("there is no host compiler")?;
        let commands = commands_of_host(step, runner)
            .ok_or("the host's compiler does not list its commands")?;
        let first_word = |line: &String| {
            line.split_whitespace().next().and_then(|word| shell::words(word, &|_| None)?.pop())
        };
        let programs = commands.iter().filter_map(first_word).chain([step.words[0].clone()]);
        let host: Vec<PathBuf> =
            programs.map(|program| locate(&program)).collect::<Result<_, _>>()?;
        let host = Vec::from_iter(host.iter().map(|path| ToolFile::of(path)));

        let contents = |files: &[ToolFile]| -> Result<Vec<Digest>, String> {
            let unread = |file: &ToolFile| format!("{} can't be read", file.path.display());
            files
                .iter()
                .map(|file| visit.digest(file, cores::count()).ok_or_else(|| unread(file)))
                .collect()
        };
        let commands = Vec::from_iter(commands.iter().map(|line| folders.hide(line.as_bytes())));
        let of_messages = OF_MESSAGES.iter().filter(|_| !visit.is_a_teams());
        Ok(Self {
            nvidia: digest(&(contents(&nvidia)?, values(VARIABLES.iter().chain(OF_NVIDIA)))),
            host: digest(&(contents(&host)?, commands, values(OF_HOST.iter().chain(of_messages)))),
            linker,
            files: [nvidia, host].concat(),
        })
    }

    pub(crate) fn tools(&self) -> (Digest, Digest) {
        (self.nvidia, self.host)
    }

    /// Whether no tool has been replaced since, so that a result is theirs.
    pub(crate) fn still_holds(&self) -> bool {
        self.files.iter().all(ToolFile::is_on_disk)
    }
}

fn is_compiled(program: &Path) -> bool {
    let mut magic = [0; 4];
    let read = std::fs::File::open(program).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && magic == *b"\x7fELF"
}

/// What `-###` lists shows through wrappers, specs files and `-march=native`.
fn commands_of_host(step: &Step, runner: &Runner) -> Option<Vec<String>> {
    let mut words = step.words.clone();
    words.swap_word(&step.operand, "/dev/null");
    words.set("-o", "/dev/null");
    words.extend(["-pipe", "-###"].map(String::from));
    let output = runner.command(&words).stdin(std::process::Stdio::null()).output().ok()?;
    let text = String::from_utf8(output.stderr).ok().filter(|_| output.status.success())?;
    let commands = text.lines().filter(|line| line.starts_with(' ') && *line != " (in-process)");
    Some(Vec::from_iter(commands.map(String::from))).filter(|commands| !commands.is_empty())
}
