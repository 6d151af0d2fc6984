//! The builder that describes a link.

use std::sync::Arc;

use super::request::{Observer, Request, Settings};
use super::{Backend, Compression, Emit, Linked, Plan, Program, Progress, fatbin, flow, front};
use crate::engine::{Runner, runner_methods};
use crate::{Arch, FastCompile, FloatOptions, Input, Result, Task};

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
    settings: Settings,
    runner: Runner,
    observer: Observer,
}

/// The request.
impl Linker {
    /// A link for `arch`. [`Arch::current`] gives the GPU's.
    pub fn new(arch: Arch) -> Self {
        let (inputs, libraries, settings, runner, observer) = Default::default();
        Self { arch, inputs, libraries, settings, runner, observer }
    }

    /// Adds an input.
    #[doc(alias = "nvJitLinkAddData", alias = "nvJitLinkAddFile", alias = "cuLinkAddData")]
    pub fn input(self, input: Input) -> Self {
        self.inputs([input])
    }

    /// Adds several inputs.
    pub fn inputs(mut self, inputs: impl IntoIterator<Item = Input>) -> Self {
        for input in inputs {
            if front::is_libdevice(&input) { &mut self.libraries } else { &mut self.inputs }
                .push(input);
        }
        self
    }

    /// Adds a library of bitcode, such as NVSHMEM's. Only what the inputs use is compiled.
    ///
    /// Give a library before those that it uses. libdevice joins without being named.
    #[cfg(feature = "nvvm")]
    #[doc(alias = "nvvmLazyAddModuleToProgram", alias = "mlink-builtin-bitcode")]
    pub fn library(mut self, library: Input) -> Self {
        self.libraries.push(library);
        self
    }

    /// What to produce. A loadable cubin by default.
    pub fn emit(mut self, emit: Emit) -> Self {
        self.settings.emit = emit;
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
        match self.settings.emit {
            Emit::Fatbin => fatbin::link(self.request(), &self.runner),
            _ => flow::link(self.request(), &self.runner, None),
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
        match self.settings.emit {
            Emit::Fatbin => fatbin::plan(self.request(), &self.runner),
            _ => flow::plan(self.request(), &self.runner),
        }
    }

    #[cfg(feature = "build")]
    pub(crate) fn without_idle_cpp_options(mut self) -> Self {
        if self.inputs.iter().all(|input| input.kind() != crate::InputKind::CudaCpp) {
            self.settings.cpp = Default::default();
        }
        self
    }

    /// The files and folders that the request names, and the tools that it would use.
    #[cfg(feature = "build")]
    pub(crate) fn files(&self) -> Vec<std::path::PathBuf> {
        let mut roles = super::recipe::roles(self.request());
        roles.retain(|&role| role != crate::engine::Role::Driver);
        let tools = flow::start(self.request(), &self.runner).and_then(|it| it.identify(&roles));
        let named = self
            .inputs
            .iter()
            .chain(&self.libraries)
            .map(|input| std::path::PathBuf::from(input.name()));
        let named = named.filter(|path| path.exists());
        named.chain(tools.into_iter().flatten().map(|file| file.path)).collect()
    }

    /// Takes its headers from `snapshot`, which then knows where it looked for them.
    #[cfg(feature = "build")]
    pub(crate) fn seeing(mut self, snapshot: &crate::engine::Snapshot) -> Self {
        self.runner.snapshot = Some(snapshot.clone());
        self
    }
}

/// What a fatbin holds. These need [`Emit::Fatbin`].
impl Linker {
    /// Adds a cubin for each `sm_` architecture, and PTX for each `compute_` one.
    ///
    /// The driver compiles the PTX where no cubin fits, as on a GPU that is yet to come.
    ///
    /// ```no_run
    /// use cuda_link::link::{Emit, Linker};
    /// use cuda_link::{Arch, Input};
    ///
    /// Linker::new(Arch::SM_80)
    ///     .also_for([Arch::SM_90, Arch::SM_90.to_virtual()])
    ///     .emit(Emit::Fatbin)
    ///     .input(Input::read("scale.cu")?)
    ///     .link()?
    ///     .write("scale.fatbin")?;
    /// # Ok::<(), cuda_link::Error>(())
    /// ```
    #[doc(alias = "gencode", alias = "nvFatbinAddCubin", alias = "nvFatbinAddPTX")]
    pub fn also_for(mut self, architectures: impl IntoIterator<Item = Arch>) -> Self {
        self.settings.also_for.extend(architectures);
        self
    }

    /// Adds LTO-IR for `arch`, so that a later link can optimise it together with other code.
    #[doc(alias = "nvFatbinAddLTOIR")]
    pub fn keep_lto_ir(mut self, arch: Arch) -> Self {
        self.settings.lto_ir_for.push(arch);
        self
    }

    /// How the images are stored. By default with LZ4, which every driver reads.
    pub fn compression(mut self, compression: Compression) -> Self {
        self.settings.compression = Some(compression);
        self
    }
}

/// How the work is done.
impl Linker {
    /// Uses this backend or fails. By default it is chosen for each link.
    pub fn backend(mut self, backend: Backend) -> Self {
        self.settings.backend = Some(backend);
        self
    }

    /// How many modules or kernels are compiled at once. The default, 0, is one for each core.
    ///
    /// All links share the process's [`Budget`](crate::Budget). The result does not depend on this.
    pub fn jobs(mut self, jobs: usize) -> Self {
        self.runner.jobs = jobs;
        self
    }

    /// Whether to compile PTX with `ptxas`, by module or by kernel, and then link the cubins.
    ///
    /// By default that is done wherever it is possible, and gives a quicker link or kernel. `true`
    /// also cuts a lone module whose kernels use global variables, which changes their code a little.
    pub fn split(mut self, on: bool) -> Self {
        self.settings.split = Some(on);
        self
    }

    /// Whether `ptxas` may be started. It may by default. A worker is a separate choice.
    pub fn child_processes(mut self, allowed: bool) -> Self {
        self.settings.forbids_children = !allowed;
        self
    }

    /// Whether NVIDIA's code may use the driver's own cache, which initialises the driver.
    ///
    /// By default it does not, wherever that can be stopped.
    #[doc(alias = "no-cache")]
    pub fn driver_cache(mut self, on: bool) -> Self {
        self.settings.driver_cache = Some(on);
        self
    }

    /// Whether NVVM IR is verified first. It is by default, because wrong IR can hang libNVVM.
    ///
    /// Turn it off for trusted IR that the verifier refuses and the compiler takes.
    #[cfg(feature = "nvvm")]
    pub fn verify_first(mut self, on: bool) -> Self {
        self.settings.skips_verify = !on;
        self
    }

    /// Calls `observer` as the link goes on, from any thread. A cache hit does not call it.
    pub fn on_progress(mut self, observer: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.observer = Observer(Some(Arc::new(observer)));
        self
    }

    runner_methods!();

    fn request(&self) -> Request<'_> {
        let Self { arch, inputs, libraries, settings, observer, .. } = self;
        Request { arch: *arch, inputs, libraries, settings, observer, recoveries: &[] }
    }
}

/// How CUDA C++ is read.
#[cfg(feature = "nvrtc")]
impl Linker {
    crate::engine::cpp::cpp_methods!();

    /// Passes one option to NVRTC as it is, such as `-restrict`.
    pub fn nvrtc_option(mut self, option: impl Into<String>) -> Self {
        self.settings.cpp.raw_options.push(option.into());
        self
    }
}

/// The code that comes out.
impl Linker {
    /// Compiles all PTX as relocatable code, as plain nvJitLink does.
    ///
    /// By default a module that shares no symbol with another is compiled as a whole program,
    /// whose kernels are often faster. [`Plan::modules`] tells which ones are.
    #[doc(alias = "rdc", alias = "whole-program", alias = "ewp")]
    pub fn relocatable_code(mut self, on: bool) -> Self {
        self.settings.relocatable_code = on;
        self
    }

    /// The most registers that a thread may use, 1 to 255.
    #[doc(alias = "maxrregcount")]
    pub fn max_registers(mut self, count: u32) -> Self {
        self.settings.max_registers = Some(count);
        self
    }

    /// The optimisation level, 0 to 3. Levels 1 and 2 shape machine code only.
    pub fn opt_level(mut self, level: u32) -> Self {
        self.settings.opt_level = Some(level);
        self
    }

    /// Keeps debug information, and turns optimisation off.
    pub fn debug(mut self, on: bool) -> Self {
        self.settings.debug = on;
        self
    }

    /// Keeps line numbers, for profilers.
    #[doc(alias = "lineinfo")]
    pub fn line_info(mut self, on: bool) -> Self {
        self.settings.line_info = on;
        self
    }

    /// Link-time optimisation. By default it is on when an input or an option needs it.
    pub fn lto(mut self, on: bool) -> Self {
        self.settings.lto = Some(on);
        self
    }

    /// Floating-point behaviour.
    ///
    /// `fma` acts on IR and PTX. The others act on IR alone, because PTX has them built in.
    pub fn float(mut self, options: FloatOptions) -> Self {
        self.settings.float = options;
        self
    }

    /// Keeps the kernels whose names contain `name`, and lets all others go.
    #[doc(alias = "kernels-used")]
    pub fn kernel_used(mut self, name: impl Into<String>) -> Self {
        self.settings.kernels_used.push(name.into());
        self
    }

    /// Keeps the variables whose names contain `name`, and those that device code uses. Needs LTO.
    #[doc(alias = "variables-used")]
    pub fn variable_used(mut self, name: impl Into<String>) -> Self {
        self.settings.variables_used.push(name.into());
        self
    }

    /// Removes variables that no device code uses. Needs LTO.
    #[doc(alias = "optimize-unused-variables")]
    pub fn remove_unused_variables(mut self, on: bool) -> Self {
        self.settings.remove_unused_variables = on;
        self
    }

    /// Lets NVIDIA's compiler work on one module with up to `threads`; 0 is one for each core.
    pub fn split_compile(mut self, threads: u32) -> Self {
        self.settings.split_compile = Some(threads);
        self
    }

    /// As [`split_compile`](Self::split_compile), but splits more and may slow the kernels.
    ///
    /// Needs LTO, and a [`worker`](Self::worker): it corrupts nvJitLink's heap, so each such link
    /// gets a process of its own.
    pub fn split_compile_extended(mut self, threads: u32) -> Self {
        self.settings.split_compile_extended = Some(threads);
        self
    }

    /// Trades optimisation for a quicker compile.
    pub fn fast_compile(mut self, level: FastCompile) -> Self {
        self.settings.fast_compile = Some(level);
        self
    }

    /// The case density, 0 to 101 percent, from which a switch becomes a jump table. Needs LTO.
    pub fn jump_table_density(mut self, percent: u32) -> Self {
        self.settings.jump_table_density = Some(percent);
        self
    }

    /// Uses the newest NVVM on architectures that default to an older one. Needs LTO.
    ///
    /// IR that only the newest NVVM reads gets it without this.
    pub fn nvvm_latest(mut self, on: bool) -> Self {
        self.settings.nvvm_latest = on;
        self
    }

    /// Adds stack canaries to the functions that `ptxas` finds at risk.
    #[doc(alias = "device-stack-protector")]
    pub fn stack_protector(mut self, on: bool) -> Self {
        self.settings.stack_protector = on;
        self
    }

    /// Logs each step and each kernel's resources.
    pub fn verbose(mut self, on: bool) -> Self {
        self.settings.verbose = on;
        self
    }

    /// Logs how long each step took.
    pub fn time(mut self, on: bool) -> Self {
        self.settings.time = on;
        self
    }

    /// Passes one option, such as `--warn-on-spills`, to the PTX compiler.
    #[doc(alias = "Xptxas")]
    pub fn ptxas_option(mut self, option: impl Into<String>) -> Self {
        self.settings.ptxas_options.push(option.into());
        self
    }

    /// Passes one option to the LTO compiler. Needs LTO.
    #[doc(alias = "Xnvvm")]
    pub fn nvvm_option(mut self, option: impl Into<String>) -> Self {
        self.settings.nvvm_options.push(option.into());
        self
    }

    /// Passes one option to nvJitLink as it is. nvJitLink then compiles all PTX itself, as
    /// relocatable code.
    pub fn raw_option(mut self, option: impl Into<String>) -> Self {
        self.settings.raw_options.push(option.into());
        self
    }
}
