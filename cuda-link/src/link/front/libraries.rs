//! What a library of bitcode offers.

use crate::nvvm::outline::{self, Binding, Global, Kind, Outline, SHARED};
use crate::{Input, Result};

pub(crate) fn is_libdevice(input: &Input) -> bool {
    outline::is_libdevice(input.bytes())
}

pub(super) fn exports(library: &Input) -> Result<impl Iterator<Item = Global>> {
    let outline = Outline::read(library.cleaned()?.bytes());
    Ok(outline.map_err(|error| error.with_input(library.name()))?.into_exports())
}

/// Whether the host may set it. Unless it is listed, libNVVM takes its first value for a constant.
pub(super) fn is_state(global: &Global) -> bool {
    global.binding == Binding::Strong
        && matches!(global.kind, Kind::Variable(space) if space != SHARED)
}
