//! Asking nvcc for its steps.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Version;
use crate::nvcc::halt::{Outcome, plain};

/// How nvcc's temporary files start. Its process id and a count follow.
const TEMPORARY: &str = "tmpxft_";

/// What `nvcc --dryrun` prints.
pub(crate) struct DryRun {
    /// nvcc's own warnings, and with `#$ ` the variables that it sets, in their order.
    pub(crate) preamble: Vec<String>,
    /// The variables for the steps.
    pub(crate) variables: HashMap<String, String>,
    pub(crate) lines: Vec<String>,
    /// Whether nvcc took the command, and had nothing else to tell.
    pub(super) is_whole: bool,
}

impl DryRun {
    pub(crate) fn ask(nvcc: &Path, arguments: &[OsString], scratch: &Path) -> Outcome<Self> {
        let mut command = Command::new(nvcc);
        command.arg("--dryrun").args(arguments).env("TMPDIR", scratch).stdin(Stdio::null());
        let output = command.output()?;
        let Ok(text) = String::from_utf8(output.stderr) else {
            return plain("nvcc's steps are not UTF-8");
        };
        let (preamble, variables, lines) = Default::default();
        let is_whole = output.status.success() && output.stdout.is_empty();
        let mut this = Self { preamble, variables, lines, is_whole };
        for line in text.lines() {
            let step = line.strip_prefix("#$ ");
            let is_name = |name: &str| {
                name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
            };
            match (
                step,
                step.and_then(|step| step.split_once('=')).filter(|(name, _)| is_name(name)),
            ) {
                (Some(step), None) => this.lines.push(step.into()),
                _ if !this.lines.is_empty() => {
                    return plain(format!("nvcc says `{line}` among its steps"));
                }
                (_, variable) => {
                    this.variables
                        .extend(variable.map(|(name, value)| (name.into(), value.into())));
                    this.preamble.push(line.into());
                }
            }
        }
        Ok(this)
    }

    pub(crate) fn release(&self) -> Option<Version> {
        let number = |name: &str| {
            let (_, rest) = self.lines.iter().find_map(|line| line.split_once(name))?;
            rest.split(' ').next()?.parse().ok()
        };
        Some(Version::new(number("-D__CUDACC_VER_MAJOR__=")?, number("-D__CUDACC_VER_MINOR__=")?))
    }

    /// Whether any step compiles CUDA C++, and so is worth a core of the budget.
    pub(crate) fn compiles(&self) -> bool {
        self.lines.iter().any(|line| line.contains(" --orig_src_file_name "))
    }

    pub(crate) fn lacks_host_compiler(&self) -> bool {
        self.preamble
            .iter()
            .any(|line| line.contains("Failed to preprocess host compiler properties"))
    }

    /// The lines, with names for temporary files that are the same in every run.
    pub(super) fn with_steady_names(&self, scratch: &str) -> Vec<String> {
        // With `--threads`, nvcc gathers each step's messages in files, as we do.
        let unredirected = |line: &String| {
            let end = line.find(&format!(" > {scratch}/")).filter(|_| line.ends_with("_stderr"));
            line[..end.unwrap_or(line.len())].to_owned()
        };
        let lines = Vec::from_iter(self.lines.iter().map(unredirected));
        // A name is as in `tmpxft_0000242c_00000000-6_a.cudafe1.cpp`. Its count depends on options
        // that the object does not, so it stays only where two files would get one name.
        let names = lines.iter().flat_map(|line| line.split(TEMPORARY).skip(1));
        let names =
            names.filter_map(|part| part.get(18..)?.split(['"', '\\']).next()?.split_once('_'));
        let names: HashSet<(&str, &str)> = names.collect();
        let keeps_counts =
            HashSet::<_>::from_iter(names.iter().map(|(_, name)| name)).len() < names.len();
        let steady = |line: &String| {
            let mut parts = line.split(TEMPORARY);
            let start = parts.next().unwrap_or_default().to_owned();
            parts.fold(start, |line, part| {
                let counted = part.get(..18).filter(|id| id.ends_with('-')).map(|_| &part[18..]);
                let name = counted.and_then(|name| Some(name.split_once('_')?.1));
                let name = if keeps_counts { counted } else { name.or(counted) };
                line + TEMPORARY + name.unwrap_or(part)
            })
        };
        lines.iter().map(steady).collect()
    }
}
