//! The builder that describes a compile.

use super::settings::Settings;
use super::{Compiled, Emit, flow, outline};
use crate::engine::{Executor, Runner, runner_methods};
use crate::{Arch, FastCompile, FloatOptions, Input, Result, Version};

/// Describes one compile, which joins its modules into one result. Clone it to reuse its options.
///
/// Every option takes effect or is an error, unless it is given
/// [as optional](Self::option_if_supported). Setting an option again replaces it.
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "nvvmCreateProgram")]
pub struct Compiler {
    arch: Arch,
    /// Each with whether it is lazy.
    inputs: Vec<(Input, bool)>,
    settings: Settings,
    runner: Runner,
}

/// The request.
impl Compiler {
    /// A compile for `arch`, real or virtual. [`Arch::current`] gives the GPU's.
    pub fn new(arch: Arch) -> Self {
        let (settings, runner) = Default::default();
        Self { arch, inputs: Vec::new(), settings, runner }
    }

    /// Keeps these symbols, and every variable. They may be another input's.
    #[cfg(feature = "link")]
    pub(crate) fn keeping(mut self, functions: Option<Vec<String>>) -> Self {
        self.settings.kept_for_link = functions;
        self
    }

    /// Adds a module, as text or bitcode. libdevice is always [lazy](Self::lazy_input).
    #[doc(alias = "nvvmAddModuleToProgram")]
    pub fn input(self, input: Input) -> Self {
        self.inputs([input])
    }

    /// Adds several modules.
    pub fn inputs(mut self, inputs: impl IntoIterator<Item = Input>) -> Self {
        for input in inputs {
            let is_lazy = outline::is_libdevice(input.bytes());
            self.inputs.push((input, is_lazy));
        }
        self
    }

    /// Adds a library of bitcode, from which only what other modules use is taken.
    /// The linker's name for this is `library`.
    #[doc(alias = "nvvmLazyAddModuleToProgram", alias = "library")]
    pub fn lazy_input(mut self, input: Input) -> Self {
        self.inputs.push((input, true));
        self
    }

    /// What to produce. PTX by default.
    pub fn emit(mut self, emit: Emit) -> Self {
        self.settings.emit = emit;
        self
    }

    /// Compiles. Every kernel stays, in the result and through a later link.
    ///
    /// # Errors
    ///
    /// When an input or option is wrong, libNVVM or libdevice is missing, libNVVM rejects the IR,
    /// or a kernel can't be kept. [`Error::kind`](crate::Error::kind) tells which.
    #[doc(alias = "nvvmCompileProgram")]
    pub fn compile(&self) -> Result<Compiled> {
        let executor = self.start()?;
        let compiled = flow::compile(self.request(), &executor)?;
        Ok(executor.finish(compiled.value, compiled.cost))
    }

    /// [`compile`](Self::compile), to await. Dropping the [`Task`](crate::Task) cancels it.
    pub fn compile_async(&self) -> crate::Task<Compiled> {
        self.in_task(Self::compile)
    }

    fn start(&self) -> Result<Executor<'_>> {
        self.runner.start(&Vec::from_iter(self.inputs.iter().map(|(input, _)| input.clone())))
    }

    /// What [`flow`] takes, which a link calls with an executor of its own.
    pub(crate) fn request(&self) -> flow::Request<'_> {
        flow::Request { arch: self.arch, inputs: &self.inputs, settings: &self.settings }
    }

    /// Checks the modules and options without compiling, and returns libNVVM's log.
    ///
    /// # Errors
    ///
    /// When an input or option is wrong, libNVVM is missing, or it rejects the IR.
    #[doc(alias = "nvvmVerifyProgram")]
    pub fn verify(&self) -> Result<String> {
        flow::verify(self.request(), &self.start()?)
    }
}

/// How the work is done.
impl Compiler {
    /// Whether libdevice joins when a module declares a `__nv_` function. It does by default.
    ///
    /// Without it those functions are left for a later link.
    pub fn libdevice(mut self, on: bool) -> Self {
        self.settings.forbids_libdevice = !on;
        self
    }

    /// Whether a compile verifies first. It does by default, because wrong IR can hang libNVVM.
    ///
    /// Turn it off for trusted IR that the verifier refuses and the compiler takes.
    pub fn verify_first(mut self, on: bool) -> Self {
        self.settings.skips_verify = !on;
        self
    }

    runner_methods!();
}

/// The code that comes out.
impl Compiler {
    /// The optimisation level, 0 to 3. NVIDIA documents 0 and the default, 3.
    pub fn opt_level(mut self, level: u32) -> Self {
        self.settings.opt_level = Some(level);
        self
    }

    /// Keeps debug information, and turns optimisation off.
    pub fn debug(mut self, on: bool) -> Self {
        self.settings.debug = on;
        self
    }

    /// Whether a debug compile adds `-numba-debug` where the library accepts it. It does by default.
    ///
    /// LTO-IR for a GPU before `sm_100` goes without, because no link could read it.
    pub fn numba_debug(mut self, on: bool) -> Self {
        self.settings.forbids_numba_debug = !on;
        self
    }

    /// Keeps the line numbers that the IR's debug metadata has, for profilers.
    #[doc(alias = "generate-line-info")]
    pub fn line_info(mut self, on: bool) -> Self {
        self.settings.line_info = on;
        self
    }

    /// Floating-point behaviour.
    pub fn float(mut self, options: FloatOptions) -> Self {
        self.settings.float = options;
        self
    }

    /// Trades optimisation for a quicker compile.
    pub fn fast_compile(mut self, level: FastCompile) -> Self {
        self.settings.fast_compile = Some(level);
        self
    }

    /// The case density, 0 to 101 percent, from which a switch becomes a jump table. From CUDA 12.3.
    pub fn jump_table_density(mut self, percent: u32) -> Self {
        self.settings.jump_table_density = Some(percent);
        self
    }

    /// Writes an older PTX version, for an older driver. From CUDA 13.3, for `sm_100` and later.
    #[doc(alias = "ptx-version-target")]
    pub fn ptx_version(mut self, version: Version) -> Self {
        self.settings.ptx_version = Some(version);
        self
    }

    /// Uses the newest NVVM on architectures that default to an older one. From CUDA 13.5.
    ///
    /// IR that only the newest NVVM reads gets it without this.
    pub fn nvvm_latest(mut self, on: bool) -> Self {
        self.settings.nvvm_latest = on;
        self
    }

    /// Passes one option to libNVVM as it is. It replaces a typed or raw one of the same name.
    ///
    /// A few, such as LLVM's `-help`, end the process unless a worker is used.
    pub fn raw_option(mut self, option: impl Into<String>) -> Self {
        self.settings.raw_options.push(option.into());
        self
    }

    /// As [`raw_option`](Self::raw_option), but only if libNVVM accepts it beside the others.
    ///
    /// [`Compiled::left_out`] lists those that it did not.
    pub fn option_if_supported(mut self, option: impl Into<String>) -> Self {
        self.settings.optional.push(option.into());
        self
    }
}
