//! NVVM IR as an input to a link.

use std::collections::HashSet;

use super::hidden::Hidden;
use super::language::{Language, Notes, Order};
use super::libraries::{self, is_libdevice};
use crate::engine::{Executor, Role, cores};
use crate::error::append_log;
use crate::link::format::{self, InputKind, Linkage, Parsed, Symbol, SymbolKind};
use crate::link::request::{Request, Settings};
use crate::nvvm::outline::{Binding, Global, Kind, Outline};
use crate::nvvm::{Compiled, Compiler, Emit, adapt, flow};
use crate::{Input, Result, Version};

/// Before this release, LTO drops the kernels of PTX and cubins too, unless some IR lists them.
const KEEPS_PLAIN_KERNELS: Version = Version::new(12, 1);

pub(super) struct NvvmIr;

impl Language for NvvmIr {
    fn reads(&self, input: &Input) -> bool {
        input.kind() == InputKind::NvvmIr
    }

    fn tools(&self) -> &'static [Role] {
        flow::TOOLS
    }

    fn take_options(&self, settings: &mut Settings, lto: bool) {
        if !lto {
            settings.drop_ir_options();
        }
    }

    fn compile(
        &self,
        sources: &[&Input],
        order: &Order,
        notes: &mut Notes,
        executor: &Executor,
    ) -> Result<Vec<Parsed>> {
        let Request { inputs, libraries, .. } = order.request;
        let compiler = compiler(order.request, order.to_lto_ir);
        // Several modules would each get a copy of a library's variables. They share a supplement.
        let libraries =
            libraries.iter().filter(|it| is_libdevice(it) || inputs.len() == 1 && !order.to_lto_ir);
        let libraries = Vec::from_iter(libraries.cloned());
        let mut state = Vec::new();
        for library in &libraries {
            state
                .extend(libraries::exports(library)?.filter(libraries::is_state).map(|it| it.name));
        }
        // A fault here is for the compile to report.
        let read = |source: &Input| Outline::read(source.cleaned().ok()?.bytes()).ok();
        let outlined = cores::map(sources, executor.jobs(), |&source| Ok((source, read(source))))?;
        for (source, outline) in
            outlined.iter().filter_map(|(it, outline)| Some((it, outline.as_ref()?)))
        {
            if adapt::hides_weak_symbols(source.bytes(), outline) {
                let weak = outline.globals().iter().filter(|it| it.is_weak_and_no_kernel());
                notes.hidden.extend(weak.map(|it| Hidden::of(it, source)));
            }
        }
        let outlined = Vec::from_iter(
            outlined.into_iter().map(|(it, outline)| (it, outline.and_then(|it| it.globals))),
        );
        let mut all = outlined.iter().flat_map(|(_, globals)| globals).flatten();
        let needs = Needs::of(order, all.clone(), executor);
        notes.may_lack_weak_functions |= all.any(|it| it.is_weak_function() && !needs.keeps(it));
        // A release that can't compile two programs at once makes them take turns.
        let compiled = cores::map(&outlined, executor.jobs(), |&(source, ref globals)| {
            let kept =
                globals.as_ref().map(|globals| [needs.kept_of(globals), state.clone()].concat());
            let compiler = compiler.clone().input(source.clone()).keeping(kept);
            let compiler = libraries.iter().cloned().fold(compiler, Compiler::lazy_input);
            Ok(flow::compile(compiler.request(), executor)?.value)
        })?;
        let parse = |(compiled, (source, globals)): (Compiled, &(&Input, Option<Vec<Global>>))| {
            note(&compiled, notes);
            let parsed =
                format::parse(&compiled.into_input(source.name()), &executor.runner.limits)?;
            Ok(match globals.as_ref().filter(|_| order.to_lto_ir) {
                Some(globals) => with_globals(parsed, globals.iter()),
                None => parsed,
            })
        };
        compiled.into_iter().zip(&outlined).map(parse).collect()
    }

    fn may_call(&self, source: &Input, name: &str, request: Request, executor: &Executor) -> bool {
        flow::may_call(compiler(request, false).request(), source, name, executor)
    }
}

pub(super) fn note(compiled: &Compiled, notes: &mut Notes) {
    append_log(&mut notes.log, compiled.log());
    for warning in compiled.warnings() {
        append_log(&mut notes.log, &format!("warning: {warning}"));
    }
    for adaptation in compiled.adaptations() {
        if !notes.adaptations.contains(adaptation) {
            notes.adaptations.push(adaptation.clone());
        }
    }
}

/// What the other modules ask of each one. libNVVM and LTO would remove it.
struct Needs<'a> {
    order: &'a Order<'a>,
    /// What IR declares. LTO sees those uses, but libNVVM drops a weak function before that.
    of_ir: HashSet<&'a str>,
    /// What PTX and cubins use, which LTO can't see.
    of_others: HashSet<&'a str>,
    kernels_at_risk: Vec<&'a str>,
}

impl<'a> Needs<'a> {
    fn of(order: &'a Order, ir: impl Iterator<Item = &'a Global>, executor: &Executor) -> Self {
        let release = || executor.tool(Role::Linker).ok()?.found.release();
        let is_at_risk = order.to_lto_ir && release().is_some_and(|it| it < KEEPS_PLAIN_KERNELS);
        Self {
            order,
            of_ir: ir.filter(|it| it.binding == Binding::Undefined).map(|it| &*it.name).collect(),
            of_others: order.others.undefined().map(|(name, _)| name).collect(),
            kernels_at_risk: order.others.kernels().filter(|_| is_at_risk).collect(),
        }
    }

    fn keeps(&self, global: &Global) -> bool {
        let name = &*global.name;
        if global.is_weak_function() {
            return self.order.keeps_weak
                || self.of_ir.contains(name)
                || self.of_others.contains(name);
        }
        (global.kind, global.binding) == (Kind::Function, Binding::Strong)
            && self.order.to_lto_ir
            && self.of_others.contains(name)
    }

    /// The functions that a module with these globals must list as used.
    fn kept_of(&self, globals: &[Global]) -> Vec<String> {
        let own = globals.iter().filter(|global| self.keeps(global)).map(|global| &*global.name);
        own.chain(self.kernels_at_risk.iter().copied()).map(Into::into).collect()
    }
}

/// A compiler with every option of the link that bears on IR.
pub(super) fn compiler(Request { arch, settings, .. }: Request, to_lto_ir: bool) -> Compiler {
    let mut compiler = Compiler::new(arch)
        .debug(settings.debug)
        .line_info(settings.line_info)
        .float(settings.float)
        .verify_first(!settings.skips_verify)
        .nvvm_latest(settings.nvvm_latest);
    // The LTO compiler gets these too, and knows some that libNVVM does not.
    compiler = settings.nvvm_options.iter().fold(compiler, Compiler::option_if_supported);
    if to_lto_ir {
        // LTO applies the rest.
        return compiler.emit(Emit::LtoIr);
    }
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
    compiler
}

/// LTO-IR that is known to have these `globals`.
pub(super) fn with_globals<'a>(
    parsed: Parsed,
    globals: impl Iterator<Item = &'a Global> + Clone,
) -> Parsed {
    let signed = globals.clone().filter_map(|it| Some((it.name.clone(), it.signature.clone()?)));
    parsed.with_symbols(globals.filter_map(symbol).collect(), signed.collect())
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
