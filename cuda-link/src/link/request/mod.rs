//! What the caller asked for, as the plain value that every stage takes.

mod check;
mod emit;
mod progress;

use std::collections::BTreeSet;

pub use self::emit::Emit;
pub use self::progress::Progress;
pub(crate) use self::progress::{Observer, Tally};
use crate::options::{Feature, Options, Stage};
use crate::tools::nvfatbin::Image;
use crate::tools::nvjitlink::raw;
use crate::{Arch, Input, InputKind};

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) arch: Arch,
    pub(crate) inputs: &'a [Input],
    /// IR of which only what the inputs use joins.
    pub(crate) libraries: &'a [Input],
    pub(crate) options: &'a Options,
    pub(crate) emit: Emit,
    /// For one image of a fatbin, its kind. Such a link is planned as for a cubin.
    pub(crate) image: Option<InputKind>,
    /// For a `Program`, the only kernels that are wanted, which share no state with the others.
    pub(crate) exact_kernels: &'a BTreeSet<String>,
    pub(crate) observer: &'a Observer,
}

impl<'a> Request<'a> {
    /// A request for a cubin with every kernel.
    pub(crate) fn new(arch: Arch, inputs: &'a [Input], options: &'a Options) -> Self {
        static ALL_KERNELS: BTreeSet<String> = BTreeSet::new();
        let (exact_kernels, observer) = (&ALL_KERNELS, &Observer(None));
        Self {
            arch,
            inputs,
            libraries: &[],
            options,
            emit: Emit::Cubin,
            image: None,
            exact_kernels,
            observer,
        }
    }

    pub(crate) fn has(self, kind: InputKind) -> bool {
        self.inputs.iter().any(|input| input.kind() == kind)
    }

    /// Whether the input at this index is one that the link itself compiles from source.
    pub(crate) fn is_source(self, origin: usize) -> bool {
        let kind = self.inputs.get(origin).map(Input::kind);
        matches!(kind, Some(InputKind::CudaCpp | InputKind::NvvmIr))
    }

    /// The images of the fatbin, each once.
    pub(crate) fn images(self) -> Vec<Image> {
        let plain = [self.arch].into_iter().chain(self.options.also_for.clone()).map(Image::of);
        let lto_ir = |arch: &Arch| Image { arch: arch.to_real(), kind: InputKind::LtoIr };
        let mut images = Vec::new();
        for image in plain.chain(self.options.keep_lto_ir.iter().map(lto_ir)) {
            images.extend((!images.contains(&image)).then_some(image));
        }
        images
    }

    /// Whether the result is for other machines, so that this one's driver has no say.
    pub(crate) fn is_to_ship(self) -> bool {
        self.emit == Emit::Fatbin || self.image.is_some()
    }

    /// Whether the caller gets LTO-IR, to link again.
    pub(crate) fn gives_lto_ir(self) -> bool {
        self.emit == Emit::LtoIr
            || self.image == Some(InputKind::LtoIr)
            || !self.options.keep_lto_ir.is_empty()
    }

    /// Whether every PTX module has to go through `ptxas`.
    pub(crate) fn must_split(self) -> bool {
        self.options.split == Some(true) || self.emit == Emit::Relocatable
    }

    pub(crate) fn wants_kernel(self, kernel: &str) -> bool {
        self.exact_kernels.is_empty() || self.exact_kernels.contains(kernel)
    }

    /// The names of the options that are set and act on one of these stages, each with its stage.
    pub(crate) fn options_at(
        self,
        stages: &[Stage],
    ) -> impl Iterator<Item = (&'static str, Stage)> {
        let typed = self.options.rows().map(|row| (row.name, row.stage));
        let raw = self.options.raw_option.iter().map(|option| ("raw_option", raw::stage(option)));
        typed.chain(raw).filter(|(_, stage)| stages.contains(stage))
    }

    /// An option that only LTO can apply.
    pub(crate) fn lto_option(self) -> Option<&'static str> {
        self.options_at(&[Stage::Lto]).next().map(|(name, _)| name)
    }

    /// An option that acts on IR alone. nvJitLink ignores it without LTO.
    pub(crate) fn ir_option(self) -> Option<&'static str> {
        self.options_at(&[Stage::Ir, Stage::Lto]).next().map(|(name, _)| name)
    }

    /// Whether the request calls for LTO wherever the inputs allow it.
    pub(crate) fn prefers_lto(self) -> bool {
        let is_implied = || self.emit.is_ir() || self.gives_lto_ir() || self.ir_option().is_some();
        self.options.lto.unwrap_or_else(is_implied)
    }

    /// What a backend must support, each with the name of the option that asks for it.
    pub(crate) fn needs(self, lto: bool) -> impl Iterator<Item = (&'static str, Feature)> {
        let emit = match self.emit {
            Emit::Ptx => Some(("emit ptx", Feature::EmitPtx)),
            Emit::LtoIr => Some(("emit ltoir", Feature::EmitLtoIr)),
            Emit::Relocatable => Some(("emit relocatable", Feature::Split)),
            Emit::Cubin | Emit::Fatbin => None,
        };
        let for_ir = self.ir_option().map(|name| (name, Feature::Lto));
        let rows = self.options.rows();
        let of_rows = rows.filter_map(move |row| Some((row.name, (row.needs)(self.options, lto)?)));
        [for_ir, emit, lto.then_some(("lto", Feature::Lto))].into_iter().flatten().chain(of_rows)
    }
}
