//! What a script has asked for.

use std::path::PathBuf;
use std::sync::Arc;

use super::flags::Flags;
use super::sources::{self, Source};
use crate::link::Linker;
use crate::{Arch, Error, Result};

pub(super) type Configure = Arc<dyn Fn(Linker, &str) -> Linker + Send + Sync>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Product {
    #[default]
    Fatbins,
    Ptx,
    Library(String),
}

#[derive(Clone, Default)]
pub(super) struct Recipe {
    pub(super) product: Product,
    pub(super) places: Vec<PathBuf>,
    pub(super) excluded: Vec<String>,
    pub(super) architectures: Vec<Arch>,
    pub(super) targets: Vec<String>,
    pub(super) targets_for: Vec<(String, String)>,
    /// In their order, each with the files that it is for, unless it is for all.
    pub(super) flags: Vec<(Option<String>, String)>,
    /// A list of flags that is empty on some machines must not change the compiler there.
    pub(super) takes_flags: bool,
    pub(super) without_kernels: Vec<String>,
    pub(super) module_name: Option<String>,
    pub(super) configure: Vec<Configure>,
}

impl Recipe {
    pub(super) fn name(&self) -> &str {
        match &self.product {
            Product::Library(name) => name,
            _ => self.module_name.as_deref().unwrap_or("kernels"),
        }
    }

    pub(super) fn uses_nvcc(&self) -> bool {
        self.product != Product::Fatbins || self.takes_flags
    }

    pub(super) fn check(&self) -> Result<()> {
        let name = self.name();
        if name.is_empty()
            || !name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
        {
            return Err(Error::invalid(format!("{name:?} can't name a module or a library"))
                .with_fix("use letters, digits and _"));
        }
        if self.uses_nvcc() && !self.configure.is_empty() {
            return Err(Error::invalid(
                "`configure` can't take effect, since nvcc compiles this build",
            )
            .with_fix("give nvcc's own flags to `flags` or `flags_for`"));
        }
        if matches!(self.product, Product::Library(_)) && self.module_name.is_some() {
            return Err(Error::invalid(
                "`module_name` can't take effect, since a library has no module",
            )
            .with_fix("leave it out"));
        }
        Ok(())
    }

    /// The sources, and the folders in which a new one would count.
    pub(super) fn sources(&self) -> Result<(Vec<Source>, Vec<PathBuf>)> {
        let (in_folders, by_pattern): (&[&str], &[&str]) = match self.product {
            Product::Fatbins => (&["cu", "ptx", "ll", "bc", "ltoir"], &[]),
            Product::Ptx => (&["cu"], &[]),
            Product::Library(_) => (&["cu"], &["c", "cc", "cpp", "cxx"]),
        };
        let (mut all, folders) = sources::list(&self.places, in_folders, by_pattern)?;
        let of_flags = self.flags.iter().filter_map(|(files, _)| files.as_ref());
        let mut patterns = of_flags
            .chain(self.targets_for.iter().map(|(files, _)| files))
            .chain(&self.without_kernels);
        if let Some(idle) = patterns.find(|files| !all.iter().any(|source| source.is_among(files)))
        {
            return Err(Error::invalid(format!("no source of this build is called {idle}"))
                .with_fix(
                    "give a file's name, or the end of its path; * stands for any part of a name",
                ));
        }
        all.retain(|source| !self.excluded.iter().any(|files| source.is_among(files)));
        if all.is_empty() {
            let places = Vec::from_iter(self.places.iter().map(|place| place.to_string_lossy()));
            return Err(Error::invalid(format!(
                "there is nothing to build in {}",
                places.join(", ")
            ))
            .with_fix("exclude fewer files"));
        }
        Ok((all, folders))
    }

    /// The flags of one source, or else those that all have.
    pub(super) fn flags_of(&self, source: Option<&Source>) -> Flags {
        let applies = |files: &Option<String>| {
            files.as_ref().is_none_or(|files| source.is_some_and(|source| source.is_among(files)))
        };
        Flags::read(
            self.flags.iter().filter(|(files, _)| applies(files)).map(|(_, flag)| flag.as_str()),
        )
    }

    /// The error for a source that gave no kernel, unless it or the script says that it has none.
    pub(super) fn excuse(&self, source: &Source, targets: &[Arch]) -> Result<()> {
        let says_why = || {
            let text = std::fs::read(&source.path).unwrap_or_default().to_ascii_lowercase();
            memchr::memmem::find(&text, b"no kernels:").is_some()
        };
        if self.without_kernels.iter().any(|files| source.is_among(files)) || says_why() {
            return Ok(());
        }
        let fix = format!(
            "instantiate its templates, or check its #if lines and macros; if it should have none, \
             give it a comment such as `// No kernels: only for sm_90`, or call `without_kernels({:?})`",
            source.file_name
        );
        let message = format!("it gives no kernel for {targets:?}");
        Err(Error::bad_input(message).with_input(source.path.to_string_lossy()).with_fix(fix))
    }
}
