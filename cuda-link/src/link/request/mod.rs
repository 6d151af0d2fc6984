//! The plain values that the stages take.

pub(crate) mod feature;
pub(crate) mod flags;
mod image;
mod progress;
mod recovery;
mod settings;

pub use self::feature::{Backend, Feature};
pub(crate) use self::flags::Mode;
pub(crate) use self::image::Image;
pub use self::progress::Progress;
pub(crate) use self::progress::{Observer, Tally};
pub(crate) use self::recovery::Recovery;
pub(crate) use self::settings::Settings;
pub use self::settings::{Compression, Emit};
use crate::{Arch, Input};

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
