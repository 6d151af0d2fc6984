//! One image of an input, for this architecture.

use std::ops::Range;
use std::sync::Arc;

use super::images::{Form, Picked};
use crate::format::{
    Excerpt, InputKind, Linkage, Outline, PtxFacts, Signature, Symbol, TranslationUnit,
};
use crate::options::Options;
use crate::tools::Executor;
use crate::{FloatOptions, Input, Result, format};

/// The image of a translation unit that a link for one architecture reads.
///
/// Containers are not handed over whole: nvJitLink links unused archive members, reads only the
/// first fatbin of an object, and ignores code that was compiled without `-rdc`.
#[derive(Clone, Debug)]
pub(crate) struct Module {
    pub(crate) name: String,
    /// The index of the input that it comes from.
    pub(crate) origin: usize,
    /// Whether the link reads it as LTO-IR.
    pub(crate) is_ir: bool,
    /// Whether it is only what some of its kernels need.
    pub(crate) is_narrowed: bool,
    pub(super) in_archive: bool,
    pub(super) picked: Picked,
    input: Input,
    range: Range<usize>,
    replacement: Option<Arc<[u8]>>,
}

impl Module {
    pub(super) fn new(
        (origin, input): (usize, &Input),
        unit: &TranslationUnit,
        picked: Picked,
    ) -> Self {
        Self {
            name: unit.name(input.name()),
            origin,
            is_ir: false,
            is_narrowed: false,
            in_archive: unit.member.is_some(),
            input: input.clone(),
            range: unit.range.clone(),
            replacement: picked.extracted.clone().or_else(|| unit.cleaned.clone()),
            picked,
        }
    }

    /// What a backend gets: any kind but an object or an archive.
    pub(crate) fn code(&self) -> Input {
        match (&self.replacement, self.input.bytes()) {
            (None, whole) if whole.len() == self.range.len() => self.input.clone(),
            (None, whole) => {
                Input::new(&self.name, whole.get(self.range.clone()).unwrap_or_default())
            }
            (Some(bytes), _) => Input::new(&self.name, &bytes[..]),
        }
    }

    /// What `ptxas` gets: the [`code`](Self::code), but with PTX taken out of its fatbin.
    pub(crate) fn source(&self) -> Result<Input> {
        let packed_ptx = self.picked.packed.as_ref().filter(|image| image.kind == InputKind::Ptx);
        match packed_ptx.map(|image| image.unpack()).transpose()?.flatten() {
            Some(ptx) => Input::new(&self.name, ptx).cleaned(),
            None => Ok(self.code()),
        }
    }

    /// Leaves only its PTX or cubin, and tells whether it has one. Given a fatbin, an LTO link
    /// would take the LTO-IR.
    pub(super) fn drop_lto_ir(&mut self) -> Result<bool> {
        let unpacked = self.picked.packed.as_ref().map(|image| image.unpack()).transpose()?;
        let Some(plain) = unpacked.flatten() else { return Ok(false) };
        self.replacement = Some(Input::new(&self.name, plain).cleaned()?.bytes().into());
        (self.picked.lto_ir, self.picked.packed) = (None, None);
        Ok(true)
    }

    /// Its items, if it is PTX that we understand to the last.
    pub(crate) fn outline(&self, executor: &Executor) -> Option<Arc<Outline>> {
        let threads = executor.threads_to_read(self.ptx()?.bytes);
        let read = || Outline::read(&self.source().ok()?, threads).map(Arc::new);
        self.picked.outline.get_or_init(|| Box::new(read())).clone()
    }

    pub(super) fn narrowed_to(&self, excerpt: &Excerpt) -> Result<Self> {
        let text = excerpt.in_place();
        let picked = Picked {
            plain: self.picked.plain,
            code: format::read(InputKind::Ptx, &text)?,
            ..Picked::default()
        };
        Ok(Self { is_narrowed: true, picked, replacement: Some(text.into()), ..self.clone() })
    }

    /// Whether the link reads it as finished machine code.
    pub(crate) fn is_compiled(&self) -> bool {
        !self.is_ir && self.picked.plain.is_some_and(|form| form.is_cubin)
    }

    /// The image that the link reads.
    pub(crate) fn form(&self) -> Option<Form> {
        if self.is_ir { self.picked.lto_ir } else { self.picked.plain }
    }

    /// The float options that it was compiled with, and that its next compiler must be told.
    pub(crate) fn float(&self) -> FloatOptions {
        self.form().filter(|form| !form.is_cubin).map(|form| form.float).unwrap_or_default()
    }

    /// What its PTX tells, if the link reads it as PTX that we can read too.
    pub(crate) fn ptx(&self) -> Option<&PtxFacts> {
        self.picked.code.ptx.as_deref().filter(|_| !self.is_ir)
    }

    pub(crate) fn symbols(&self) -> &[Symbol] {
        self.picked.code.symbols()
    }

    /// The symbols that it uses and does not define.
    pub(crate) fn needs(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols().iter().filter(|symbol| symbol.linkage == Linkage::Undefined)
    }

    pub(crate) fn has_kernels(&self) -> bool {
        self.symbols().iter().any(Symbol::is_defined_kernel)
    }

    pub(crate) fn has_unused_kernels(&self, options: &Options) -> bool {
        self.kernels().any(|kernel| !options.uses_kernel(kernel))
    }

    /// Whether it is there only as LTO-IR, whose declarations need not be in use.
    pub(crate) fn is_only_ir(&self) -> bool {
        self.picked.lto_ir.is_some() && self.picked.plain.is_none()
    }

    pub(crate) fn signature_of(&self, function: &str) -> Option<&Signature> {
        self.picked.code.signatures.get(function)
    }

    /// The kernels that it gives to the result. The static kernels of a library are its own affair.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = &str> {
        let kernels = self.symbols().iter().filter(|symbol| symbol.is_defined_kernel());
        let visible = kernels.filter(|kernel| !self.in_archive || kernel.linkage != Linkage::Local);
        visible.map(Symbol::name)
    }
}
