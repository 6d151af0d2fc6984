//! Compiles CUDA C++ to PTX, LTO-IR, a cubin or OptiX IR, with its headers found and cached soundly.
//!
//! ```no_run
//! use cuda_link::nvrtc::{Compiler, Emit};
//! use cuda_link::{Arch, Cache, Input, Worker};
//!
//! fn main() -> cuda_link::Result<()> {
//!     Worker::hook(); // Lets this program be its own worker.
//!     let source = "#include <cuda_fp16.h>
//!         template <class T> __global__ void halve(T* value) { *value /= T(2); }";
//!     let compiled = Compiler::new(Arch::SM_90)
//!         .input(Input::cuda_cpp("halve.cu", source))
//!         .instantiate("halve<half>")
//!         .emit(Emit::Cubin)
//!         .cache(&Cache::user()) // A hit needs every header to be unchanged.
//!         .worker(&Worker::current_exe()?) // A crash in NVRTC is then an error.
//!         .compile()?;
//!     println!("load {:?}", compiled.real_name("halve<half>"));
//!     Ok(())
//! }
//! ```
//!
//! NVRTC compiles one source on one core. For a source with many kernels, give it to the linker,
//! which spreads them over the cores or compiles only those that you ask for.

use crate::exec::cores;
pub use crate::options::CppStandard;
use crate::options::{Options, setters};
pub use crate::tools::nvrtc::{Compiled, Emit, Probe};
use crate::tools::nvrtc::{Settings, flow};
use crate::tools::{Runner, runner_methods};
use crate::{Arch, Error, Input, Result};

/// Describes how to compile CUDA C++. Clone it to reuse its options.
///
/// Every option takes effect or is an error, unless it is given
/// [as optional](Self::option_if_supported).
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "nvrtcCreateProgram")]
pub struct Compiler {
    arch: Arch,
    inputs: Vec<Input>,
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

    /// Adds a source: a `.cu` file, or one from [`Input::cuda_cpp`].
    pub fn input(self, input: Input) -> Self {
        self.inputs([input])
    }

    /// Adds several, for [`compile_each`](Self::compile_each).
    pub fn inputs(mut self, inputs: impl IntoIterator<Item = Input>) -> Self {
        self.inputs.extend(inputs);
        self
    }

    /// What to produce. PTX by default.
    pub fn emit(mut self, emit: Emit) -> Self {
        self.emit = emit;
        self
    }

    /// Compiles the one source.
    ///
    /// # Errors
    ///
    /// When there is not exactly one source, an option is wrong, NVRTC or a header is missing, or
    /// NVRTC rejects the code. The error then has the file, line and column.
    #[doc(alias = "nvrtcCompileProgram")]
    pub fn compile(&self) -> Result<Compiled> {
        let [source] = &self.inputs[..] else {
            let message = format!("NVRTC compiles one source, and not {}", self.inputs.len());
            return Err(Error::invalid(message)
                .with_fix("link several sources into one result, or compile each on its own"));
        };
        self.compile_one(source)
    }

    /// [`compile`](Self::compile), to await. Dropping the [`Task`](crate::Task) cancels it.
    pub fn compile_async(&self) -> crate::Task<Compiled> {
        self.in_task(Self::compile)
    }

    /// Compiles each source to a result of its own, in their order.
    ///
    /// With a [`worker`](Self::worker) they use all cores. In one process NVRTC reads headers on
    /// only one thread at a time.
    ///
    /// # Errors
    ///
    /// That of the first source that fails, as for [`compile`](Self::compile).
    pub fn compile_each(&self) -> Result<Vec<Compiled>> {
        self.runner.limits.check_count(self.inputs.len())?;
        cores::map(&self.inputs, self.runner.jobs(), |source| self.compile_one(source))
    }

    fn compile_one(&self, source: &Input) -> Result<Compiled> {
        let executor = self.runner.start(std::slice::from_ref(source))?;
        let settings =
            &Settings { emit: self.emit, options: self.options.clone(), stands_alone: false };
        let request = flow::Request { arch: self.arch, source, settings };
        let compiled = flow::compile(request, &executor)?;
        Ok(executor.finish(compiled.value, compiled.cost))
    }

    setters! {
        include_folder, header, headers, pre_include, define, cpp_standard, fast_math, instantiate,
        float, max_registers, debug, line_info, fast_compile, opt_level, jump_table_density,
        relocatable_code, raw_option, option_if_supported,
    }

    runner_methods!(with_cpp);
}
