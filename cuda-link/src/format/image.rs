//! One module in one form: PTX, a cubin or LTO-IR.

use std::collections::HashSet;
use std::sync::Arc;

use once_cell::race::OnceBox;

use super::cubin::Cubin;
use super::payload::Payload;
use super::{
    Code, InputKind, Linkage, Outline, Stamp, Symbol, cubin, lto_ir, prototypes, ptx, tile_ir,
};
use crate::{Arch, FloatOptions, Result};

pub(crate) fn read(kind: InputKind, bytes: &[u8]) -> Result<Code> {
    match kind {
        InputKind::Ptx => ptx::read(bytes),
        InputKind::Cubin => Cubin::parse(bytes)?.map_or(Ok(Code::default()), |it| {
            Ok(Code { signatures: prototypes::signatures(&it).into(), ..cubin::read(&it)? })
        }),
        InputKind::LtoIr => lto_ir::read(bytes),
        InputKind::TileIr => tile_ir::read(bytes),
        _ => Ok(Code::default()),
    }
}

/// A bare file, or an entry of a fatbin. An entry is unpacked only when asked for, since a link
/// uses one architecture of many.
#[derive(Clone, Debug)]
pub(crate) struct Image {
    pub(crate) kind: InputKind,
    pub(crate) arch: Option<Arch>,
    /// What the fatbin's entry declares.
    declared: (Option<Stamp>, FloatOptions),
    payload: Option<Payload>,
    /// Its bytes, where no linker could take it out of its bundle.
    pub(crate) extracted: Option<Arc<[u8]>>,
    code: OnceBox<Result<Code>>,
    /// Of PTX, once a link has needed it. Clones share it.
    pub(crate) outline: LazyOutline,
}

pub(crate) type LazyOutline = Arc<OnceBox<Option<Arc<Outline>>>>;

impl Image {
    pub(super) fn bare(kind: InputKind, code: Code) -> Self {
        let (declared, payload, extracted, outline) = Default::default();
        Self {
            kind,
            arch: code.arch,
            declared,
            payload,
            extracted,
            code: OnceBox::with_value(Box::new(Ok(code))),
            outline,
        }
    }

    pub(super) fn loose(kind: InputKind, bytes: &[u8]) -> Result<Self> {
        Ok(Self { extracted: Some(bytes.into()), ..Self::bare(kind, read(kind, bytes)?) })
    }

    pub(super) fn packed(
        kind: InputKind,
        arch: Option<Arch>,
        declared: (Option<Stamp>, FloatOptions),
        payload: Payload,
    ) -> Self {
        Self {
            kind,
            arch,
            declared,
            payload: Some(payload),
            extracted: None,
            code: OnceBox::new(),
            outline: Arc::default(),
        }
    }

    pub(crate) fn code(&self) -> Result<&Code> {
        let unpack_and_read = || {
            let mut code = match self.unpack()? {
                Some(bytes) => read(self.kind, &bytes)?,
                None => Code::default(),
            };
            let (stamp, float) = self.declared;
            (code.stamp, code.float) = (code.stamp.or(stamp), float);
            Ok(code)
        };
        self.code.get_or_init(|| Box::new(unpack_and_read())).as_ref().map_err(Clone::clone)
    }

    /// The content of a fatbin's entry, where it can be read.
    pub(crate) fn unpack(&self) -> Result<Option<Vec<u8>>> {
        self.payload.as_ref().map_or(Ok(None), |payload| payload.unpack(self.kind))
    }

    /// Two sources can't share a strong symbol. Without any, the kernels have to tell.
    pub(super) fn has_source_of(&self, other: &Self) -> bool {
        let names = |image: &Self, is_telling: fn(&Symbol) -> bool| {
            let symbols =
                image.code().ok().and_then(|code| code.symbols.clone()).unwrap_or_default();
            HashSet::<_>::from_iter(
                symbols.iter().filter(|it| is_telling(it)).map(|it| it.name.clone()),
            )
        };
        let [ours, theirs] =
            [self, other].map(|it| names(it, |symbol| symbol.linkage == Linkage::Strong));
        !ours.is_disjoint(&theirs)
            || ours == theirs
                && names(self, Symbol::is_defined_kernel) == names(other, Symbol::is_defined_kernel)
    }

    pub(crate) fn is_zstd(&self) -> bool {
        self.payload.as_ref().is_some_and(Payload::is_zstd)
    }
}
