//! The builder that describes a compile.

use super::{Compiled, Emit, Settings, flow};
use crate::engine::cpp::cpp_methods;
use crate::engine::{Runner, cores, runner_methods};
use crate::{Arch, Error, ErrorKind, FastCompile, FloatOptions, Input, Result};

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
    settings: Settings,
    runner: Runner,
}

/// The request.
impl Compiler {
    /// A compile for `arch`, real or virtual. [`Arch::current`] gives the GPU's.
    pub fn new(arch: Arch) -> Self {
        let (inputs, settings, runner) = Default::default();
        Self { arch, inputs, settings, runner }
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
        self.settings.emit = emit;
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
            return Err(Error::new(ErrorKind::InvalidArgument, message)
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
        let request = flow::Request { arch: self.arch, source, settings: &self.settings };
        let compiled = flow::compile(request, &executor)?;
        Ok(executor.finish(compiled.value, compiled.cost))
    }
}

/// How the source is read.
impl Compiler {
    cpp_methods!();
}

/// How the work is done.
impl Compiler {
    /// How many sources are compiled at once. The default, 0, is one for each core.
    pub fn jobs(mut self, jobs: usize) -> Self {
        self.runner.jobs = jobs;
        self
    }

    runner_methods!();
}

/// The code that comes out.
impl Compiler {
    /// Makes code that other modules can call and be called by, in a later link. LTO-IR always is.
    #[doc(alias = "rdc")]
    pub fn relocatable_code(mut self, on: bool) -> Self {
        self.settings.relocatable_code = on;
        self
    }

    /// The most registers that a thread may use, 1 to 255. Only for a cubin.
    #[doc(alias = "maxrregcount")]
    pub fn max_registers(mut self, count: u32) -> Self {
        self.settings.max_registers = Some(count);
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

    /// Floating-point behaviour. A link of LTO-IR needs the same options.
    pub fn float(mut self, options: FloatOptions) -> Self {
        self.settings.float = options;
        self
    }

    /// Trades optimisation for a quicker compile.
    pub fn fast_compile(mut self, level: FastCompile) -> Self {
        self.settings.fast_compile = Some(level);
        self
    }

    /// Passes one option to NVRTC as it is, such as `-restrict` or `-Xptxas=-v`.
    ///
    /// Those that choose the architecture, the output or the headers are refused.
    pub fn raw_option(mut self, option: impl Into<String>) -> Self {
        self.settings.cpp.raw_options.push(option.into());
        self
    }

    /// As [`raw_option`](Self::raw_option), but only if NVRTC accepts it beside the others.
    ///
    /// [`Compiled::left_out`] lists those that it did not.
    pub fn option_if_supported(mut self, option: impl Into<String>) -> Self {
        self.settings.optional.push(option.into());
        self
    }
}
