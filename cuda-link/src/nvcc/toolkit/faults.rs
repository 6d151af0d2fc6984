//! What keeps an nvcc from compiling anything: parts of other releases, or its host compiler.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use cuda_dyn::{Search, catalog};

use crate::exec::Temporary;
use crate::format::shell;
use crate::nvcc::plan::{DryRun, Words};
use crate::{Error, ErrorKind};

pub(crate) enum Fault {
    PartMissing(Error),
    /// A part is of another release.
    Mismatch(Error),
    NoHostCompiler(Error),
    HostCompilerRefused(Error),
}

impl Fault {
    pub(crate) fn into_error(self) -> Error {
        let (Self::PartMissing(error)
        | Self::Mismatch(error)
        | Self::NoHostCompiler(error)
        | Self::HostCompilerRefused(error)) = self;
        error
    }
}

/// Arguments that choose nothing.
pub(crate) fn empty_compile() -> [OsString; 4] {
    ["-x", "cu", "-c", "/dev/null"].map(Into::into)
}

/// `arguments` may choose the host compiler.
pub(crate) fn fault(nvcc: &Path, arguments: &[OsString]) -> Option<Fault> {
    mismatch(nvcc).or_else(|| host_compiler(nvcc, arguments))
}

/// nvcc's wheel pins none of the others, so pip brings their newest.
fn mismatch(nvcc: &Path) -> Option<Fault> {
    let nvcc = nvcc.canonicalize().ok()?;
    nvcc.ancestors().nth(3).filter(|folder| folder.ends_with("nvidia"))?;
    // SAFETY: the files are only looked at.
    let found = unsafe { Search::new().file(&catalog::NVCC, &nvcc) }.find(&catalog::NVCC).ok()?;
    let release = found.release()?.without_patch();
    let parts = [
        ("nvidia-cuda-crt", catalog::CRT_HEADERS),
        ("nvidia-nvvm", catalog::LIBDEVICE),
        ("nvidia-cuda-runtime", catalog::HEADERS),
    ];
    let (mut wrongs, mut pins) = (Vec::new(), Vec::new());
    for (package, component) in parts {
        match found
            .beside(&component)
            .map(|part| part.release().map(|theirs| theirs.without_patch()))
        {
            // PyTorch pins the runtime, whose headers suit any nvcc of their major release.
            Ok(Some(theirs))
                if component == catalog::HEADERS && theirs.major() == release.major() =>
            {
                continue;
            }
            Ok(Some(theirs)) if theirs != release => {
                wrongs.push(format!("{package} is from CUDA {theirs}"))
            }
            Ok(_) => continue,
            Err(_) => wrongs.push(format!("{package} is missing")),
        }
        pins.push(format!("\"{package}=={release}.*\""));
    }
    let message =
        format!("{} is from CUDA {release}, but {}", nvcc.display(), wrongs.join(", and "));
    let fix = format!("run `pip install {}` in its environment", pins.join(" "));
    let kind = if wrongs.iter().all(|wrong| wrong.ends_with("missing")) {
        Fault::PartMissing
    } else {
        Fault::Mismatch
    };
    (!wrongs.is_empty()).then(|| kind(Error::new(ErrorKind::MissingLibrary, message).with_fix(fix)))
}

/// Has the host compiler read the header in which NVIDIA checks it.
fn host_compiler(nvcc: &Path, arguments: &[OsString]) -> Option<Fault> {
    let scratch = Temporary::folder().ok()?;
    let dry_run = DryRun::ask(nvcc, arguments, scratch.path()).ok()?;
    if dry_run.lacks_host_compiler() {
        let error = Error::new(
            ErrorKind::MissingLibrary,
            format!("{} can't run its host compiler", nvcc.display()),
        );
        return Some(Fault::NoHostCompiler(
            error.with_fix("install g++, or name a C++ compiler with `-ccbin`"),
        ));
    }
    let line = dry_run.lines.iter().find(|line| line.contains(" -D__CUDACC__ "))?;
    let mut words = shell::words(line.split(" > ").next()?, &|_| None)?;
    let source = words.get(words.iter().rposition(|word| word == "-o")?.checked_sub(1)?)?.clone();
    words.swap_word(&source, "/dev/null");
    words.swap_word("cuda_runtime.h", "crt/host_config.h");
    words.set("-o", "/dev/null");
    let mut command = Command::new(&words[0]);
    let output =
        command.args(&words[1..]).envs(&dry_run.variables).stdin(Stdio::null()).output().ok()?;
    let log = String::from_utf8_lossy(&output.stderr);
    let refusal = log.lines().find_map(|line| line.split_once("-- unsupported "))?.1;
    let refusal = refusal.split(" The nvcc flag").next()?.trim_end_matches(['!', '.', ' ']);
    let message = format!(
        "{} refuses {} as its host compiler: unsupported {refusal}",
        nvcc.display(),
        words[0]
    );
    Some(Fault::HostCompilerRefused(
        Error::new(ErrorKind::NotSupported, message).with_fix(other_compiler(refusal)),
    ))
}

fn other_compiler(refusal: &str) -> String {
    let number_after =
        |words: &str| refusal.split_once(words)?.1.split_whitespace().next()?.parse::<u32>().ok();
    let gnu = number_after("later than ").map(|newest| ("g++", newest));
    let Some((name, newest)) =
        gnu.or_else(|| Some(("clang++", number_after("less than ")?.checked_sub(1)?)))
    else {
        return "name a compiler that this release supports with `-ccbin`".into();
    };
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let is_installed = |program: &String| {
        std::env::split_paths(&folders).any(|folder| folder.join(program).is_file())
    };
    let installed = (newest.saturating_sub(4)..=newest)
        .rev()
        .map(|major| format!("{name}-{major}"))
        .find(is_installed);
    let program = installed.clone().unwrap_or_else(|| format!("{name}-{newest}"));
    let first = installed.map_or(format!("install {program}, and "), |_| String::new());
    format!("{first}run `export NVCC_APPEND_FLAGS='-ccbin {program}'`; or use a newer CUDA")
}
