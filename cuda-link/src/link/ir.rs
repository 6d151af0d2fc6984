//! NVVM IR as an input to a link: the one place where `link` uses `nvvm`.

use super::Linker;
use super::prepare::Module;
use crate::run::Deadline;
use crate::{Input, Result};

#[cfg(not(feature = "nvvm"))]
pub(super) fn compile(_: &Linker, _: &[&Input], _: bool, _: &Deadline) -> Result<Vec<Module>> {
    let message = "linking NVVM IR needs cuda-link's `nvvm` feature";
    Err(crate::Error::new(crate::ErrorKind::NotSupported, message))
}

#[cfg(feature = "nvvm")]
pub(super) use with_nvvm::compile;

#[cfg(feature = "nvvm")]
mod with_nvvm {
    use std::collections::HashSet;

    use super::{Deadline, Input, Linker, Module, Result};
    use crate::Version;
    use crate::error::append_log;
    use crate::format::{InputKind, Linkage, Symbol, SymbolKind};
    use crate::link::check::{self, Named};
    use crate::nvvm::outline::{Binding, Global, Kind, Outline};
    use crate::nvvm::{Compiler, Emit};
    use crate::run::cores::{self, Core};
    use crate::toolchain::Role;

    /// Before this release, LTO drops the kernels of PTX and cubins too, unless some IR lists them.
    const KEEPS_PLAIN_KERNELS: Version = Version::new(12, 1);

    /// Compiles each source to one module of PTX or LTO-IR, in the same order.
    pub(in crate::link) fn compile(
        linker: &Linker,
        sources: &[&Input],
        to_lto_ir: bool,
        deadline: &Deadline,
    ) -> Result<Vec<Module>> {
        let compiler = compiler(linker).emit(if to_lto_ir { Emit::LtoIr } else { Emit::Ptx });
        let others = if to_lto_ir { Others::of(linker) } else { Others::default() };
        // A release that can't compile two programs at once makes them take turns.
        cores::map(sources, linker.job_count(), |&source| {
            let _core = Core::acquire(deadline)?;
            let mut compiler = compiler.clone().input(source.clone());
            // A fault here is for the compile to report.
            let read = || Outline::read(source.cleaned().ok()?.bytes()).ok()?.globals;
            let globals = to_lto_ir.then(read).flatten();
            if let Some(globals) = &globals {
                compiler = compiler.keeping(others.need_of(globals));
            }
            let compiled = compiler.compile_by(deadline)?;
            let mut log = compiled.log().to_owned();
            for warning in compiled.warnings() {
                append_log(&mut log, &format!("warning: {warning}"));
            }
            let Module { input, mut parsed, .. } =
                Module::parse(&compiled.into_input(source.name()), &linker.runner.limits)?;
            if let Some(globals) = globals {
                parsed = parsed.with_symbols(globals.into_iter().filter_map(symbol).collect());
            }
            Ok(Module { input, parsed, log })
        })
    }

    /// What the inputs that are not IR ask of LTO, which can't see them.
    #[derive(Default)]
    struct Others {
        used: HashSet<String>,
        kernels_at_risk: Vec<String>,
    }

    impl Others {
        /// Faults in those inputs are reported with the whole link's.
        fn of(linker: &Linker) -> Self {
            let inputs = linker.inputs.iter().filter(|input| input.kind() != InputKind::NvvmIr);
            let modules: Vec<_> = inputs
                .filter_map(|input| Module::parse(input, &linker.runner.limits).ok())
                .collect();
            let named =
                modules.iter().map(|it| Named { name: it.input.name(), parsed: &it.parsed });
            let Ok(survey) = check::survey(&Vec::from_iter(named), linker.arch.to_real()) else {
                return Self::default();
            };
            let release = linker.tool(Role::Linker).ok().and_then(|tool| tool.found.release());
            let is_at_risk = release.is_some_and(|release| release < KEEPS_PLAIN_KERNELS);
            Self {
                used: survey.undefined().map(|(name, _)| name.into()).collect(),
                kernels_at_risk: survey.kernels().filter(|_| is_at_risk).map(Into::into).collect(),
            }
        }

        /// The functions that a module with these globals must list as used.
        fn need_of(&self, globals: &[Global]) -> Vec<String> {
            let called = globals.iter().filter(|global| {
                global.kind == Kind::Function
                    && matches!(global.binding, Binding::Strong | Binding::Weak)
                    && self.used.contains(&global.name)
            });
            called.map(|global| &global.name).chain(&self.kernels_at_risk).cloned().collect()
        }
    }

    /// A compiler with every option of the link that bears on IR.
    fn compiler(Linker { arch, settings, runner, .. }: &Linker) -> Compiler {
        let mut compiler = Compiler::for_link(*arch, runner)
            .debug(settings.debug)
            .line_info(settings.line_info)
            .float(settings.float)
            .nvvm_latest(settings.nvvm_latest);
        // Levels 1 and 2 shape machine code only.
        if let Some(level @ (0 | 3)) = settings.opt_level {
            compiler = compiler.opt_level(level);
        }
        if let Some(level) = settings.fast_compile {
            compiler = compiler.fast_compile(level);
        }
        if let Some(percent) = settings.jump_table_density {
            compiler = compiler.jump_table_density(percent);
        }
        // The LTO compiler gets these too, and knows some that libNVVM does not.
        settings.nvvm_options.iter().fold(compiler, Compiler::option_if_supported)
    }

    /// The global as the linker will see it, if it will.
    fn symbol(global: Global) -> Option<Symbol> {
        if global.is_built_in() || global.is_from_libdevice() {
            return None;
        }
        let linkage = match global.binding {
            Binding::Strong => Linkage::Strong,
            Binding::Weak => Linkage::Weak,
            Binding::Undefined => Linkage::Undefined,
            // LTO may rename what is local.
            Binding::Local | Binding::Neither => return None,
        };
        let kind = match global.kind {
            Kind::Kernel => SymbolKind::Kernel,
            Kind::Function => SymbolKind::Function,
            Kind::Variable(_) => SymbolKind::Variable,
        };
        Some(Symbol { name: global.name, kind, linkage })
    }
}
