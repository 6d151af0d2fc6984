//! CUDA C++ as an input to a link.

use super::order::Order;
use crate::error::append_log;
use crate::exec::cores;
use crate::format::{self, Parsed};
use crate::link::request::{Emit, Request};
use crate::options::{Row, Stage};
use crate::tools::nvrtc::{
    self, Compiled, Settings, SourceFacts, flow, in_links, launches_kernels,
};
use crate::tools::{Executor, KeyParts};
use crate::{Error, Input, Result};

#[derive(Clone, Default)]
pub(crate) struct CppNotes {
    pub(crate) log: String,
    pub(crate) warnings: Vec<String>,
    pub(crate) facts: SourceFacts,
}

/// Tells a link's key where the sources' headers come from.
pub(crate) fn add_headers(
    request: Request,
    parts: &mut KeyParts,
    executor: &Executor,
) -> Result<()> {
    let emit = if request.gives_lto_ir() { nvrtc::Emit::LtoIr } else { nvrtc::Emit::Ptx };
    let options = request.options.only(|row| row.stage != Stage::Tool);
    flow::add_headers(
        parts,
        request.inputs,
        &Settings { emit, options, stands_alone: false },
        executor,
    )
}

pub(super) fn compile(
    request: Request,
    sources: &[&Input],
    order: &Order,
    executor: &Executor,
) -> Result<(Vec<Parsed>, CppNotes)> {
    request
        .options
        .nvrtc_option
        .iter()
        .try_for_each(|option| check_reach(option, request, order))?;
    let (mut code, mut notes) = (Vec::new(), CppNotes::default());
    for (compiled, source) in
        compile_all(request, sources, order, executor)?.into_iter().zip(sources)
    {
        append_log(&mut notes.log, compiled.log());
        notes.warnings.extend_from_slice(compiled.warnings());
        notes.facts.add(&compiled.facts);
        code.push(format::parse(&compiled.into_input(source.name()), &executor.runner.limits)?);
    }
    Ok((code, notes))
}

/// Refuses an option that NVRTC would accept, and that would not reach the machine code.
fn check_reach(option: &str, request: Request, order: &Order) -> Result<()> {
    let fix = match in_links::typed_form(option) {
        Some(typed) => format!("set {typed} instead"),
        None if order.to_lto_ir && !in_links::is_for_front_end(option) => how_to_avoid_lto(request),
        None => return Ok(()),
    };
    Err(Error::invalid(format!("the NVRTC option {option} would not take effect in this link"))
        .with_fix(fix))
}

/// Names what made the sources LTO-IR.
fn how_to_avoid_lto(request: Request) -> String {
    let remedy = match request.lto_option() {
        _ if request.emit == Emit::Ptx => {
            "make the PTX with `cuda-link compile` or `nvrtc::Compiler`, or emit a cubin".into()
        }
        _ if request.gives_lto_ir() => "emit machine code, and keep no LTO-IR".into(),
        Some(option) => format!("leave out {option}, which needs LTO"),
        None => "leave lto unset".into(),
    };
    format!("LTO-IR does not keep it, so {remedy}")
}

/// An expression is tried in one source after another, until one knows it.
fn compile_all(
    request: Request,
    sources: &[&Input],
    order: &Order,
    executor: &Executor,
) -> Result<Vec<Compiled>> {
    let (arch, expressions) = (request.arch, request.options.instantiate.iter());
    let mut homes = Vec::from_iter(
        expressions.map(|expression| (expression, possible_homes(expression, sources))),
    );
    let mut first_error: Option<Error> = None;
    loop {
        let size = |source: &&Input| source.bytes().len();
        let result = cores::map_largest_first(sources, executor.jobs(), &size, |&source| {
            let mut settings = settings_for(source, request, order);
            let own = homes
                .iter()
                .filter(|(_, homes)| homes.last().is_some_and(|home| std::ptr::eq(*home, source)));
            settings.options.instantiate =
                own.map(|(expression, _)| (*expression).clone()).collect();
            Ok(flow::compile(flow::Request { arch, source, settings: &settings }, executor)?.value)
        });
        let Err(error) = &result else { return result };
        match homes.iter_mut().find(|(expression, _)| error.input() == Some(expression)) {
            Some((_, homes)) if homes.len() > 1 => drop(homes.pop()),
            Some(_) => {
                return Err(first_error
                    .filter(|first| first.input() == error.input())
                    .unwrap_or(error.clone()));
            }
            None => return result,
        }
        first_error.get_or_insert(error.clone());
    }
}

fn settings_for(source: &Input, request: Request, order: &Order) -> Settings {
    let stands_alone = request.inputs.len() + request.libraries.len() == 1
        && matches!(request.emit, Emit::Cubin | Emit::Ptx)
        && !(request.options.relocatable_code || request.gives_lto_ir())
        && !launches_kernels(source.bytes());
    let is_for_nvrtc = |row: &Row| match row.stage {
        Stage::Cpp => true,
        Stage::Lto | Stage::Tool => false,
        _ => !row.nvrtc.is_empty() && (row.shows_in)(request.options) <= order.form(),
    };
    let mut options = request.options.only(is_for_nvrtc);
    // NVRTC would only hand the level on to its own PTX compiler.
    (options.opt_level, options.relocatable_code) = (None, !stands_alone);
    let emit = if order.to_lto_ir { nvrtc::Emit::LtoIr } else { nvrtc::Emit::Ptx };
    Settings { emit, options, stands_alone: stands_alone && order.to_lto_ir }
}

/// The sources, the likeliest last: those that have the name which this expression instantiates.
fn possible_homes<'a>(expression: &str, sources: &[&'a Input]) -> Vec<&'a Input> {
    let head = expression.split('<').next().unwrap_or_default();
    let name = head.rsplit([':', '&']).next().unwrap_or_default().trim().as_bytes();
    let has_name = |source: &&Input| memchr::memmem::find(source.bytes(), name).is_some();
    let (likely, others): (Vec<_>, Vec<_>) = sources.iter().copied().rev().partition(has_name);
    [others, likely].concat()
}
