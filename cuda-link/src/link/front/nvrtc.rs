//! CUDA C++ as an input to a link.

use super::language::{Language, Notes, Order};
use crate::engine::options::option_name;
use crate::engine::{Executor, Recipe, Role, cores};
use crate::error::append_log;
use crate::link::format::{self, InputKind, Parsed};
use crate::link::request::{Backend, Emit, Feature, Recovery, Request, Settings};
use crate::nvrtc::{self, Compiled, flow, launches_kernels};
use crate::{Error, ErrorKind, FloatOptions, Input, Result};

/// How the names of the NVRTC options start that have done their work once there is LTO-IR.
const FOR_FRONT_END: &[&str] = &[
    "D",
    "U",
    "W",
    "builtin-",
    "default-device",
    "define-",
    "device-float128",
    "device-int128",
    "diag-",
    "disable-warnings",
    "minimal",
    "std",
    "undefine-",
    "w",
];

/// NVRTC options that the link's later stages must know of too, and what to set in their place.
const TYPED: &[(&[&str], &str)] = &[
    (&["fmad", "ftz", "prec-div", "prec-sqrt"], "float"),
    (&["use_fast_math"], "fast_math"),
    (&["maxrregcount"], "max_registers"),
    (&["G", "device-debug"], "debug"),
    (&["lineinfo", "generate-line-info"], "line_info"),
    (&["Xptxas", "ptxas-options"], "ptxas_option"),
    (&["Ofc", "Ofast-compile"], "fast_compile"),
    (&["device-stack-protector"], "stack_protector"),
    (&["split-compile"], "split_compile"),
    (&["ewp", "extensible-whole-program"], "relocatable_code"),
];

fn is_for_front_end(option: &str) -> bool {
    FOR_FRONT_END.iter().any(|start| option_name(option).starts_with(start))
}

/// The options that NVRTC gets as they are: the caller's, and those that it reads by itself.
fn passed_through(settings: &Settings) -> Vec<String> {
    let appended = std::env::var("NVRTC_APPEND_FLAGS").unwrap_or_default();
    let appended = appended.split_whitespace().filter(|word| word.starts_with('-'));
    settings.cpp.raw_options.iter().cloned().chain(appended.map(String::from)).collect()
}

/// Refuses an option that NVRTC would accept, and that would not reach the machine code.
fn check_reach(option: &str, order: &Order) -> Result<()> {
    let name = option_name(option);
    let fix = match TYPED.iter().find(|(names, _)| names.contains(&name)) {
        Some((_, typed)) => format!("set {typed} instead"),
        None if order.to_lto_ir && !is_for_front_end(option) => {
            how_to_avoid_lto(order.request.settings)
        }
        None => return Ok(()),
    };
    let message = format!("the NVRTC option {option} would not take effect in this link");
    Err(Error::new(ErrorKind::InvalidArgument, message).with_fix(fix))
}

/// Names what made the sources LTO-IR.
fn how_to_avoid_lto(settings: &Settings) -> String {
    let way = match settings.lto_options().next() {
        _ if settings.emit == Emit::Ptx => {
            "make the PTX with `cuda-link compile` or `nvrtc::Compiler`, or emit a cubin".into()
        }
        _ if settings.gives_lto_ir() => "emit machine code, and keep no LTO-IR".into(),
        Some(option) => format!("leave out {option}, which needs LTO"),
        None => "leave lto unset".into(),
    };
    format!("LTO-IR does not keep it, so {way}")
}

pub(super) struct CudaCpp;

impl Language for CudaCpp {
    fn reads(&self, input: &Input) -> bool {
        input.kind() == InputKind::CudaCpp
    }

    fn tools(&self) -> &'static [Role] {
        flow::TOOLS
    }

    fn add_to_recipe(
        &self,
        request: Request,
        recipe: &mut Recipe,
        executor: &Executor,
    ) -> Result<()> {
        let Request { inputs, settings, .. } = request;
        let (debug, line_info, cpp) = (settings.debug, settings.line_info, settings.cpp.clone());
        let emit = if settings.gives_lto_ir() { nvrtc::Emit::LtoIr } else { nvrtc::Emit::Ptx };
        let settings = nvrtc::Settings { emit, debug, line_info, cpp, ..Default::default() };
        flow::add_headers(recipe, inputs, &settings, executor)
    }

    /// NVRTC's front end is quick and its optimiser slow. LTO-IR lets the link spread the second.
    fn is_best_as_lto_ir(&self, request: Request, executor: &Executor) -> bool {
        let settings = request.settings;
        let may_use_lto = settings.emit == Emit::Cubin
            && settings.backend != Some(Backend::Driver)
            && !(settings.must_split() || settings.relocatable_code)
            && !(settings.debug || settings.stack_protector)
            && !request.recoveries.iter().any(|it| Recovery::failed_backend(it).is_some());
        let linker = || executor.tool(Role::Linker).ok()?.found.release();
        may_use_lto
            && linker().zip(flow::release(executor).ok()).is_some_and(|(linker, compiler)| {
                linker.without_patch() >= compiler.without_patch()
                    && Backend::NvJitLink.supports(Feature::TrimmingWithLto, linker)
            })
    }

    fn survives_lto(&self, settings: &Settings) -> bool {
        passed_through(settings).iter().all(|option| is_for_front_end(option))
    }

    fn float(&self, settings: &Settings) -> FloatOptions {
        let implied =
            if settings.cpp.fast_math { FloatOptions::fast() } else { FloatOptions::new() };
        settings.asked_floats().or(implied)
    }

    fn take_options(&self, settings: &mut Settings, lto: bool) {
        if !lto {
            settings.float = FloatOptions { fma: settings.float.fma, ..FloatOptions::new() };
        }
    }

    fn compile(
        &self,
        sources: &[&Input],
        order: &Order,
        notes: &mut Notes,
        executor: &Executor,
    ) -> Result<Vec<Parsed>> {
        let mut raw_options = order.request.settings.cpp.raw_options.iter();
        raw_options.try_for_each(|option| check_reach(option, order))?;
        let compiled = compile_all(sources, order, executor)?;
        let parse = |(compiled, source): (Compiled, &&Input)| {
            append_log(&mut notes.log, compiled.log());
            notes.warnings.extend_from_slice(compiled.warnings());
            notes.facts.add(&compiled.facts);
            format::parse(&compiled.into_input(source.name()), &executor.runner.limits)
        };
        compiled.into_iter().zip(sources).map(parse).collect()
    }
}

/// An expression is tried in one source after another, until one knows it.
fn compile_all(sources: &[&Input], order: &Order, executor: &Executor) -> Result<Vec<Compiled>> {
    let Request { arch, settings, .. } = order.request;
    let expressions = settings.cpp.expressions.iter();
    let mut homes = Vec::from_iter(expressions.map(|it| (it, possible_homes(it, sources))));
    let mut first_error = None;
    loop {
        let size = |source: &&Input| source.bytes().len();
        let result = cores::map_largest_first(sources, executor.jobs(), &size, |&source| {
            let mut settings = settings_for(source, order);
            let own = homes
                .iter()
                .filter(|(_, homes)| homes.last().is_some_and(|it| std::ptr::eq(*it, source)));
            settings.cpp.expressions = own.map(|(expression, _)| (*expression).clone()).collect();
            Ok(flow::compile(flow::Request { arch, source, settings: &settings }, executor)?.value)
        });
        let Err(error) = &result else { return result };
        match homes.iter_mut().find(|(expression, _)| error.input() == Some(expression)) {
            Some((_, homes)) if homes.len() > 1 => drop(homes.pop()),
            Some(_) => {
                return Err(first_error
                    .filter(|it: &Error| it.input() == error.input())
                    .unwrap_or(error.clone()));
            }
            None => return result,
        }
        first_error.get_or_insert(error.clone());
    }
}

fn settings_for(source: &Input, order: &Order) -> nvrtc::Settings {
    let Request { settings, inputs, libraries, .. } = order.request;
    let stands_alone = inputs.len() + libraries.len() == 1
        && matches!(settings.emit, Emit::Cubin | Emit::Ptx)
        && !(settings.relocatable_code || settings.gives_lto_ir())
        && !launches_kernels(source.bytes());
    nvrtc::Settings {
        emit: if order.to_lto_ir { nvrtc::Emit::LtoIr } else { nvrtc::Emit::Ptx },
        cpp: settings.cpp.clone(),
        relocatable_code: !stands_alone,
        stands_alone: stands_alone && order.to_lto_ir,
        debug: settings.debug,
        line_info: settings.line_info,
        float: settings.float,
        fast_compile: settings.fast_compile.filter(|_| !order.to_lto_ir),
        ..nvrtc::Settings::default()
    }
}

/// The sources, the likeliest last: those that have the name which this expression instantiates.
fn possible_homes<'a>(expression: &str, sources: &[&'a Input]) -> Vec<&'a Input> {
    let head = expression.split('<').next().unwrap_or_default();
    let name = head.rsplit([':', '&']).next().unwrap_or_default().trim().as_bytes();
    let has_it = |source: &&Input| memchr::memmem::find(source.bytes(), name).is_some();
    let (likely, others): (Vec<_>, Vec<_>) = sources.iter().copied().rev().partition(has_it);
    [others, likely].concat()
}
