//! What goes into a fatbin.

use std::fmt;

use super::{Emit, Settings};
use crate::engine::wire_struct;
use crate::{Arch, InputKind};

/// A cubin, PTX or LTO-IR, for an architecture in its `sm_` form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Image {
    pub(crate) arch: Arch,
    pub(crate) kind: InputKind,
}

wire_struct!(Image { arch, kind });

impl Image {
    /// A cubin for `sm_90`, and PTX for `compute_90`.
    pub(crate) fn of(arch: Arch) -> Self {
        let kind = if arch.is_virtual() { InputKind::Ptx } else { InputKind::Cubin };
        Self { arch: arch.to_real(), kind }
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            InputKind::Cubin => self.arch.fmt(f),
            InputKind::Ptx => self.arch.to_virtual().fmt(f),
            _ => write!(f, "the LTO-IR of {}", self.arch),
        }
    }
}

impl Settings {
    /// Those of a fatbin, each once.
    pub(crate) fn images(&self, first: Arch) -> Vec<Image> {
        let plain = std::iter::once(&first).chain(&self.also_for).map(|&arch| Image::of(arch));
        let kept = |arch: &Arch| Image { arch: arch.to_real(), kind: InputKind::LtoIr };
        let mut images = Vec::new();
        for image in plain.chain(self.lto_ir_for.iter().map(kept)) {
            images.extend((!images.contains(&image)).then_some(image));
        }
        images
    }

    /// Those of the link that makes one image of a fatbin. It plans as for a cubin.
    pub(crate) fn for_image(&self, kind: InputKind) -> Self {
        let (also_for, lto_ir_for, compression) = Default::default();
        Self {
            emit: Emit::Cubin,
            image: Some(kind),
            also_for,
            lto_ir_for,
            compression,
            ..self.clone()
        }
    }
}
