//! The plain values that the stages take.

pub(crate) mod feature;
pub(crate) mod flags;
mod image;
mod passed;
mod progress;
mod recovery;
mod settings;

pub use self::feature::{Backend, Feature};
pub(crate) use self::flags::Mode;
pub(crate) use self::image::Image;
pub use self::progress::Progress;
pub(crate) use self::progress::{Observer, Tally};
pub(crate) use self::recovery::Recovery;
pub use self::settings::{Compression, Emit};
pub(crate) use self::settings::{Settings, matches};
use crate::{Arch, Input, InputKind};

/// What the caller asked for.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) arch: Arch,
    pub(crate) inputs: &'a [Input],
    /// IR of which only what the inputs use joins.
    pub(crate) libraries: &'a [Input],
    pub(crate) settings: &'a Settings,
    pub(crate) observer: &'a Observer,
    /// Those that earlier turns have led to.
    pub(crate) recoveries: &'a [Recovery],
}

impl Request<'_> {
    /// Whether the input at this index is one that the link itself compiles from source.
    pub(crate) fn is_source(self, origin: usize) -> bool {
        let kind = self.inputs.get(origin).map(Input::kind);
        matches!(kind, Some(InputKind::CudaCpp | InputKind::NvvmIr))
    }
}
