//! Whether the sources become PTX or LTO-IR.

use crate::format::Parsed;
use crate::link::request::{Emit, Request};
use crate::link::select::{FloatClash, Selection};
use crate::options::{Backend, Feature, Form, Route};
use crate::tools::nvjitlink::{self, raw};
use crate::tools::nvrtc::{flow, in_links};
use crate::tools::{Executor, Role};
use crate::{FloatOptions, InputKind};

/// What the front ends are to make.
#[derive(Clone)]
pub(super) struct Order {
    pub(super) to_lto_ir: bool,
    /// Whether to keep even the weak functions that no module is known to need.
    pub(super) keeps_weak: bool,
    /// The modules of the inputs that are no sources.
    pub(super) others: Selection,
    pub(super) float_clash: Option<FloatClash>,
}

impl Order {
    pub(super) fn new(request: Request, parsed: &[Option<Parsed>], executor: &Executor) -> Self {
        // Faults in the other inputs are reported with the whole link's.
        let others = Vec::from_iter(parsed.iter().flatten().cloned());
        let has_sources = others.len() < parsed.len();
        let others = has_sources.then(|| Selection::new(&others, request.arch).ok());
        let (others, options) = (others.flatten().unwrap_or_default(), request.options);
        let has_cpp = request.has(InputKind::CudaCpp);
        // A relocatable cubin is for links that are yet to come.
        let is_relocatable = request.emit == Emit::Relocatable;
        // LTO can't see what PTX and cubins call, and would remove it.
        let is_quicker = || {
            has_cpp
                && others.all_lto_ir()
                && request.libraries.is_empty()
                && can_share_cpp(request, executor)
        };
        // Only LTO makes one module of PTX from several.
        let joins_ptx =
            request.image == Some(InputKind::Ptx) && parsed.len() > 1 && others.all_lto_ir();
        let clash = float_clash(request, &others);
        let survives_lto = !has_cpp || in_links::survives_lto(options);
        let suits_lto = survives_lto
            && (request.prefers_lto()
                || options.lto.is_none() && (others.needs_lto() || joins_ptx || is_quicker()));
        let wants_lto = if clash.is_none() && survives_lto {
            suits_lto
        } else {
            // The sources become PTX, unless that would leave no LTO to a link that was asked for it.
            let is_asked_for = options.lto.unwrap_or(request.lto_option().is_some());
            request.emit.is_ir() || request.gives_lto_ir() || is_asked_for && !others.needs_lto()
        };
        Self {
            to_lto_ir: wants_lto && !is_relocatable,
            keeps_weak: is_relocatable,
            others,
            float_clash: clash.filter(|_| suits_lto && !wants_lto && !is_relocatable),
        }
    }

    pub(super) fn form(&self) -> Form {
        if self.to_lto_ir { Form::LtoIr } else { Form::Ptx }
    }
}

/// NVRTC's front end is quick and its optimiser slow, and LTO-IR lets a link spread the second over
/// the cores. Only nvJitLink reads LTO-IR, so that must be known to work before NVRTC runs.
fn can_share_cpp(request: Request, executor: &Executor) -> bool {
    let options = request.options;
    let can_link = || {
        let linker = executor.tool(Role::Linker).ok()?;
        let release = nvjitlink::release(&linker, Form::Cubin).ok()?;
        Some(
            release.without_patch() >= flow::release(executor).ok()?.without_patch()
                && Backend::NvJitLink.supports(Feature::TrimmingWithLto, release)
                && nvjitlink::loads(&linker.file, executor),
        )
    };
    request.emit == Emit::Cubin
        && options.backend != Some(Backend::Driver)
        && !request.must_split()
        && options.against(Route::CppAsLtoIr).is_none()
        && can_link() == Some(true)
}

/// A source whose float options are not those of some other IR.
fn float_clash(request: Request, others: &Selection) -> Option<FloatClash> {
    let asked = raw::lto_floats(request.options);
    let sources = request.inputs.iter().filter_map(|input| {
        let float = match input.kind() {
            InputKind::CudaCpp if request.options.fast_math => asked.or(FloatOptions::fast()),
            InputKind::CudaCpp | InputKind::NvvmIr => asked,
            _ => return None,
        };
        Some((input.name(), float.without_defaults()))
    });
    let all = Vec::from_iter(sources.chain(others.lto_floats(asked)));
    let first = *all.first()?;
    let other = *all.iter().find(|(_, float)| *float != first.1)?;
    Some(FloatClash::new(first, other, all.iter().map(|(_, float)| *float)))
}
