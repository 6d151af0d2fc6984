//! The methods that a script calls.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::cargo::Cargo;
use super::choice::{Choice, Plan};
use super::recipe::{Product, Recipe};
use crate::link::Linker;
use crate::{Arch, Result};

/// Describes how some sources are built.
///
/// Several methods take `files`. That is a file's name, or with a `/` a part of its path, as in
/// `mmq_*.cu` or `hopper/`. A `*` stands for any part of one name.
#[derive(Clone)]
#[must_use]
#[doc(alias = "KernelBuilder")]
pub struct Build(Recipe);

impl Build {
    /// Builds a file, a folder, or the files of a pattern such as `src/**/*.cu`, in which `**` stands
    /// for any nested folders.
    ///
    /// Of a folder it takes each `.cu` file, and for fatbins each `.ptx`, `.ll`, `.bc` and `.ltoir`
    /// file too, but it enters no subfolder. A library also takes C and C++ that is named or matched.
    pub fn new(sources: impl Into<PathBuf>) -> Self {
        Self::files([sources])
    }

    /// Builds all of these, each as for [`new`](Self::new).
    #[doc(alias = "source_files", alias = "kernel_paths")]
    pub fn files(sources: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self(Recipe { places: sources.into_iter().map(Into::into).collect(), ..Recipe::default() })
    }

    /// Adds a file, a folder or a pattern.
    #[doc(alias = "file", alias = "source_dir", alias = "source_glob")]
    pub fn source(mut self, sources: impl Into<PathBuf>) -> Self {
        self.0.places.push(sources.into());
        self
    }

    /// Leaves these files out.
    pub fn exclude(mut self, files: impl Into<String>) -> Self {
        self.0.excluded.push(files.into());
        self
    }

    /// Makes a static library with nvcc, host code and all. The crate links it, the CUDA runtime and
    /// the C++ library. The `cc` crate chooses the host's compiler and archiver.
    #[doc(alias = "build_lib", alias = "compile")]
    pub fn library(mut self, name: impl Into<String>) -> Self {
        self.0.product = Product::Library(name.into());
        self
    }

    /// Makes PTX with nvcc, for the lowest target. `scale.cu` becomes `scale.ptx` in `OUT_DIR`, and
    /// `const SCALE: &str` in the [module](Self::module_name).
    #[doc(alias = "build_ptx")]
    pub fn ptx(mut self) -> Self {
        self.0.product = Product::Ptx;
        self
    }

    /// Writes `NAME.rs` in `OUT_DIR`. The default is `kernels`. Each build in a script needs its own.
    pub fn module_name(mut self, name: impl Into<String>) -> Self {
        self.0.module_name = Some(name.into());
        self
    }

    /// Adds nvcc's own flags, each string as one argument. After this call, nvcc compiles the C++
    /// of fatbins too.
    ///
    /// They mean what they do to nvcc: `-gencode` and `-arch` name the targets, and for a
    /// library `-rdc=true` adds a device link, and `-l`, `-L` and `-cudart` shape the link lines.
    #[doc(alias = "arg", alias = "args", alias = "flag")]
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.0.takes_flags = true;
        self.0.flags.extend(flags.into_iter().map(|flag| (None, flag.as_ref().into())));
        self
    }

    /// Adds nvcc's flags for some files.
    pub fn flags_for(
        mut self,
        files: impl Into<String>,
        flags: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let files = Some(files.into());
        self.0.takes_flags = true;
        self.0.flags.extend(flags.into_iter().map(|flag| (files.clone(), flag.as_ref().into())));
        self
    }

    /// Makes a cubin for each `sm_` architecture, and PTX for each `compute_` one.
    ///
    /// If the script names no targets, the first of `CUDA_LINK_ARCH`, `CUDA_COMPUTE_CAP`, `CUDAARCHS`
    /// and `TORCH_CUDA_ARCH_LIST` that is set does. Without those, it builds for each kind of GPU in
    /// this machine, and adds PTX for later ones.
    pub fn architectures(mut self, architectures: impl IntoIterator<Item = Arch>) -> Self {
        self.0.architectures.extend(architectures);
        self
    }

    /// Adds targets as nvcc, CMake or PyTorch spells them: `sm_80,compute_90`, `80-real;90`,
    /// `8.0 9.0+PTX`, `native`, `all` or `all-major`.
    ///
    /// No suffix is ever added. Code with `wgmma` or its like must ask for `sm_90a`.
    #[doc(alias = "compute_cap")]
    pub fn targets(mut self, list: impl Into<String>) -> Self {
        self.0.targets.push(list.into());
        self
    }

    /// Builds some files for these targets alone. The last call that names a file counts.
    #[doc(alias = "with_compute_override")]
    pub fn targets_for(mut self, files: impl Into<String>, list: impl Into<String>) -> Self {
        self.0.targets_for.push((files.into(), list.into()));
        self
    }

    /// Lets these files give no kernel, which is otherwise an error. A source can say so itself, in
    /// a comment that has `No kernels:` and the reason. In a library it is enough to export something.
    pub fn without_kernels(mut self, files: impl Into<String>) -> Self {
        self.0.without_kernels.push(files.into());
        self
    }

    /// Sets the options of each fatbin's link. `configure` also gets the name of that source's file.
    ///
    /// The linker has the source, the architectures and [`Cache::user`](crate::Cache::user). It has a
    /// worker if [`Worker::hook`](crate::Worker::hook) was called, which is quicker and survives a
    /// crash. Options for C++ are dropped for a source in another language.
    ///
    /// ```no_run
    /// # use cuda_link::build::Build;
    /// Build::new("kernels")
    ///     .configure(|linker, file| linker.define("TILE", "32").fast_math(file == "blur.cu"))
    ///     .run()?;
    /// # Ok::<(), cuda_link::Error>(())
    /// ```
    pub fn configure(
        mut self,
        configure: impl Fn(Linker, &str) -> Linker + Send + Sync + 'static,
    ) -> Self {
        self.0.configure.push(Arc::new(configure));
        self
    }

    /// Tells which targets and which release [`run`](Self::run) would use. Call it after
    /// [`library`](Self::library) or [`ptx`](Self::ptx), since those decide which compiler is asked.
    ///
    /// ```no_run
    /// # use cuda_link::build::Build;
    /// let build = Build::new("src/cuda").library("attention");
    /// let has_fp8 = build.choose()?.lowest().number() >= 89;
    /// build.flags(has_fp8.then_some("-DENABLE_FP8")).run()?;
    /// # Ok::<(), cuda_link::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run), but for those in the sources.
    #[doc(alias = "get_compute_cap", alias = "detect_compute_cap")]
    pub fn choose(&self) -> Result<Choice> {
        let cargo = Cargo::connect()?;
        if cargo.is_docs_rs {
            return Ok(Choice::for_docs());
        }
        let choice = || Plan::new(&self.0, &self.0.sources()?.0, &cargo)?.into_choice();
        choice().inspect_err(|_| cargo.always_run_again())
    }

    /// Builds, shows the warnings, and tells Cargo what to link and what to watch.
    ///
    /// # Errors
    ///
    /// Those of all sources, in one. It also fails outside a build script, and if there is no source
    /// or no target. [`ErrorKind::MissingLibrary`](crate::ErrorKind::MissingLibrary) means that this
    /// machine lacks CUDA.
    pub fn run(&self) -> Result<()> {
        let cargo = Cargo::connect()?;
        // The script may go on without CUDA, and nothing else tells Cargo when that is installed.
        super::run::run(&self.0, &cargo).inspect_err(|_| cargo.always_run_again())
    }
}

impl fmt::Debug for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Recipe { product, places, excluded, architectures, targets, flags, .. } = &self.0;
        f.debug_struct("Build")
            .field("product", product)
            .field("sources", places)
            .field("excluded", excluded)
            .field("architectures", architectures)
            .field("targets", targets)
            .field("flags", flags)
            .finish_non_exhaustive()
    }
}
