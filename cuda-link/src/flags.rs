//! The flags that the command takes from the table of options. Only the command may use this.

use clap::{Arg, ArgMatches, Command};

pub use crate::cache::{StoreStatus, send_from_another_process, store_status};
pub use crate::error::Escaped;
pub use crate::exec::seats::{join_jobserver, share_the_machine};
use crate::link::Linker;
use crate::options::{FLAGS, Options, ROWS, Row, Stage};
pub use crate::output::is_descriptor;
use crate::targets::{List, Spelling};
use crate::{Arch, nvrtc, nvvm};

/// The value of one `--arch`.
#[derive(Clone, Debug)]
pub struct Targets(List);

impl std::str::FromStr for Targets {
    type Err = crate::Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        List::parse(text, Spelling::Any).map(Self)
    }
}

impl Targets {
    /// Whether it is just `native`.
    pub fn is_native(&self) -> bool {
        self.0 == List::native()
    }

    /// What some lists stand for with the release that would build C++, or else other code. It also
    /// gives warnings.
    ///
    /// # Errors
    ///
    /// If a list asks for a GPU or a release that is not there, or contradicts itself.
    pub fn resolve(lists: &[Self], has_cpp: bool) -> crate::Result<(Vec<Arch>, Vec<String>)> {
        let release = || {
            let [found] = cuda_dyn::Search::new().find_set([crate::targets::leader(has_cpp)])?;
            crate::targets::release_of(&found)
        };
        let (mut all, warnings) =
            List::from_iter(lists.iter().map(|list| list.0.clone())).resolve(&release)?;
        // A link takes the release that knows its first architecture.
        all.sort_by_key(|&arch| !crate::options::releases::is_dropped(arch));
        Ok((all, warnings))
    }
}

/// The options on the command line of `link`, or else of `compile`.
#[derive(Debug)]
pub struct Flags<const IS_LINK: bool>(Options);

fn is_for_cpp(row: &Row) -> bool {
    row.stage == Stage::Cpp || row.is_set_by(nvrtc::Compiler::SETTERS)
}

fn is_for_ir(row: &Row) -> bool {
    row.is_set_by(nvvm::Compiler::SETTERS)
}

/// A row's flag, with all but what depends on the type of its value.
fn bare_flag(row: &Row) -> Arg {
    let help = if row.help.is_empty() { row.about } else { row.help };
    let heading = match row.stage {
        Stage::Cpp => "CUDA C++",
        Stage::NvvmIr => "NVVM IR",
        Stage::Fatbin => "Fatbins",
        Stage::Work => "How the work is done",
        _ if row.method == "float" => "Floating point",
        _ => "Code",
    };
    let flag = Arg::new(row.name).help(help.trim().trim_end_matches('.').replace('`', ""));
    row.command.split(' ').fold(
        flag.help_heading(heading).allow_hyphen_values(row.command.ends_with("<OPTION>")),
        |flag, word| match (word.strip_prefix("--"), word.strip_prefix('-')) {
            (Some(alias), _) if flag.get_long().is_some() => flag.alias(alias),
            (Some(long), _) => flag.long(long),
            (None, Some(short)) => flag.short(short.chars().next()),
            (None, None) => flag.value_name(word.trim_matches(['<', '>'])),
        },
    )
}

impl<const IS_LINK: bool> Flags<IS_LINK> {
    /// Whether the option of this name is set.
    pub fn has(&self, name: &str) -> bool {
        self.0.find(|row| row.name == name).is_some()
    }

    /// The expressions to instantiate.
    pub fn instances(&self) -> &[String] {
        &self.0.instantiate
    }

    /// The options if the compiler takes them all, or else the flag of one that it does not.
    fn taken_by(&self, takes: fn(&Row) -> bool) -> Result<Options, &'static str> {
        let mut words =
            self.0.rows().filter(|row| !takes(row)).flat_map(|row| row.command.split(' '));
        words.find(|word| word.starts_with("--")).map_or_else(|| Ok(self.0.clone()), Err)
    }

    /// A linker with these options.
    pub fn linker(&self, arch: Arch) -> Linker {
        Linker::new(arch).with_options(self.0.clone())
    }

    /// A C++ compiler with these options.
    ///
    /// # Errors
    ///
    /// A flag that is not for C++.
    pub fn nvrtc(&self, arch: Arch) -> Result<nvrtc::Compiler, &'static str> {
        Ok(nvrtc::Compiler::new(arch).with_options(self.taken_by(is_for_cpp)?))
    }

    /// An IR compiler with these options.
    ///
    /// # Errors
    ///
    /// A flag that is not for NVVM IR.
    pub fn nvvm(&self, arch: Arch) -> Result<nvvm::Compiler, &'static str> {
        Ok(nvvm::Compiler::new(arch).with_options(self.taken_by(is_for_ir)?))
    }
}

impl<const IS_LINK: bool> clap::Args for Flags<IS_LINK> {
    fn augment_args(command: Command) -> Command {
        let is_offered = |row: &Row| match IS_LINK {
            _ if row.command.is_empty() => false,
            true => row.is_set_by(Linker::SETTERS),
            false => is_for_cpp(row) || is_for_ir(row),
        };
        let offered = ROWS.iter().zip(FLAGS).filter(|(row, _)| is_offered(row));
        command.args(offered.map(|(row, (describe, _))| describe(bare_flag(row), row.range)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const IS_LINK: bool> clap::FromArgMatches for Flags<IS_LINK> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut options = Options::default();
        FLAGS.iter().for_each(|(_, read)| read(&mut options, matches));
        // As for nvcc, a header may be named from the working directory.
        for name in &mut options.pre_include {
            if let Some(file) = std::path::absolute(&name).ok().filter(|file| file.is_file()) {
                *name = file.to_string_lossy().into();
            }
        }
        Ok(Self(options))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

/// Fails if one of our variables is set to something that means nothing.
///
/// # Errors
///
/// [`ErrorKind::InvalidArgument`](crate::ErrorKind::InvalidArgument), which names the variable.
pub fn check_variables() -> crate::Result<()> {
    crate::exec::settings::check().and_then(|()| crate::cache::check_store())
}
