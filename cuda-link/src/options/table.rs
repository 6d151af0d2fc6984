//! The table of options, with one row for each.
//!
//! To add an option, write its row here and name it in a builder's `setters!` line. The method, the
//! command's flag, the tools' flags and the cache keys follow. `UPDATE_EXPECT=1 cargo test -p
//! cuda-link` then rewrites `docs/options.md`.
//!
//! The first line of a row's comment is also the command's help. Tools get their flags in the order
//! of the rows, so text that is passed through comes last.

use super::Feature::{
    self, FastCompileMax, FastCompileMinMid, JumpTableDensity, NoDriverCache, NoFma, NvvmLatest,
    PassThrough, Split, SplitCompileLto, SplitCompilePtx, StackProtector, Trimming,
    TrimmingWithLto,
};
use super::Form::{Cubin, Ptx};
use super::Route::{CppAsLtoIr, Driver, Kernels, Modules, Shares, Tile};
use super::Stage::{Compile, CompileIfAny, Cpp, Fatbin, Ir, Link, Lto, NvvmIr, Tool, Work};
use super::row::options;
use super::values::{DefaultOn, Folders, Headers, Macros};
use super::{Backend, Compression, CppStandard, FastCompile, Form, Route};
use crate::driver::sys::CUjit_option as Jit;
use crate::{Arch, Version};

const WITH_NVJITLINK: &[Route] = &[Modules, Kernels, Shares, CppAsLtoIr];
const WITH_EITHER_LINKER: &[Route] = &[Modules, Kernels, Shares, CppAsLtoIr, Driver];
const EVERY_ROUTE: &[Route] = &[Modules, Kernels, Shares, CppAsLtoIr, Driver, Tile];

fn trimming(lto: bool) -> Option<Feature> {
    Some(if lto { TrimmingWithLto } else { Trimming })
}

options! {
    /// Looks for headers in this folder.
    ///
    /// It comes after the headers in memory and before CUDA's own.
    #[doc(alias = "include-path", alias = "include_dir")]
    include_folder(folder: impl Into<std::path::PathBuf>): Folders {
        stage: Cpp, routes: WITH_EITHER_LINKER, command: "-I --include-folder <DIR>",
    }
    /// Adds a header from memory, or replaces the one of this name.
    ///
    /// `name` is what `#include` spells, such as `util/math.cuh`. Such headers find each other by
    /// relative names too.
    header(name: impl Into<String>, text: impl AsRef<[u8]>): Headers {
        stage: Cpp, routes: WITH_EITHER_LINKER,
    }
    /// Acts as if each source started by including this header.
    pre_include(name: impl Into<String>): Vec<String> {
        stage: Cpp, routes: WITH_EITHER_LINKER, command: "--pre-include <NAME>",
    }
    /// Approximates `sinf` and the like, division and square root, and flushes denormals.
    ///
    /// It implies [`FloatOptions::fast`](crate::FloatOptions::fast) for what [`float`](Self::float)
    /// leaves unset.
    #[doc(alias = "use_fast_math")]
    fast_math(on: bool): bool {
        stage: Cpp, routes: WITH_EITHER_LINKER, command: "--fast-math --use_fast_math",
        nvrtc: "-use_fast_math",
    }
    /// Sets the edition of C++. The default is C++17.
    #[doc(alias = "std")]
    cpp_standard(standard: crate::nvrtc::CppStandard): Option<CppStandard> {
        stage: Cpp, routes: WITH_EITHER_LINKER, command: "--std <STD>",
        nvrtc: "-std={}",
    }
    /// Defines a macro, or replaces the one of this name.
    define(name: impl Into<String>, value: impl Into<String>): Macros {
        stage: Cpp, routes: WITH_EITHER_LINKER, command: "-D --define <NAME[=VALUE]>",
        help: "Defines a macro, as 1 if no value is given",
        nvrtc: "-D{}",
    }
    /// Instantiates a kernel such as `scale<float, 4>`, or a variable such as `&table<int>`.
    ///
    /// The result's `real_name` tells what it is called in the code. That works for a kernel that
    /// is no template too.
    #[doc(alias = "nvrtcAddNameExpression")]
    instantiate(expression: impl Into<String>): Vec<String> {
        stage: Cpp, routes: WITH_EITHER_LINKER, command: "--instantiate <EXPRESSION>",
    }
    /// Gives `long`, `char` and the like the meaning that they have for this Rust target.
    host_target(triple: String): Option<String> {
        stage: Cpp, routes: WITH_EITHER_LINKER,
    }

    /// Whether NVVM IR is verified first. It is by default, because wrong IR can hang libNVVM.
    ///
    /// Turn it off for trusted IR that the verifier refuses and the compiler takes.
    verify_first(on: bool): DefaultOn {
        stage: NvvmIr, routes: WITH_EITHER_LINKER, command: "--no-verify",
        help: "Compiles NVVM IR without verifying it first",
    }
    /// Whether libdevice joins when a module declares a `__nv_` function. It does by default.
    ///
    /// Without it those functions are left for a later link.
    libdevice(on: bool): DefaultOn {
        stage: NvvmIr, command: "--no-libdevice", help: "Leaves libdevice's functions undefined",
    }
    /// Whether a debug compile adds `-numba-debug` where libNVVM accepts it. It does by default.
    ///
    /// LTO-IR for a GPU before `sm_100` goes without, because no link could read it.
    numba_debug(on: bool): DefaultOn {
        stage: NvvmIr, command: "--no-numba-debug", help: "With -g, does not add -numba-debug",
    }
    /// Writes an older PTX version, such as 9.0, for an older driver.
    ///
    /// It needs CUDA 13.3, and `sm_100` or later.
    #[doc(alias = "ptx-version-target")]
    ptx_version(version: crate::Version): Option<Version> {
        stage: NvvmIr, command: "--ptx-version <VERSION>",
        nvvm: "-ptx-version-target={digits}",
    }

    /// Flushes single-precision denormals to zero.
    ftz(on: bool): Option<bool> {
        method: "float", stage: Ir, routes: WITH_NVJITLINK, command: "--ftz",
        nvrtc: "-ftz={}", nvvm: "-ftz={digits}", nvjitlink: "-ftz={digits}",
    }
    /// Rounds single-precision division as IEEE 754 asks.
    prec_div(on: bool): Option<bool> {
        method: "float", stage: Ir, routes: WITH_NVJITLINK, command: "--prec-div",
        nvrtc: "-prec-div={}", nvvm: "-prec-div={digits}", nvjitlink: "-prec-div={digits}",
    }
    /// Rounds single-precision square root as IEEE 754 asks.
    prec_sqrt(on: bool): Option<bool> {
        method: "float", stage: Ir, routes: WITH_NVJITLINK, command: "--prec-sqrt",
        nvrtc: "-prec-sqrt={}", nvvm: "-prec-sqrt={digits}", nvjitlink: "-prec-sqrt={digits}",
    }

    /// Limits the registers that a thread may use, from 1 to 255.
    #[doc(alias = "maxrregcount")]
    max_registers(count: u32): Option<u32> {
        stage: Compile, shows_in: |_| Cubin, routes: WITH_EITHER_LINKER, range: (1, 255),
        command: "--max-registers --maxrregcount <N>",
        nvrtc: "-maxrregcount={}", nvjitlink: "-maxrregcount={}", ptxas: "-maxrregcount={}",
        driver: Some(Jit::CU_JIT_MAX_REGISTERS),
    }
    /// Keeps debug information, and turns optimisation off.
    debug(on: bool): bool {
        stage: CompileIfAny, routes: &[Modules, Driver, Tile], command: "-g --debug",
        nvrtc: "-G", nvvm: "-g", nvjitlink: "-g", ptxas: "-g", tileiras: "-g",
        driver: Some(Jit::CU_JIT_GENERATE_DEBUG_INFO),
    }
    /// Keeps line numbers, for profilers.
    #[doc(alias = "lineinfo", alias = "generate-line-info")]
    line_info(on: bool): bool {
        stage: CompileIfAny, routes: EVERY_ROUTE,
        command: "--line-info --lineinfo",
        nvrtc: "-lineinfo", nvvm: "-generate-line-info", nvjitlink: "-lineinfo", ptxas: "-lineinfo",
        tileiras: "--lineinfo", driver: Some(Jit::CU_JIT_GENERATE_LINE_INFO),
    }
    /// Trades optimisation for a quicker compile.
    fast_compile(level: crate::FastCompile): Option<FastCompile> {
        stage: Compile, shows_in: |_| Ptx, routes: WITH_NVJITLINK, command: "--fast-compile <LEVEL>",
        nvrtc: "-Ofc={}", nvvm: "-Ofast-compile={}", nvjitlink: "-Ofc={}", ptxas: "-Ofc={}",
        needs: |options, _| match options.fast_compile {
            Some(FastCompile::Max) => Some(FastCompileMax),
            _ => Some(FastCompileMinMid),
        },
    }
    /// Sets the optimisation level, from 0 to 3. Levels 1 and 2 shape machine code only.
    opt_level(level: u32): Option<u32> {
        stage: Compile, routes: EVERY_ROUTE, range: (0, 3), command: "-O --opt-level <LEVEL>",
        nvrtc: "-Xptxas=-O{}", nvvm: "-opt={}", nvjitlink: "-O{}", ptxas: "-O{}", tileiras: "-O{}",
        driver: Some(Jit::CU_JIT_OPTIMIZATION_LEVEL),
        shows_in: |options| match options.opt_level {
            Some(1 | 2) => Cubin,
            Some(0) if !options.debug => Ptx,
            _ => Form::LtoIr,
        },
    }
    /// Logs each step and each kernel's resources.
    verbose(on: bool): bool {
        stage: Work, routes: WITH_EITHER_LINKER, command: "-v --verbose",
        nvjitlink: "-verbose", ptxas: "-v", driver: Some(Jit::CU_JIT_LOG_VERBOSE),
    }
    /// Lets a multiply and an add fuse into one rounding.
    fma(on: bool): Option<bool> {
        method: "float", stage: Compile, routes: WITH_EITHER_LINKER, command: "--fma",
        nvrtc: "-fmad={}", nvvm: "-fma={digits}", nvjitlink: "-fma={digits}", ptxas: "--fmad={}",
        needs: |options, _| (options.fma == Some(false)).then_some(NoFma),
    }
    /// Adds stack canaries to the functions that `ptxas` finds at risk.
    #[doc(alias = "device-stack-protector")]
    stack_protector(on: bool): bool {
        stage: Compile, shows_in: |_| Cubin, routes: &[Modules], command: "--stack-protector",
        nvjitlink: "-Xptxas=--device-stack-protector=true", ptxas: "--device-stack-protector=true",
        needs: |_, _| Some(StackProtector),
    }
    /// Lets NVIDIA's compiler work on one module with this many threads; 0 is one for each core.
    split_compile(threads: u32): Option<u32> {
        stage: CompileIfAny, shows_in: |_| Ptx, routes: &[Modules, Kernels, CppAsLtoIr, Driver],
        range: (0, 4096), command: "--split-compile <THREADS>",
        nvjitlink: "-split-compile={}", ptxas: "--split-compile={}",
        driver: Some(Jit::CU_JIT_SPLIT_COMPILE),
        needs: |_, lto| Some(if lto { SplitCompileLto } else { SplitCompilePtx }),
    }
    /// Makes relocatable code, which other modules can call.
    ///
    /// By default a module that shares no symbol with another is compiled as a whole program, whose
    /// kernels are often faster. A link's `Plan::modules` tells which ones are. LTO-IR is always
    /// relocatable.
    #[doc(alias = "rdc", alias = "whole-program", alias = "ewp")]
    relocatable_code(on: bool): bool {
        stage: CompileIfAny, routes: &[Modules, Kernels, Shares, Driver],
        command: "--relocatable-code",
        nvrtc: "-rdc=true",
    }

    /// Whether to optimise at link time. By default that is on when an input or an option needs it.
    lto(on: bool): Option<bool> {
        stage: Link, routes: EVERY_ROUTE, command: "--lto",
    }
    /// Keeps the kernels whose names contain this text, and lets all others go.
    #[doc(alias = "kernels-used")]
    kernel_used(name: impl Into<String>): Vec<String> {
        stage: Link, shows_in: |_| Ptx, routes: &[Modules, Kernels, CppAsLtoIr],
        command: "--kernel-used <NAME>",
        nvjitlink: "-kernels-used={}", needs: |_, lto| trimming(lto),
    }
    /// Keeps the variables whose names contain this text, and those that device code uses.
    #[doc(alias = "variables-used")]
    variable_used(name: impl Into<String>): Vec<String> {
        stage: Lto, shows_in: |_| Ptx, routes: &[Modules, Kernels, CppAsLtoIr],
        command: "--variable-used <NAME>",
        nvjitlink: "-variables-used={}", needs: |_, lto| trimming(lto),
    }
    /// Removes the variables that no device code uses.
    #[doc(alias = "optimize-unused-variables")]
    remove_unused_variables(on: bool): bool {
        stage: Lto, shows_in: |_| Ptx, routes: &[Modules, Kernels, CppAsLtoIr],
        command: "--remove-unused-variables",
        nvjitlink: "-optimize-unused-variables",
    }
    /// Splits the work of LTO more finely over this many threads, which may slow the kernels.
    ///
    /// It needs a [`worker`](Self::worker): it corrupts nvJitLink's heap, so each such link gets a
    /// process of its own.
    split_compile_extended(threads: u32): Option<u32> {
        stage: Lto, shows_in: |_| Cubin, routes: &[Modules, Kernels, CppAsLtoIr], range: (0, 4096),
        command: "--split-compile-extended <THREADS>",
        nvjitlink: "-split-compile-extended={}", needs: |_, _| Some(SplitCompileLto),
    }
    /// Sets the case density, from 0 to 101 percent, at which a switch becomes a jump table.
    jump_table_density(percent: u32): Option<u32> {
        stage: Lto, shows_in: |_| Ptx, routes: WITH_NVJITLINK, range: (0, 101),
        command: "--jump-table-density <PERCENT>",
        nvrtc: "-jump-table-density={}", nvvm: "-jump-table-density={}",
        nvjitlink: "-jump-table-density={}", needs: |_, _| Some(JumpTableDensity),
    }
    /// Uses the newest NVVM on architectures that default to an older one.
    ///
    /// It needs CUDA 13.5. IR that only the newest NVVM reads gets it without this.
    nvvm_latest(on: bool): bool {
        stage: Lto, routes: WITH_NVJITLINK, command: "--nvvm-latest",
        nvvm: "-nvvm-latest", nvjitlink: "-nvvm-latest", needs: |_, _| Some(NvvmLatest),
    }

    /// Adds a cubin to the fatbin for each `sm_` architecture, and PTX for each `compute_` one.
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
    also_for(architectures: impl IntoIterator<Item = crate::Arch>): Vec<Arch> {
        stage: Fatbin, shows_in: |_| Form::Fatbin, routes: EVERY_ROUTE,
    }
    /// Adds LTO-IR for this architecture to the fatbin, for a later link to optimise.
    #[doc(alias = "nvFatbinAddLTOIR")]
    keep_lto_ir(arch: crate::Arch): Vec<Arch> {
        stage: Fatbin, shows_in: |_| Form::Fatbin, routes: EVERY_ROUTE,
        command: "--keep-lto-ir <ARCH>",
    }
    /// Sets how a fatbin's images are stored. The default is LZ4, which every driver reads.
    compression(compression: crate::link::Compression): Option<Compression> {
        stage: Fatbin, shows_in: |_| Form::Fatbin, routes: EVERY_ROUTE,
        command: "--compression <COMPRESSION>",
    }

    /// Uses this backend or fails. By default one is chosen for each link.
    backend(backend: crate::link::Backend): Option<Backend> {
        stage: Work, routes: EVERY_ROUTE, command: "--backend <BACKEND>",
    }
    /// Whether `ptxas` compiles PTX by module or by kernel. By default it does where that pays.
    ///
    /// It pays with a quicker link or a quicker kernel. `true` also cuts a lone module whose
    /// kernels use global variables, which changes their code a little.
    split(on: bool): Option<bool> {
        stage: Work, routes: &[Modules, Kernels, CppAsLtoIr, Driver, Tile], command: "--split",
        needs: |options, _| (options.split == Some(true)).then_some(Split),
    }
    /// Whether `ptxas` may be started. It may by default. A worker is a separate choice.
    child_processes(allowed: bool): DefaultOn {
        stage: Work, routes: &[CppAsLtoIr, Driver],
    }
    /// Whether NVIDIA's code may use the driver's own cache, which initialises the driver.
    ///
    /// By default it does not, wherever that can be stopped.
    #[doc(alias = "no-cache")]
    driver_cache(on: bool): Option<bool> {
        stage: Work, routes: EVERY_ROUTE, command: "--driver-cache",
        needs: |options, _| (options.driver_cache == Some(false)).then_some(NoDriverCache),
    }
    /// Logs how long each step took.
    time(on: bool): bool {
        stage: Work, routes: WITH_EITHER_LINKER, command: "--time",
        help: "Ends with a table of where the time went, the slowest kernels first",
        nvjitlink: "-time",
    }

    /// Passes one option, such as `-restrict`, to NVRTC.
    nvrtc_option(option: impl Into<String>): Vec<String> {
        stage: Cpp, routes: WITH_EITHER_LINKER, command: "--nvrtc-option <OPTION>",
        nvrtc: "{}",
    }
    /// Passes one option, such as `--warn-on-spills`, to the PTX compiler.
    #[doc(alias = "Xptxas")]
    ptxas_option(option: impl Into<String>): Vec<String> {
        stage: Compile, shows_in: |_| Cubin, routes: &[Modules, Shares, CppAsLtoIr],
        command: "--ptxas-option <OPTION>",
        nvjitlink: "-Xptxas={}", ptxas: "{}", needs: |_, _| Some(PassThrough),
    }
    /// Passes one option to the LTO compiler.
    #[doc(alias = "Xnvvm")]
    nvvm_option(option: impl Into<String>): Vec<String> {
        stage: Lto, shows_in: |_| Ptx, routes: WITH_NVJITLINK, command: "--nvvm-option <OPTION>",
        nvjitlink: "-Xnvvm={}",
    }
    /// Passes one option as it is: to nvJitLink in a link, and to the compiler in a compile.
    ///
    /// - nvJitLink then compiles all PTX itself, as relocatable code.
    /// - For NVRTC, those that choose the architecture, the output or the headers are refused.
    /// - For libNVVM it replaces a typed or raw option of the same name. A few, such as LLVM's
    ///   `-help`, end the process unless a worker is used.
    raw_option(option: impl Into<String>): Vec<String> {
        stage: Tool, routes: &[CppAsLtoIr], command: "--raw-option <OPTION>",
        nvrtc: "{}", nvvm: "{}", nvjitlink: "{}", needs: |_, _| Some(PassThrough),
    }
    /// Passes one option to the compiler, but only if that accepts it beside the others.
    ///
    /// [`Compiled::left_out`] lists those that it did not accept.
    option_if_supported(option: impl Into<String>): Vec<String> {
        stage: Tool, command: "--option-if-supported <OPTION>",
    }
}
