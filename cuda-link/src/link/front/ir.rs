//! NVVM IR as an input to a link.

use std::collections::HashSet;

use super::hidden::Hidden;
use super::order::Order;
use crate::error::append_log;
use crate::exec::cores;
use crate::format::nvvm_ir::{Binding, Global, Kind, Outline, SHARED, is_libdevice};
use crate::format::{self, Linkage, Parsed, Symbol, SymbolKind};
use crate::link::request::Request;
use crate::link::select::{Selection, wrong_calls};
use crate::options::{Form, Row, Stage};
use crate::tools::nvjitlink::KEEPS_PLAIN_KERNELS;
use crate::tools::nvvm::{Compiled, Emit, Settings, adapt, flow};
use crate::tools::{Executor, Role};
use crate::{Error, Input, InputKind, Result};

/// What libNVVM has told of the sources, and of the module that comes from libraries.
#[derive(Clone, Default)]
pub(crate) struct IrNotes {
    pub(crate) log: String,
    pub(crate) adaptations: Vec<String>,
    pub(crate) hidden: Vec<Hidden>,
    /// Why libdevice could not be asked for what is undefined.
    pub(crate) libdevice_fault: Option<Error>,
    /// Whether a source had weak functions that nothing is known to need, and that may be gone.
    pub(crate) may_lack_weak_functions: bool,
}

impl IrNotes {
    pub(super) fn add(&mut self, compiled: &Compiled) {
        append_log(&mut self.log, compiled.log());
        for warning in compiled.warnings() {
            append_log(&mut self.log, &format!("warning: {warning}"));
        }
        for adaptation in compiled.adaptations() {
            if !self.adaptations.contains(adaptation) {
                self.adaptations.push(adaptation.clone());
            }
        }
    }
}

pub(super) fn compile(
    request: Request,
    sources: &[&Input],
    order: &Order,
    executor: &Executor,
) -> Result<(Vec<Parsed>, IrNotes)> {
    // Several modules would each get a copy of a library's variables, so they share one module.
    let takes_libraries = request.inputs.len() == 1 && !order.to_lto_ir;
    let libraries =
        request.libraries.iter().filter(|library| takes_libraries || is_libdevice(library.bytes()));
    let libraries = Vec::from_iter(libraries.cloned());
    let mut state = Vec::new();
    for library in &libraries {
        state.extend(exports(library)?.filter(is_state).map(|global| global.name));
    }
    // A fault here is for the compile to report.
    let read = |source: &Input| Outline::read(source.cleaned().ok()?.bytes()).ok();
    let outlines = cores::map(sources, executor.jobs(), |source| Ok(read(source)))?;
    let (mut outlined, mut notes) = (Vec::new(), IrNotes::default());
    for (&source, outline) in sources.iter().zip(outlines) {
        let hiding =
            outline.iter().filter(|outline| adapt::hides_weak_symbols(source.bytes(), outline));
        let weak =
            hiding.flat_map(Outline::globals).filter(|global| global.is_weak_and_no_kernel());
        notes.hidden.extend(weak.map(|global| Hidden::of(global, source)));
        outlined.push((source, outline.and_then(|outline| outline.globals)));
    }
    let mut all = outlined.iter().flat_map(|(_, globals)| globals).flatten();
    let needs = Needs::of(order, all.clone(), executor);
    notes.may_lack_weak_functions =
        all.any(|global| global.is_weak_function() && !needs.keeps(global));
    // A release that can't compile two programs at once makes them take turns.
    let results = cores::map(&outlined, executor.jobs(), |(source, globals)| {
        let used = globals.as_ref().map(|globals| [needs.used_of(globals), state.clone()].concat());
        compile_one(request, source, &libraries, order.form(), used, executor)
    })?;
    let mut code = Vec::new();
    for (compiled, (source, globals)) in results.into_iter().zip(&outlined) {
        notes.add(&compiled);
        let parsed = format::parse(&compiled.into_input(source.name()), &executor.runner.limits)?;
        code.push(match globals.as_ref().filter(|_| order.to_lto_ir) {
            Some(globals) => with_globals(parsed, globals.iter()),
            None => parsed,
        });
    }
    Ok((code, notes))
}

/// Compiles a module with what it uses of `libraries`. Nothing may remove the symbols in `used`.
pub(super) fn compile_one(
    request: Request,
    module: &Input,
    libraries: &[Input],
    output: Form,
    used: Option<Vec<String>>,
    executor: &Executor,
) -> Result<Compiled> {
    let lazy = libraries.iter().map(|library| (library.clone(), true));
    let inputs = &Vec::from_iter([(module.clone(), false)].into_iter().chain(lazy));
    let settings = &Settings { kept_for_link: used, ..settings(request, output) };
    Ok(flow::compile(flow::Request { arch: request.arch, inputs, settings }, executor)?.value)
}

/// Every option of the link that libNVVM can apply on the way to `output`.
fn settings(request: Request, output: Form) -> Settings {
    let is_for_nvvm = |row: &Row| match row.stage {
        Stage::NvvmIr => true,
        Stage::Tool => false,
        _ => !row.nvvm.is_empty() && (row.shows_in)(request.options) <= output,
    };
    let mut options = request.options.only(is_for_nvvm);
    options.opt_level.take_if(|_| output == Form::LtoIr);
    // The LTO compiler gets these too, and knows some that libNVVM does not.
    options.option_if_supported.clone_from(&request.options.nvvm_option);
    let emit = if output == Form::LtoIr { Emit::LtoIr } else { Emit::Ptx };
    Settings { emit, options, kept_for_link: None }
}

/// Refuses a call with the wrong signature. In IR, only libNVVM can tell it from a declaration.
pub(crate) fn check_calls(
    request: Request,
    selection: &Selection,
    executor: &Executor,
) -> Result<()> {
    for (caller, function, error) in wrong_calls(selection) {
        let source = request.inputs.get(caller.origin);
        let source =
            source.filter(|input| caller.is_only_ir() && input.kind() == InputKind::NvvmIr);
        let compile = flow::Request {
            arch: request.arch,
            inputs: &[],
            settings: &settings(request, Form::Ptx),
        };
        if source.is_none_or(|source| flow::may_call(compile, source, function, executor)) {
            return Err(error);
        }
    }
    Ok(())
}

/// What the other modules ask of each one. libNVVM and LTO would remove it.
struct Needs<'a> {
    order: &'a Order,
    /// What IR declares. LTO sees those uses, but libNVVM drops a weak function before that.
    of_ir: HashSet<&'a str>,
    /// What PTX and cubins use, which LTO can't see.
    of_others: HashSet<&'a str>,
    kernels_at_risk: Vec<&'a str>,
}

impl<'a> Needs<'a> {
    fn of(order: &'a Order, ir: impl Iterator<Item = &'a Global>, executor: &Executor) -> Self {
        let release = || executor.tool(Role::Linker).ok()?.found.release();
        let is_at_risk =
            order.to_lto_ir && release().is_some_and(|release| release < KEEPS_PLAIN_KERNELS);
        Self {
            order,
            of_ir: ir
                .filter(|global| global.binding == Binding::Undefined)
                .map(|global| &*global.name)
                .collect(),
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
    fn used_of(&self, globals: &[Global]) -> Vec<String> {
        let own = globals.iter().filter(|global| self.keeps(global)).map(|global| &*global.name);
        own.chain(self.kernels_at_risk.iter().copied()).map(Into::into).collect()
    }
}

/// LTO-IR that is known to have these `globals`.
pub(super) fn with_globals<'a>(
    parsed: Parsed,
    globals: impl Iterator<Item = &'a Global> + Clone,
) -> Parsed {
    let signed =
        globals.clone().filter_map(|global| Some((global.name.clone(), global.signature.clone()?)));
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

/// What a library of bitcode offers.
pub(super) fn exports(library: &Input) -> Result<impl Iterator<Item = Global>> {
    let outline = Outline::read(library.cleaned()?.bytes());
    Ok(outline.map_err(|error| error.with_input(library.name()))?.into_exports())
}

/// Whether the host may set it. Unless it is listed, libNVVM takes its first value for a constant.
pub(super) fn is_state(global: &Global) -> bool {
    global.binding == Binding::Strong
        && matches!(global.kind, Kind::Variable(space) if space != SHARED)
}
