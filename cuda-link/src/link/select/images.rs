//! Which image of a translation unit the linker will use for an architecture.

use std::sync::Arc;

use super::some_of;
use crate::arch::Features;
use crate::format::{Code, Image, InputKind, LazyOutline, Stamp, Symbol, TranslationUnit};
use crate::{Arch, Error, ErrorKind, FloatOptions, Result};

/// The image that a link reads, as far as it decides who can read it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Form {
    pub(crate) stamp: Option<Stamp>,
    pub(crate) is_cubin: bool,
    pub(crate) is_newest_nvvm: bool,
    pub(crate) is_zstd: bool,
    pub(crate) float: FloatOptions,
    /// The architecture of a cubin that is for a Tegra GPU while the link is not, or the reverse.
    pub(crate) across_tegra: Option<Arch>,
    /// The architectures of a cubin and of the link, if it is for an earlier GPU of that generation.
    pub(crate) across_minors: Option<(Arch, Arch)>,
}

impl Form {
    fn of(image: &Image, target: Arch, is_extracted: bool) -> Result<Self> {
        let &Code { stamp, is_newest_nvvm, float, .. } = image.code()?;
        let (is_cubin, is_zstd) =
            (image.kind == InputKind::Cubin, image.is_zstd() && !is_extracted);
        let across_tegra = image.arch.filter(|_| is_across_tegra(image, target));
        let earlier = image.arch.filter(|arch| is_cubin && arch.number() != target.number());
        let across_minors = earlier.map(|arch| (arch, target));
        Ok(Self { stamp, is_cubin, is_newest_nvvm, is_zstd, float, across_tegra, across_minors })
    }
}

/// What a link for one architecture can use of a unit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Picked {
    /// What a link without LTO reads.
    pub(crate) plain: Option<Form>,
    pub(crate) lto_ir: Option<Form>,
    /// What the image tells. The PTX or cubin beside LTO-IR has the same source, and speaks for it.
    pub(crate) code: Code,
    pub(crate) outline: LazyOutline,
    /// The fatbin's entry, if what a link without LTO reads is in one.
    pub(crate) packed: Option<Image>,
    /// What to link in place of the fatbin or object that holds it.
    pub(crate) extracted: Option<Arc<[u8]>>,
}

/// Chooses among the images of a unit. Gives `None` if the unit holds nothing to link.
pub(crate) fn pick(unit: &TranslationUnit, target: Arch) -> Result<Option<Picked>> {
    if unit.is_whole_program && !may_have_kernels(unit)? {
        return Ok(None);
    }
    let in_fatbin = unit.kind == InputKind::Fatbin;
    let best = |kinds: &[InputKind]| {
        let usable = unit.images.iter().filter(|image| kinds.contains(&image.kind));
        let usable = usable.filter(|image| fits(image, target, in_fatbin));
        // The order is reversed so that the first of equals wins.
        usable.rev().max_by_key(|image| rank(image, target))
    };
    let (mut plain, lto_ir) =
        (best(&[InputKind::Cubin, InputKind::Ptx]), best(&[InputKind::LtoIr]));
    if plain.is_none() && lto_ir.is_none() {
        let is_known =
            |image: &Image| !matches!(image.kind, InputKind::Unknown | InputKind::NvvmIr);
        return match unit.images.iter().all(is_known) {
            true => Err(wrong_arch(unit, target)),
            false => Ok(Some(Picked::default())),
        };
    }

    let mut extracted = plain.and_then(|image| image.extracted.clone());
    if plain.map(Image::code).transpose()?.is_some_and(|code| code.is_linked) {
        // NVIDIA would take the linked cubin and then ignore it. LTO does not look at it, and
        // otherwise the PTX beside it goes alone.
        plain = None;
        if lto_ir.is_none() {
            plain = best(&[InputKind::Ptx]);
            let text = plain.map(Image::unpack).transpose()?.flatten();
            extracted = Some(text.ok_or_else(already_linked)?.into());
        }
    }

    let form = |image| Form::of(image, target, extracted.is_some());
    let code = plain.or(lto_ir).map(Image::code).transpose()?;
    Ok(Some(Picked {
        plain: plain.map(form).transpose()?,
        lto_ir: lto_ir.map(form).transpose()?,
        code: code.cloned().unwrap_or_default(),
        outline: plain.map(|image| image.outline.clone()).unwrap_or_default(),
        packed: plain.filter(|_| in_fatbin && extracted.is_none()).cloned(),
        extracted,
    }))
}

/// Without `-rdc`, only kernels can be reached. nvcc adds a fatbin to plain host code too.
fn may_have_kernels(unit: &TranslationUnit) -> Result<bool> {
    for image in &unit.images {
        let symbols = image.code()?.symbols.as_deref();
        if symbols.is_none_or(|symbols| symbols.iter().any(Symbol::is_defined_kernel)) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn fits(image: &Image, target: Arch, in_fatbin: bool) -> bool {
    let Some(mut arch) = image.arch else { return true };
    let features = arch.features();
    arch = arch.renamed().filter(|new| new.number() == target.number()).unwrap_or(arch);
    let (is_same, is_no_newer) =
        (arch.number() == target.number(), arch.number() <= target.number());
    let wants_specific = target.features() == Features::Specific;
    match (image.kind, features) {
        (InputKind::Ptx | InputKind::LtoIr, Features::Specific) => is_same && wants_specific,
        (InputKind::Cubin, Features::Specific) => {
            is_same && (wants_specific || !in_fatbin || arch.number() >= 100)
        }
        (InputKind::Cubin, _) | (InputKind::Ptx | InputKind::LtoIr, Features::Family) => {
            is_no_newer && arch.major() == target.major()
        }
        _ => is_no_newer,
    }
}

/// nvJitLink's order: the nearest architecture, then a cubin, then the narrowest suffix.
fn rank(image: &Image, target: Arch) -> impl Ord {
    let (number, features) = (image.arch.map(Arch::number), image.arch.map(Arch::features));
    (!is_across_tegra(image, target), number, image.kind == InputKind::Cubin, features)
}

fn is_across_tegra(image: &Image, target: Arch) -> bool {
    let crosses = |arch: Arch| {
        arch.major() == target.major()
            && arch.number() != target.number()
            && [arch, target].iter().any(|arch| arch.is_tegra())
    };
    image.kind == InputKind::Cubin && image.arch.is_some_and(crosses)
}

fn wrong_arch(unit: &TranslationUnit, target: Arch) -> Error {
    let held = unit.images.iter().filter_map(|image| {
        // The architecture is spelled as in a `.target` line.
        Some(format!("{} for {}", image.kind, image.arch?.to_real()))
    });
    let message = format!("it holds {}, which can't be linked for {target}", some_of(held));
    let other = match &unit.images[..] {
        [only] => only.arch.map(|arch| format!(", or link for {}", arch.to_real())),
        _ => None,
    };
    Error::new(ErrorKind::WrongArch, message)
        .with_fix(format!("compile it for {target}{}", other.unwrap_or_default()))
}

fn already_linked() -> Error {
    let message = "its cubin is already linked, and a linker would drop its code";
    Error::bad_input(message).with_fix(
        "load it as it is, or compile it as relocatable code (nvcc -rdc=true, ptxas -c, \
         NVRTC --relocatable-device-code=true)",
    )
}
