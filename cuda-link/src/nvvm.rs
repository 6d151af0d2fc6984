//! Compiles NVVM IR, as text or bitcode, to PTX or LTO-IR, and asks libNVVM what it supports.
//!
//! ```no_run
//! use cuda_link::{Arch, Cache, Input, Worker, nvvm::Compiler};
//!
//! fn main() -> cuda_link::Result<()> {
//!     Worker::hook(); // Lets this program be its own worker.
//!     let compiled = Compiler::new(Arch::SM_90)
//!         .input(Input::read("kernel.ll")?)
//!         .option_if_supported("-jump-table-density=50")
//!         .cache(&Cache::user()) // A hit loads no library.
//!         .worker(&Worker::current_exe()?) // A crash in libNVVM is then an error.
//!         .compile()?;
//!     let ptx: Vec<u8> = compiled.into_bytes();
//!     Ok(())
//! }
//! ```
//!
//! IR from rustc, clang or LLVM itself is adapted, and libdevice joins when it is called. For a
//! cubin, give the IR to the linker.
//!
//! libNVVM's own version number is the same in every release. [`Probe`] tries things out instead.

use crate::format::nvvm_ir;
use crate::options::{Options, setters};
pub use crate::tools::nvvm::{Compiled, Emit, Probe};
use crate::tools::nvvm::{Settings, flow};
use crate::tools::{Executor, Runner, runner_methods};
use crate::{Arch, Input, Result};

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
    emit: Emit,
    options: Options,
    runner: Runner,
}

impl Compiler {
    /// A compile for `arch`, real or virtual. [`Arch::current`] gives the GPU's.
    pub fn new(arch: Arch) -> Self {
        let (inputs, emit, options) = Default::default();
        Self { arch, inputs, emit, options, runner: Runner::new(arch) }
    }

    /// Adds a module, as text or bitcode. libdevice is always [lazy](Self::lazy_input).
    #[doc(alias = "nvvmAddModuleToProgram")]
    pub fn input(self, input: Input) -> Self {
        self.inputs([input])
    }

    /// Adds several modules.
    pub fn inputs(mut self, inputs: impl IntoIterator<Item = Input>) -> Self {
        for input in inputs {
            let is_lazy = nvvm_ir::is_libdevice(input.bytes());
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
        self.emit = emit;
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
        let compiled = flow::compile(self.request(&self.settings()), &executor)?;
        Ok(executor.finish(compiled.value, compiled.cost))
    }

    /// [`compile`](Self::compile), to await. Dropping the [`Task`](crate::Task) cancels it.
    pub fn compile_async(&self) -> crate::Task<Compiled> {
        self.in_task(Self::compile)
    }

    fn start(&self) -> Result<Executor<'_>> {
        self.runner.start(&Vec::from_iter(self.inputs.iter().map(|(input, _)| input.clone())))
    }

    fn settings(&self) -> Settings {
        Settings { emit: self.emit, options: self.options.clone(), kept_for_link: None }
    }

    fn request<'a>(&'a self, settings: &'a Settings) -> flow::Request<'a> {
        flow::Request { arch: self.arch, inputs: &self.inputs, settings }
    }

    /// Checks the modules and options without compiling, and returns libNVVM's log.
    ///
    /// # Errors
    ///
    /// When an input or option is wrong, libNVVM is missing, or it rejects the IR.
    #[doc(alias = "nvvmVerifyProgram")]
    pub fn verify(&self) -> Result<String> {
        flow::verify(self.request(&self.settings()), &self.start()?)
    }

    setters! {
        verify_first, libdevice, numba_debug, ptx_version, float, debug, line_info, fast_compile,
        opt_level, jump_table_density, nvvm_latest, raw_option, option_if_supported,
    }

    runner_methods!();
}
