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
    use super::{Deadline, Input, Linker, Module, Result};
    use crate::error::append_log;
    use crate::format::{Linkage, Symbol, SymbolKind};
    use crate::nvvm::outline::{Binding, Global, Kind, Outline};
    use crate::nvvm::{Compiler, Emit};
    use crate::run::cores::{self, Core};

    /// Compiles each source to one module of PTX or LTO-IR, in the same order.
    pub(in crate::link) fn compile(
        linker: &Linker,
        sources: &[&Input],
        to_lto_ir: bool,
        deadline: &Deadline,
    ) -> Result<Vec<Module>> {
        let compiler = compiler(linker).emit(if to_lto_ir { Emit::LtoIr } else { Emit::Ptx });
        // A release that can't compile two programs at once makes them take turns.
        cores::map(sources, linker.job_count(), |&source| {
            let _core = Core::acquire(deadline)?;
            let compiled = compiler.clone().input(source.clone()).compile_by(deadline)?;
            let mut log = compiled.log().to_owned();
            for warning in compiled.warnings() {
                append_log(&mut log, &format!("warning: {warning}"));
            }
            let Module { input, mut parsed, .. } =
                Module::parse(&compiled.into_input(source.name()), &linker.runner.limits)?;
            if to_lto_ir && let Some(globals) = Outline::read(source.cleaned()?.bytes())?.globals {
                parsed = parsed.with_symbols(globals.into_iter().filter_map(symbol).collect());
            }
            Ok(Module { input, parsed, log })
        })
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
            Kind::Variable => SymbolKind::Variable,
        };
        Some(Symbol { name: global.name, kind, linkage })
    }
}
