//! NVVM IR as an input to a link: the one place where `link` uses `nvvm`.

use super::Linker;
use super::check::Survey;
use super::prepare::Module;
use crate::engine::exec::Deadline;
use crate::{Input, Result};

#[cfg_attr(not(feature = "nvvm"), allow(dead_code))]
pub(super) struct Request<'a> {
    pub(super) to_lto_ir: bool,
    /// Whether to keep even the weak functions that no module is known to need.
    pub(super) keeps_weak: bool,
    /// The inputs that are not NVVM IR.
    pub(super) others: Option<&'a Survey>,
}

#[cfg(not(feature = "nvvm"))]
pub(super) fn compile(_: &Linker, _: &[&Input], _: &Request, _: &Deadline) -> Result<Vec<Module>> {
    let message = "linking NVVM IR needs cuda-link's `nvvm` feature";
    Err(crate::Error::new(crate::ErrorKind::NotSupported, message))
}

#[cfg(not(feature = "nvvm"))]
pub(super) fn may_call(_: &Linker, _: &Input, _: &str, _: &Deadline) -> bool {
    true
}

#[cfg(feature = "nvvm")]
pub(super) use with_nvvm::{compile, may_call};

#[cfg(feature = "nvvm")]
mod with_nvvm {
    use std::collections::HashSet;

    use super::{Deadline, Input, Linker, Module, Request, Result};
    use crate::Version;
    use crate::engine::exec::cores::{self, Core};
    use crate::engine::tools::Role;
    use crate::error::append_log;
    use crate::link::format::{Linkage, Symbol, SymbolKind};
    use crate::nvvm::outline::{Binding, Global, Kind, Outline};
    use crate::nvvm::{Compiler, Emit};

    /// Before this release, LTO drops the kernels of PTX and cubins too, unless some IR lists them.
    const KEEPS_PLAIN_KERNELS: Version = Version::new(12, 1);

    /// Compiles each source to one module of PTX or LTO-IR, in the same order.
    pub(in crate::link) fn compile(
        linker: &Linker,
        sources: &[&Input],
        request: &Request,
        deadline: &Deadline,
    ) -> Result<Vec<Module>> {
        let compiler =
            compiler(linker).emit(if request.to_lto_ir { Emit::LtoIr } else { Emit::Ptx });
        let outlined = cores::map(sources, linker.job_count(), |&source| {
            // A fault here is for the compile to report.
            let read = || Outline::read(source.cleaned().ok()?.bytes()).ok()?.globals;
            Ok((source, read()))
        })?;
        let needs = Needs::of(linker, request, outlined.iter().flat_map(|it| &it.1).flatten());
        // A release that can't compile two programs at once makes them take turns.
        cores::map(&outlined, linker.job_count(), |(source, globals)| {
            let _core = Core::acquire(deadline)?;
            let mut compiler = compiler.clone().input((*source).clone());
            if let Some(globals) = globals {
                compiler = compiler.keeping(needs.kept_of(globals));
            }
            let compiled = compiler.compile_by(deadline)?;
            let mut log = compiled.log().to_owned();
            for warning in compiled.warnings() {
                append_log(&mut log, &format!("warning: {warning}"));
            }
            let Module { input, mut parsed, .. } =
                Module::parse(&compiled.into_input(source.name()), &linker.runner.limits)?;
            if let Some(globals) = globals.as_ref().filter(|_| request.to_lto_ir) {
                let signed = globals.iter().filter(|it| it.kind == Kind::Function);
                let signatures =
                    signed.filter_map(|it| Some((it.name.clone(), it.signature.clone()?)));
                parsed = parsed.with_symbols(
                    globals.iter().filter_map(symbol).collect(),
                    signatures.collect(),
                );
            }
            let is_unkept = |it: &Global| it.is_weak_function() && !needs.keeps(it);
            let has_unkept_functions = globals.iter().flatten().any(is_unkept);
            Ok(Module { input, parsed, log, has_unkept_functions })
        })
    }

    /// Whether the IR calls `function`, and does not just declare it.
    pub(in crate::link) fn may_call(
        linker: &Linker,
        source: &Input,
        function: &str,
        deadline: &Deadline,
    ) -> bool {
        compiler(linker).may_call(source, function, deadline)
    }

    /// What the other modules ask of each one. libNVVM and LTO would remove it.
    struct Needs<'a> {
        request: &'a Request<'a>,
        /// What IR declares. LTO sees those uses, but libNVVM drops a weak function before that.
        of_ir: HashSet<&'a str>,
        /// What PTX and cubins use, which LTO can't see.
        of_others: HashSet<&'a str>,
        kernels_at_risk: Vec<&'a str>,
    }

    impl<'a> Needs<'a> {
        fn of(linker: &Linker, request: &'a Request, ir: impl Iterator<Item = &'a Global>) -> Self {
            let release = || linker.tool(Role::Linker).ok()?.found.release();
            let is_at_risk =
                request.to_lto_ir && release().is_some_and(|it| it < KEEPS_PLAIN_KERNELS);
            let others = || request.others.into_iter();
            Self {
                request,
                of_ir: ir
                    .filter(|it| it.binding == Binding::Undefined)
                    .map(|it| &*it.name)
                    .collect(),
                of_others: others().flat_map(|it| it.undefined()).map(|(name, _)| name).collect(),
                kernels_at_risk: others()
                    .filter(|_| is_at_risk)
                    .flat_map(|it| it.kernels())
                    .collect(),
            }
        }

        fn keeps(&self, global: &Global) -> bool {
            let name = &*global.name;
            if global.is_weak_function() {
                return self.request.keeps_weak
                    || self.of_ir.contains(name)
                    || self.of_others.contains(name);
            }
            (global.kind, global.binding) == (Kind::Function, Binding::Strong)
                && self.request.to_lto_ir
                && self.of_others.contains(name)
        }

        /// The functions that a module with these globals must list as used.
        fn kept_of(&self, globals: &[Global]) -> Vec<String> {
            let own =
                globals.iter().filter(|global| self.keeps(global)).map(|global| &*global.name);
            own.chain(self.kernels_at_risk.iter().copied()).map(Into::into).collect()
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
    fn symbol(global: &Global) -> Option<Symbol> {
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
        Some(Symbol { name: global.name.clone(), kind, linkage })
    }
}
