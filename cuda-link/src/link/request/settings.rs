//! The options of one link, and what they ask of a backend.

use std::collections::BTreeSet;

use super::{Backend, Feature};
use crate::engine::cpp::CppSettings;
use crate::engine::options::names_a_file;
use crate::engine::wire_enum;
use crate::{Arch, Error, ErrorKind, FastCompile, FloatOptions, InputKind, Result};

/// What a link produces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Emit {
    /// A cubin that the driver can load.
    #[default]
    Cubin,
    /// PTX, from inputs that are all LTO-IR or NVVM IR.
    Ptx,
    /// LTO-IR, from inputs that are all LTO-IR or NVVM IR.
    LtoIr,
    /// A cubin to link again later, from one PTX or NVVM IR module.
    Relocatable,
    /// One file for several GPUs, from which the driver takes what suits its own. It needs nvFatbin.
    ///
    /// It has a cubin for each `sm_` architecture and PTX for each `compute_` one. See
    /// [`Linker::also_for`](crate::link::Linker::also_for).
    Fatbin,
}

wire_enum!(Emit { Cubin = 0, Ptx = 1, LtoIr = 2, Relocatable = 3, Fatbin = 4 });

impl Emit {
    pub(crate) fn is_ir(self) -> bool {
        matches!(self, Self::Ptx | Self::LtoIr)
    }
}

/// How the images of a fatbin are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(alias = "compress-mode")]
#[non_exhaustive]
pub enum Compression {
    /// LZ4, which every driver reads.
    #[default]
    Lz4,
    /// Zstandard, which is smaller. It needs driver 550 or later to load, and nvFatbin 12.6 to write.
    Zstd,
    /// As they are.
    None,
}

wire_enum!(Compression { Lz4 = 0, Zstd = 1, None = 2 });

/// Everything about a link that shapes its result, besides its inputs and CUDA's files.
/// A cache key has it as `Debug` prints it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) emit: Emit,
    pub(crate) also_for: Vec<Arch>,
    pub(crate) lto_ir_for: Vec<Arch>,
    pub(crate) compression: Option<Compression>,
    /// From a fatbin: the kind of its image that this link makes.
    pub(crate) image: Option<InputKind>,
    pub(crate) backend: Option<Backend>,
    pub(crate) split: Option<bool>,
    pub(crate) forbids_children: bool,
    pub(crate) relocatable_code: bool,
    pub(crate) max_registers: Option<u32>,
    pub(crate) opt_level: Option<u32>,
    pub(crate) debug: bool,
    pub(crate) line_info: bool,
    pub(crate) lto: Option<bool>,
    pub(crate) float: FloatOptions,
    /// From the modules that a step compiles: the float options that they bring along.
    pub(crate) own_float: FloatOptions,
    pub(crate) kernels_used: Vec<String>,
    /// From a `Program`: the only kernels that are wanted, which share no state with the others.
    pub(crate) exact_kernels: BTreeSet<String>,
    pub(crate) variables_used: Vec<String>,
    pub(crate) remove_unused_variables: bool,
    pub(crate) ptxas_options: Vec<String>,
    pub(crate) nvvm_options: Vec<String>,
    pub(crate) split_compile: Option<u32>,
    pub(crate) split_compile_extended: Option<u32>,
    pub(crate) fast_compile: Option<FastCompile>,
    pub(crate) jump_table_density: Option<u32>,
    pub(crate) nvvm_latest: bool,
    pub(crate) skips_verify: bool,
    pub(crate) stack_protector: bool,
    pub(crate) driver_cache: Option<bool>,
    pub(crate) verbose: bool,
    pub(crate) time: bool,
    pub(crate) raw_options: Vec<String>,
    pub(crate) cpp: CppSettings,
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// Whether nvJitLink keeps `kernel` for this pattern, which has a `*` at each end implied.
pub(crate) fn matches(pattern: &str, kernel: &str) -> bool {
    pattern.split('*').try_fold(kernel, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

/// The names whose condition holds.
fn set<const N: usize, T>(options: [(bool, T); N]) -> impl Iterator<Item = T> {
    options.into_iter().filter_map(|(is_set, name)| is_set.then_some(name))
}

impl Settings {
    /// Refuses values and combinations that no backend can honour.
    pub(crate) fn validate(&self, arch: Arch) -> Result<()> {
        for (name, value, range) in [
            ("max_registers", self.max_registers, 1..=255),
            ("opt_level", self.opt_level, 0..=3),
            ("jump_table_density", self.jump_table_density, 0..=101),
            ("split_compile", self.split_compile, 0..=4096),
            ("split_compile_extended", self.split_compile_extended, 0..=4096),
        ] {
            if let Some(value) = value.filter(|value| !range.contains(value)) {
                let (least, most) = range.into_inner();
                return Err(invalid(format!("{name} must be {least} to {most}, not {value}")));
            }
        }
        let lists =
            [&self.kernels_used, &self.variables_used, &self.ptxas_options, &self.nvvm_options];
        let mut texts = lists.into_iter().flatten().chain(&self.raw_options);
        if let Some(text) = texts.find(|text| text.is_empty() || text.contains('\0')) {
            return Err(invalid(format!("the option or name {text:?} is empty or holds a NUL")));
        }
        self.check_passed_through()?;
        if arch.is_virtual() && !self.emit.is_ir() && self.emit != Emit::Fatbin {
            return Err(invalid(format!("a cubin can't be made for the virtual {arch}"))
                .with_fix(format!("link for {}, or emit PTX", arch.to_real())));
        }
        self.contradictions().next().map_or(Ok(()), |why| Err(invalid(why)))
    }

    fn contradictions(&self) -> impl Iterator<Item = &'static str> {
        let (is_ir, is_relocatable) = (self.emit.is_ir(), self.emit == Emit::Relocatable);
        let extended = self.split_compile_extended.is_some();
        let needs_ptxas = !self.ptxas_options.is_empty()
            || self.stack_protector
            || self.max_registers.is_some()
            || extended;
        let is_for_fatbin =
            !self.also_for.is_empty() || !self.lto_ir_for.is_empty() || self.compression.is_some();
        let needs_optimiser = self.lto_options().any(|name| name != "nvvm_latest")
            || self.trims()
            || self.opt_level == Some(0) && !self.debug
            || self.fast_compile.is_some()
            || self.split_compile.is_some()
            || !self.raw_options.is_empty();
        set([
            (
                is_for_fatbin && self.emit != Emit::Fatbin,
                "also_for, keep_lto_ir and compression take effect only when a fatbin is emitted",
            ),
            (!self.lto_ir_for.is_empty() && self.lto == Some(false), "keeping LTO-IR needs lto"),
            (
                self.debug && self.opt_level.is_some_and(|level| level > 0),
                "debug needs opt_level 0; line_info goes with every level",
            ),
            (
                extended && self.split_compile.is_some(),
                "split_compile and split_compile_extended exclude each other",
            ),
            (is_ir && self.lto == Some(false), "emitting PTX or LTO-IR needs lto"),
            (
                is_ir && (needs_ptxas || matches!(self.opt_level, Some(1 | 2))),
                "max_registers, ptxas_option, stack_protector, split_compile_extended and \
                 opt_level 1 and 2 shape machine code, so they would not take effect in PTX or \
                 LTO-IR",
            ),
            (
                self.emit == Emit::LtoIr && needs_optimiser,
                "LTO-IR is not optimised yet, so opt_level, fast_compile, jump_table_density, \
                 kernel_used, variable_used, remove_unused_variables, split_compile, nvvm_option \
                 and raw_option would not take effect in it",
            ),
            (
                is_relocatable && self.split == Some(false),
                "a relocatable cubin always comes from ptxas, so split can't be off",
            ),
            (
                is_relocatable
                    && (self.lto == Some(true) || self.trims() || !self.raw_options.is_empty()),
                "lto, kernel_used, variable_used and raw_option act on a whole link, so they \
                 would not take effect in a relocatable cubin",
            ),
            (
                self.relocatable_code && is_ir,
                "relocatable_code shapes machine code, so it would not take effect in PTX or LTO-IR",
            ),
            (
                self.forbids_children && self.must_split(),
                "a split link or a relocatable cubin needs ptxas, but child processes are forbidden",
            ),
        ])
    }

    /// Whether the result is for other machines, so that this one's driver has no say.
    pub(crate) fn is_to_ship(&self) -> bool {
        self.emit == Emit::Fatbin || self.image.is_some()
    }

    /// Whether the caller gets LTO-IR, to link again.
    pub(crate) fn gives_lto_ir(&self) -> bool {
        self.emit == Emit::LtoIr
            || self.image == Some(InputKind::LtoIr)
            || !self.lto_ir_for.is_empty()
    }

    /// Whether every PTX module has to go through `ptxas`.
    pub(crate) fn must_split(&self) -> bool {
        self.split == Some(true) || self.emit == Emit::Relocatable
    }

    pub(crate) fn trims(&self) -> bool {
        !self.kernels_used.is_empty() || !self.variables_used.is_empty()
    }

    /// Whether `kernels_used` lets this kernel stay.
    pub(crate) fn uses_kernel(&self, kernel: &str) -> bool {
        self.kernels_used.is_empty()
            || self.kernels_used.iter().any(|pattern| matches(pattern, kernel))
    }

    pub(crate) fn keeps_exactly(&self, kernel: &str) -> bool {
        self.exact_kernels.is_empty() || self.exact_kernels.contains(kernel)
    }

    pub(crate) fn trims_variables(&self) -> bool {
        self.remove_unused_variables || !self.variables_used.is_empty()
    }

    /// The float options for a compiler: those of its modules, and those of the link.
    pub(crate) fn all_floats(&self) -> FloatOptions {
        self.own_float.or(self.float)
    }

    /// The options that are set and act on IR alone. nvJitLink ignores them without LTO.
    pub(crate) fn ir_options(&self) -> impl Iterator<Item = &'static str> {
        set([
            (self.float.ftz.is_some(), "ftz"),
            (self.float.prec_div.is_some(), "prec_div"),
            (self.float.prec_sqrt.is_some(), "prec_sqrt"),
        ])
        .chain(self.lto_options())
    }

    /// The options among those that no front end can apply in place of LTO.
    pub(crate) fn lto_options(&self) -> impl Iterator<Item = &'static str> {
        set([
            (!self.variables_used.is_empty(), "variable_used"),
            (self.remove_unused_variables, "remove_unused_variables"),
            (!self.nvvm_options.is_empty(), "nvvm_option"),
            (self.split_compile_extended.is_some(), "split_compile_extended"),
            (self.jump_table_density.is_some(), "jump_table_density"),
            (self.nvvm_latest, "nvvm_latest"),
            (self.has_raw_option_for_lto(), "raw_option"),
        ])
    }

    /// Takes out those that have done their work once libNVVM has made PTX.
    pub(crate) fn drop_ir_options(&mut self) {
        self.float = FloatOptions { fma: self.float.fma, ..FloatOptions::new() };
        (self.jump_table_density, self.nvvm_latest) = (None, false);
    }

    /// The options that are set and act on PTX as well as IR, but not on a cubin.
    pub(crate) fn compile_options(&self) -> impl Iterator<Item = &'static str> {
        set([
            (self.max_registers.is_some(), "max_registers"),
            (self.opt_level.is_some(), "opt_level"),
            (self.float.fma.is_some(), "fma"),
            (self.fast_compile.is_some(), "fast_compile"),
            (self.stack_protector, "stack_protector"),
            (!self.ptxas_options.is_empty(), "ptxas_option"),
            (self.has_raw_option_for_compiling(), "raw_option"),
        ])
    }

    /// Whether the options call for LTO wherever the inputs allow it.
    pub(crate) fn prefers_lto(&self) -> bool {
        self.lto.unwrap_or_else(|| {
            self.emit.is_ir() || self.gives_lto_ir() || self.ir_options().next().is_some()
        })
    }

    /// What a backend must support, each with the name of the option that asks for it.
    pub(crate) fn needs(&self, lto: bool) -> impl Iterator<Item = (&'static str, Feature)> {
        let trimming = if lto { Feature::TrimmingWithLto } else { Feature::Trimming };
        let split = if lto { Feature::SplitCompileLto } else { Feature::SplitCompilePtx };
        let fast = match self.fast_compile {
            Some(FastCompile::Max) => Feature::FastCompileMax,
            _ => Feature::FastCompileMinMid,
        };
        let extended = self.split_compile_extended.is_some();
        self.ir_options().map(|name| (name, Feature::Lto)).chain(set([
            (self.emit == Emit::Ptx, ("emit ptx", Feature::EmitPtx)),
            (self.emit == Emit::LtoIr, ("emit ltoir", Feature::EmitLtoIr)),
            (self.emit == Emit::Relocatable, ("emit relocatable", Feature::Split)),
            (lto, ("lto", Feature::Lto)),
            (self.split == Some(true), ("split", Feature::Split)),
            (self.float.fma == Some(false), ("fma", Feature::NoFma)),
            (!self.kernels_used.is_empty(), ("kernel_used", trimming)),
            (!self.variables_used.is_empty(), ("variable_used", trimming)),
            (!self.ptxas_options.is_empty(), ("ptxas_option", Feature::PassThrough)),
            (!self.raw_options.is_empty(), ("raw_option", Feature::PassThrough)),
            (self.split_compile.is_some(), ("split_compile", split)),
            (extended, ("split_compile_extended", Feature::SplitCompileLto)),
            (self.fast_compile.is_some(), ("fast_compile", fast)),
            (self.jump_table_density.is_some(), ("jump_table_density", Feature::JumpTableDensity)),
            (self.nvvm_latest, ("nvvm_latest", Feature::NvvmLatest)),
            (self.stack_protector, ("stack_protector", Feature::StackProtector)),
            (self.driver_cache == Some(false), ("driver_cache", Feature::NoDriverCache)),
        ]))
    }

    /// Whether a passed-through option names a file, whose content no cache key would cover.
    pub(crate) fn names_a_file(&self) -> bool {
        let mut options =
            self.ptxas_options.iter().chain(&self.nvvm_options).chain(&self.raw_options);
        options.any(|option| names_a_file(option))
    }
}
