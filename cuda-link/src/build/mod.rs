//! For build scripts: a folder of GPU code becomes fatbins, and a Rust module that has them.
//!
//! It needs NVIDIA's wheels or a toolkit, but no host C++ compiler and no GPU. In `build.rs`:
//!
//! ```no_run
//! use cuda_link::{Arch, Worker, build::Build};
//!
//! fn main() -> cuda_link::Result<()> {
//!     Worker::hook();
//!     Build::new("kernels")
//!         .architectures([Arch::SM_80, Arch::SM_90, Arch::SM_90.to_virtual()])
//!         .run()
//! }
//! ```
//!
//! The crate then has `kernels::SCALE.fatbin` for `kernels/scale.cu`, which the driver loads on any
//! of those GPUs:
//!
//! ```text
//! mod kernels {
//!     include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
//! }
//! ```
//!
//! The module has a `Module` for each source, and `ALL`, which lists them. A `Module` has the fields
//! `name`, `fatbin` and `kernels`, and the method `real_name` for what was
//! [instantiated](crate::link::Linker::instantiate). It depends on nothing, not even `std`.
//!
//! Results go through [`Cache::user`](crate::Cache::user), so a build after `cargo clean` compiles
//! nothing. The hook lets the script be its own [`Worker`].
//!
//! On docs.rs nothing is compiled, and each `Module` is empty.

mod cargo;
mod module;
mod sources;
mod watch;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use self::cargo::Cargo;
use self::sources::Source;
use self::watch::Watcher;
use crate::cache::Snapshot;
use crate::exec::{cores, lock};
use crate::link::{Emit, Linked, Linker};
use crate::{Arch, Cache, Error, Input, Result, Worker, output};

const ARCHITECTURES: &str = "CUDA_LINK_ARCH";

/// The modules that this script has written, in lower case as some file systems take them.
static WRITTEN: Mutex<Vec<String>> = Mutex::new(Vec::new());

type Configure = Arc<dyn Fn(Linker, &str) -> Linker + Send + Sync>;

/// Describes how a folder of sources is built.
#[derive(Clone)]
#[must_use]
#[doc(alias = "KernelBuilder")]
pub struct Build {
    folder: PathBuf,
    excluded: Vec<String>,
    architectures: Vec<Arch>,
    module_name: Option<String>,
    configure: Vec<Configure>,
}

impl Build {
    /// Builds each `.cu`, `.ptx`, `.ll`, `.bc` and `.ltoir` file in `folder`, but not in its subfolders.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let (excluded, architectures, module_name, configure) = Default::default();
        Self { folder: folder.into(), excluded, architectures, module_name, configure }
    }

    /// Leaves out the files of this name, in which `*` stands for any text.
    pub fn exclude(mut self, pattern: impl Into<String>) -> Self {
        self.excluded.push(pattern.into());
        self
    }

    /// Makes a cubin for each `sm_` architecture, and PTX for each `compute_` one.
    ///
    /// Without this they come from `CUDA_LINK_ARCH`, as in `sm_80,sm_90,compute_90`. Without that
    /// either, it builds for this machine's GPU.
    pub fn architectures(mut self, architectures: impl IntoIterator<Item = Arch>) -> Self {
        self.architectures.extend(architectures);
        self
    }

    /// Writes `NAME.rs` in `OUT_DIR`. The default is `kernels`. Each build in a script needs its own.
    pub fn module_name(mut self, name: impl Into<String>) -> Self {
        self.module_name = Some(name.into());
        self
    }

    /// Sets the options of each source's link. `configure` also gets the name of that source's file.
    ///
    /// The linker has the source, the architectures and [`Cache::user`]. It has a worker if
    /// [`Worker::hook`] was called, which is quicker and survives a crash. Options for C++ are
    /// dropped for a source in another language.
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
        self.configure.push(Arc::new(configure));
        self
    }

    /// Builds, and tells Cargo the warnings and what to watch.
    ///
    /// # Errors
    ///
    /// As for [`Linker::link`], and outside a build script, or if there is no source or no
    /// architecture. [`ErrorKind::MissingLibrary`](crate::ErrorKind::MissingLibrary) means that this machine lacks CUDA.
    pub fn run(&self) -> Result<()> {
        let cargo = Cargo::connect()?;
        cargo.watch_variables(&[ARCHITECTURES]);
        let name = self.module_name.as_deref().unwrap_or("kernels");
        sources::check_name(name)?;
        let mut watcher = Watcher::new(&cargo, name);
        watcher.input(&self.folder);
        check_unwritten(name, &lock(&WRITTEN))?;
        let sources = sources::list(&self.folder, &self.excluded)?;
        let links =
            (!cargo.is_docs_rs).then(|| self.link_all(&sources, &cargo, watcher)).transpose();
        // The script may go on without CUDA, and nothing else tells Cargo when that is installed.
        let links = links.inspect_err(|_| cargo.always_run_again())?;

        let mut written = lock(&WRITTEN);
        check_unwritten(name, &written)?;
        let folder = cargo.out_dir.join(name);
        std::fs::create_dir_all(&folder).map_err(|cause| Error::io("create", &folder, &cause))?;
        let mut links = links.iter().flatten();
        let modules = Vec::from_iter(sources.iter().map(|source| (source, links.next())));
        for (source, linked) in &modules {
            let path = cargo.out_dir.join(module::fatbin_path(name, source));
            output::write_whole(&path, linked.map_or(&[], Linked::bytes))?;
        }
        let path = cargo.out_dir.join(format!("{name}.rs"));
        output::write_whole(&path, module::text(name, &modules).as_bytes())?;
        written.push(name.to_lowercase());
        Ok(())
    }

    fn link_all(
        &self,
        sources: &[Source],
        cargo: &Cargo,
        mut watcher: Watcher,
    ) -> Result<Vec<Linked>> {
        let (first, others) = self.chosen_architectures(cargo)?;
        let mut base = Linker::new(first).also_for(others).emit(Emit::Fatbin).cache(&Cache::user());
        if let Some(triple) = &cargo.target {
            base = base.host_target(triple);
        }
        if let Ok(worker) = Worker::current_exe() {
            base = base.worker(&worker);
        }
        let snapshot = Snapshot::default();
        let size = |source: &Source| source.path.metadata().map_or(0, |file| file.len() as usize);
        let links = cores::map_largest_first(sources, cores::count(), &size, |source| {
            let linker = base.clone().input(Input::read(&source.path)?);
            let apply = |linker, configure: &Configure| configure(linker, &source.file_name);
            let linker = self.configure.iter().fold(linker, apply);
            let linker = linker.without_idle_cpp_options().seeing(&snapshot);
            Ok((linker.files(), linker.link()?))
        })?;
        let (files, links): (Vec<_>, Vec<_>) = links.into_iter().unzip();
        files.iter().flatten().for_each(|file| watcher.input(file));
        let paths = Vec::from_iter(sources.iter().map(|source| &*source.path));
        watcher.headers(&snapshot, &paths);
        for (source, linked) in sources.iter().zip(&links) {
            linked.warnings().iter().for_each(|warning| cargo.warn(&source.file_name, warning));
        }
        Ok(links)
    }

    fn chosen_architectures(&self, cargo: &Cargo) -> Result<(Arch, Vec<Arch>)> {
        let mut all = self.architectures.clone();
        if all.is_empty() {
            let text = std::env::var_os(ARCHITECTURES).unwrap_or_default();
            let text = text.to_string_lossy();
            let words = text.split([',', ';', ' ', '\t', '\r', '\n']);
            for word in words.filter(|word| !word.is_empty()) {
                all.push(word.parse().map_err(|error: Error| error.prefixed(ARCHITECTURES))?);
            }
        }
        if let [first, others @ ..] = &all[..] {
            return Ok((*first, others.into()));
        }
        let local = match cargo.is_cross {
            true => Err(Error::invalid("the build is for another machine")),
            false => Arch::current(),
        };
        cargo.watch_variables(&["CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"]);
        let fix = format!("set {ARCHITECTURES}, as in {ARCHITECTURES}=sm_80,sm_90,compute_90");
        let unknown = |error: Error| error.prefixed("no GPU tells what to build for").with_fix(fix);
        Ok((local.map_err(unknown)?, Vec::new()))
    }
}

fn check_unwritten(name: &str, written: &[String]) -> Result<()> {
    if !written.contains(&name.to_lowercase()) {
        return Ok(());
    }
    let message = format!("this script has already built the module {name}");
    Err(Error::invalid(message).with_fix("give each `Build` a `module_name` of its own"))
}

impl fmt::Debug for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Build")
            .field("folder", &self.folder)
            .field("excluded", &self.excluded)
            .field("architectures", &self.architectures)
            .finish_non_exhaustive()
    }
}
