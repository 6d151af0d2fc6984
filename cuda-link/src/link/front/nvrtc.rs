//! CUDA C++ as an input to a link.

use super::language::{Language, Notes, Order};
use crate::engine::{Executor, Role, cores};
use crate::error::append_log;
use crate::link::format::{self, InputKind, Parsed};
use crate::link::request::{Backend, Emit, Feature, Recovery, Request, Settings};
use crate::nvrtc::{self, Compiled, flow, launches_kernels};
use crate::{FloatOptions, Input, Result};

pub(super) struct CudaCpp;

impl Language for CudaCpp {
    fn reads(&self, input: &Input) -> bool {
        input.kind() == InputKind::CudaCpp
    }

    fn tools(&self) -> &'static [Role] {
        flow::TOOLS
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

    fn take_options(&self, settings: &mut Settings, lto: bool) {
        settings.float = match (lto, settings.cpp.fast_math) {
            // LTO-IR leaves the choice of division and square root to the link.
            (true, true) => settings.float.or(FloatOptions::fast()),
            (true, false) => settings.float,
            (false, _) => FloatOptions { fma: settings.float.fma, ..FloatOptions::new() },
        };
    }

    fn compile(
        &self,
        sources: &[&Input],
        order: &Order,
        notes: &mut Notes,
        executor: &Executor,
    ) -> Result<Vec<Parsed>> {
        let size = |source: &&Input| source.bytes().len();
        let compiled = cores::map_largest_first(sources, executor.jobs(), &size, |&source| {
            let settings = &settings_for(source, sources, order);
            Ok(flow::compile(
                flow::Request { arch: order.request.arch, source, settings },
                executor,
            )?
            .value)
        })?;
        let parse = |(compiled, source): (Compiled, &&Input)| {
            append_log(&mut notes.log, compiled.log());
            notes.warnings.extend_from_slice(compiled.warnings());
            notes.facts.add(&compiled.facts);
            format::parse(&compiled.into_input(source.name()), &executor.runner.limits)
        };
        compiled.into_iter().zip(sources).map(parse).collect()
    }
}

fn settings_for(source: &Input, sources: &[&Input], order: &Order) -> nvrtc::Settings {
    let Request { settings, inputs, .. } = order.request;
    let stands_alone = inputs.len() == 1
        && matches!(settings.emit, Emit::Cubin | Emit::Ptx)
        && !settings.relocatable_code
        && !launches_kernels(source.bytes());
    let mut cpp = settings.cpp.clone();
    cpp.expressions
        .retain(|it| home_of(it, sources).is_some_and(|home| std::ptr::eq(home, source)));
    nvrtc::Settings {
        emit: if order.to_lto_ir { nvrtc::Emit::LtoIr } else { nvrtc::Emit::Ptx },
        cpp,
        relocatable_code: !stands_alone,
        stands_alone: stands_alone && order.to_lto_ir,
        debug: settings.debug,
        line_info: settings.line_info,
        float: settings.float,
        fast_compile: settings.fast_compile.filter(|_| !order.to_lto_ir),
        ..nvrtc::Settings::default()
    }
}

/// The first source that has the name which this expression instantiates, or else the first of all.
fn home_of<'a>(expression: &str, sources: &[&'a Input]) -> Option<&'a Input> {
    let parts_words = |letter: char| !(letter.is_alphanumeric() || letter == '_');
    let name = expression.split('<').next()?.split(parts_words).rfind(|word| !word.is_empty());
    let has_it = |source: &&&Input| {
        String::from_utf8_lossy(source.bytes()).split(parts_words).any(|word| Some(word) == name)
    };
    sources.iter().filter(|_| sources.len() > 1).find(has_it).or(sources.first()).copied()
}
