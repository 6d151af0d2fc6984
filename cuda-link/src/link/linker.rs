//! The builder that describes a link.

use std::sync::Arc;

use super::request::{Observer, Request};
use super::{Emit, Linked, Plan, Program, Progress, fatbin, pipeline};
use crate::format::nvvm_ir::is_libdevice;
use crate::options::{Options, setters};
use crate::tools::{Runner, runner_methods};
use crate::{Arch, Input, Result, Task};

/// Describes one link. Clone it to reuse its options.
///
/// Every option takes effect, or the link fails with an error that names it. Setting an option
/// again replaces it; those that take names or text add to a list.
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "nvJitLinkCreate", alias = "cuLinkCreate")]
pub struct Linker {
    arch: Arch,
    inputs: Vec<Input>,
    libraries: Vec<Input>,
    emit: Emit,
    options: Options,
    runner: Runner,
    observer: Observer,
}

impl Linker {
    /// A link for `arch`. [`Arch::current`] gives the GPU's.
    pub fn new(arch: Arch) -> Self {
        let (inputs, libraries, emit, options, observer) = Default::default();
        Self { arch, inputs, libraries, emit, options, runner: Runner::new(arch), observer }
    }

    /// Adds an input.
    #[doc(alias = "nvJitLinkAddData", alias = "nvJitLinkAddFile", alias = "cuLinkAddData")]
    pub fn input(self, input: Input) -> Self {
        self.inputs([input])
    }

    /// Adds several inputs.
    pub fn inputs(mut self, inputs: impl IntoIterator<Item = Input>) -> Self {
        for input in inputs {
            if is_libdevice(input.bytes()) { &mut self.libraries } else { &mut self.inputs }
                .push(input);
        }
        self
    }

    /// Adds a library of bitcode, such as NVSHMEM's. Only what the inputs use is compiled.
    ///
    /// Give a library before those that it uses. libdevice joins without being named.
    #[doc(alias = "nvvmLazyAddModuleToProgram", alias = "mlink-builtin-bitcode")]
    pub fn library(mut self, library: Input) -> Self {
        self.libraries.push(library);
        self
    }

    /// What to produce. A loadable cubin by default.
    pub fn emit(mut self, emit: Emit) -> Self {
        self.emit = emit;
        self
    }

    /// Links.
    ///
    /// # Errors
    ///
    /// When an input or option is wrong, no backend can do the link, NVIDIA's code rejects it, or
    /// its result lacks a kernel. [`Error::kind`](crate::Error::kind) tells which.
    #[doc(alias = "nvJitLinkComplete", alias = "cuLinkComplete")]
    pub fn link(&self) -> Result<Linked> {
        match self.emit {
            Emit::Fatbin => fatbin::link(self.request(), &self.runner),
            _ => pipeline::link(self.request(), &self.runner, None),
        }
    }

    /// [`link`](Self::link), to await. Dropping the [`Task`] cancels it.
    ///
    /// ```no_run
    /// # use cuda_link::{Arch, Input, link::Linker};
    /// async fn cubin(ptx: String) -> cuda_link::Result<Vec<u8>> {
    ///     let linker = Linker::new(Arch::SM_90).input(Input::ptx("request", ptx)?);
    ///     Ok(linker.link_async().await?.into_bytes())
    /// }
    /// ```
    pub fn link_async(&self) -> Task<Linked> {
        self.in_task(Self::link)
    }

    /// [`program`](Self::program), to await. Dropping the [`Task`] cancels it.
    pub fn program_async(&self) -> Task<Program> {
        self.in_task(Self::program)
    }

    /// Reads and checks the inputs, and lists their kernels, to compile each one when it is needed.
    ///
    /// It compiles sources and reads LTO-IR, but optimises no LTO-IR and makes no machine code. So a
    /// fault inside one kernel shows only when that kernel is asked for.
    ///
    /// # Errors
    ///
    /// As for [`plan`](Self::plan), and if [`emit`](Self::emit) or
    /// [`kernel_used`](Self::kernel_used) is set.
    #[doc(alias = "lazy")]
    pub fn program(&self) -> Result<Program> {
        Program::new(self.request(), &self.runner)
    }

    /// Tells how [`link`](Self::link) would go about it. Works before any input is added.
    ///
    /// It compiles sources, but does not link or initialise the driver. So a link can still
    /// take the other backend, if this one's library won't load or finds no GPU. The plan of a
    /// fatbin is that of its first architecture.
    ///
    /// # Errors
    ///
    /// When an input or option is wrong, or no backend can do the link.
    pub fn plan(&self) -> Result<Plan> {
        match self.emit {
            Emit::Fatbin => fatbin::plan(self.request(), &self.runner),
            _ => pipeline::plan(self.request(), &self.runner),
        }
    }

    setters! {
        include_folder, header, headers, pre_include, define, cpp_standard, fast_math, instantiate,
        verify_first, float, max_registers, debug, line_info, fast_compile, opt_level,
        stack_protector, split_compile, relocatable_code, lto, kernel_used, variable_used,
        remove_unused_variables, split_compile_extended, jump_table_density, nvvm_latest, also_for,
        keep_lto_ir, compression, backend, split, child_processes, driver_cache, verbose, time,
        nvrtc_option, ptxas_option, nvvm_option, raw_option,
    }

    /// Calls `observer` as the link goes on, from any thread. A cache hit does not call it.
    pub fn on_progress(mut self, observer: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.observer = Observer(Some(Arc::new(observer)));
        self
    }

    runner_methods!(with_cpp);

    fn request(&self) -> Request<'_> {
        let Self { arch, inputs, libraries, emit, options, observer, .. } = self;
        Request { libraries, emit: *emit, observer, ..Request::new(*arch, inputs, options) }
    }
}

/// What a build script needs.
#[cfg(feature = "build")]
impl Linker {
    /// Gives `long`, `char` and the like the meaning that they have for this Rust target.
    pub(crate) fn host_target(mut self, triple: &str) -> Self {
        use crate::tools::nvrtc::DataModel;
        let differs = DataModel::of_target(triple) != Some(DataModel::NATIVE);
        self.options.host_target = differs.then(|| triple.into());
        self
    }

    pub(crate) fn without_idle_cpp_options(mut self) -> Self {
        if !self.request().has(crate::InputKind::CudaCpp) {
            self.options = self.options.only(|row| row.stage != crate::options::Stage::Cpp);
        }
        self
    }

    /// The files and folders that the request names, and the tools that it would use.
    pub(crate) fn files(&self) -> Vec<std::path::PathBuf> {
        let mut roles = super::key::roles(self.request());
        roles.retain(|&role| role != crate::tools::Role::Driver);
        let executor = pipeline::start(self.request(), &self.runner);
        let tools = executor.and_then(|executor| executor.identify(&roles));
        let named = self.inputs.iter().chain(&self.libraries).map(Input::name);
        let named = named.map(std::path::PathBuf::from).filter(|path| path.exists());
        named.chain(tools.into_iter().flatten().map(|file| file.path)).collect()
    }

    /// Takes its headers from `snapshot`, which then knows where it looked for them.
    pub(crate) fn seeing(mut self, snapshot: &crate::cache::Snapshot) -> Self {
        self.runner.snapshot = Some(snapshot.clone());
        self
    }
}
