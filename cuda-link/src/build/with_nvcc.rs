//! A source's way through nvcc's steps, as `cuda-link nvcc` runs them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::cargo::Cargo;
use super::flags::Flags;
use super::headers::Headers;
use super::host::Host;
use super::module::ptx_file;
use super::recipe::{Product, Recipe};
use super::together::Job;
use crate::exec::{lock, settings};
use crate::{Arch, Error, ErrorKind, Result};

pub(super) struct WithNvcc<'a> {
    pub(super) nvcc: &'a Path,
    pub(super) host: Host,
    /// For the objects, the logs and the dependency files.
    pub(super) folder: PathBuf,
    product: &'a Product,
    cargo: &'a Cargo,
    headers: &'a Headers,
}

impl<'a> WithNvcc<'a> {
    pub(super) fn new(
        nvcc: &'a Path,
        recipe: &'a Recipe,
        cargo: &'a Cargo,
        headers: &'a Headers,
    ) -> Result<Self> {
        settings::check()?;
        let kind = if matches!(recipe.product, Product::Library(_)) { "objects" } else { "steps" };
        let folder = cargo.out_dir.join(format!("{}.{kind}", recipe.name()));
        check_plain(&folder)?;
        fs::create_dir_all(&folder).map_err(|cause| Error::io("create", &folder, &cause))?;
        let tools =
            ["nvcc.profile", "ptxas", "../nvvm/bin/cicc"].map(|name| nvcc.with_file_name(name));
        lock(&headers.inputs)
            .extend(tools.into_iter().filter(|tool| tool.exists()).chain([nvcc.into()]));
        Ok(Self { nvcc, host: Host::new(cargo)?, folder, product: &recipe.product, cargo, headers })
    }

    /// Gives the path of what nvcc has made: an object, PTX or a fatbin.
    pub(super) fn compile(&self, job: &Job) -> Result<PathBuf> {
        let Job { number, source, flags, .. } = job;
        check_plain(&source.path)?;
        let stem = source.stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let file = |ending: &str| self.folder.join(format!("{number}-{stem:.100}.{ending}"));
        let (mode, output, targets) = match self.product {
            Product::Library(_) => ("-c", file("o"), job.targets.clone()),
            Product::Fatbins => ("-fatbin", file("fatbin"), job.targets.clone()),
            Product::Ptx => {
                ("-ptx", self.cargo.out_dir.join(ptx_file(source)), vec![job.target_of_ptx()])
            }
        };
        let (rule, is_object) = (file("d"), matches!(self.product, Product::Library(_)));
        let keeps_own = !flags.naming_targets.is_empty() && *self.product != Product::Ptx;
        let mut arguments =
            self.arguments(flags, is_object, if keeps_own { &[] } else { &targets });
        arguments.extend(flags.naming_targets.iter().filter(|_| keeps_own).map(Into::into));
        // nvcc does not know the ending in capitals.
        let language = (source.is_cuda() && !source.file_name.ends_with(".cu")).then_some("cu");
        arguments.extend(
            flags.language.as_deref().or(language).map(|language| format!("-x={language}").into()),
        );
        let is_like_a_flag = source.path.as_os_str().as_encoded_bytes().starts_with(b"-");
        let path = Path::new(if is_like_a_flag { "." } else { "" }).join(&source.path);
        arguments.extend([
            mode.into(),
            "-MD".into(),
            "-MF".into(),
            rule.clone().into(),
            "-o".into(),
            output.clone().into(),
            path.into(),
        ]);
        self.run(&arguments, &file("log"), &source.path.to_string_lossy())?;
        let rule = fs::read(&rule).map_err(|cause| Error::io("read", &rule, &cause))?;
        self.headers.add_rule(&String::from_utf8_lossy(&rule), &flags.include_folders);
        flags.files.iter().for_each(|file| self.depend_on(file));
        Ok(output)
    }

    pub(super) fn depend_on(&self, file: &Path) {
        lock(&self.headers.inputs).insert(file.into());
    }

    /// The flags for the host's compiler and for the targets, and then the script's.
    pub(super) fn arguments(
        &self,
        flags: &Flags,
        makes_host_code: bool,
        targets: &[Arch],
    ) -> Vec<OsString> {
        let targets = targets
            .iter()
            .map(|arch| format!("-gencode=arch={},code={arch}", arch.to_virtual()).into());
        self.host
            .arguments(flags, makes_host_code)
            .into_iter()
            .chain(targets)
            .chain(flags.for_nvcc.iter().map(Into::into))
            .collect()
    }

    /// What nvcc prints becomes warnings, or the error's log. `subject` says what it works on.
    pub(super) fn run(&self, arguments: &[OsString], log: &Path, subject: &str) -> Result<()> {
        let status = self.status(
            arguments,
            &File::create(log).map_err(|cause| Error::io("write", log, &cause))?,
        )?;
        let text = fs::read(log).map_err(|cause| Error::io("read", log, &cause))?;
        let text = String::from_utf8_lossy(&text);
        // `--verbose` lists the steps so. They stay in the file.
        let lines = text.lines().filter(|line| {
            !line.starts_with("#$ ") && !line.starts_with("Remark: The warnings can be")
        });
        let text = Vec::from_iter(lines).join("\n");
        if status != 0 {
            let error =
                Error::new(ErrorKind::Rejected, format!("nvcc failed with status {status}"));
            return Err(self
                .fault(arguments)
                .unwrap_or_else(|| error.with_input(subject).with_log(&text)));
        }
        for message in text
            .split("\n\n")
            .map(|message| message.trim_matches('\n'))
            .filter(|message| !message.trim().is_empty())
        {
            // A warning about a header comes with each source, and is shown once.
            self.cargo.warn(if message.contains("): warning") { "" } else { subject }, message);
        }
        Ok(())
    }

    #[cfg(target_os = "linux")]
    fn status(&self, arguments: &[OsString], log: &File) -> Result<i32> {
        let (status, warnings) = crate::nvcc::run_into(log, self.nvcc, arguments)?;
        warnings.iter().for_each(|warning| self.cargo.warn_of_cache(warning));
        Ok(status)
    }

    #[cfg(not(target_os = "linux"))]
    fn status(&self, arguments: &[OsString], log: &File) -> Result<i32> {
        let mut nvcc = std::process::Command::new(self.nvcc);
        nvcc.args(arguments).envs(self.host.variables());
        let status = (|| nvcc.stdout(log.try_clone()?).stderr(log.try_clone()?).status())();
        Ok(status.map_err(|cause| Error::io("run", self.nvcc, &cause))?.code().unwrap_or(1))
    }

    /// The cause and the fix, if the fault lies in the set-up and not in the source.
    #[cfg(target_os = "linux")]
    fn fault(&self, arguments: &[OsString]) -> Option<Error> {
        use crate::nvcc::Fault;
        Some(match crate::nvcc::fault(self.nvcc, arguments)? {
            Fault::NoHostCompiler(error) => {
                error.with_fix("install g++, or name a C++ compiler in CXX or NVCC_CCBIN")
            }
            fault => fault.into_error(),
        })
    }

    #[cfg(not(target_os = "linux"))]
    fn fault(&self, _: &[OsString]) -> Option<Error> {
        None
    }
}

/// nvcc hands each path to a shell, in double quotes.
fn check_plain(path: &Path) -> Result<()> {
    let full = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let is_syntax =
        |letter: &char| matches!(letter, '$' | '`' | '"' | '\n') || cfg!(unix) && *letter == '\\';
    full.to_string_lossy().chars().find(is_syntax).map_or(Ok(()), |letter| {
        let message = format!("nvcc would let a shell act on the {letter:?} in {}", full.display());
        Err(Error::invalid(message).with_fix("rename the file or the folder"))
    })
}
