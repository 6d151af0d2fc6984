//! CUDA's files: which ones, what identifies one, and what is remembered of each.

mod identity;
mod loaded;
mod memo;
mod toolchain;

pub(crate) use self::identity::ToolFile;
pub(crate) use self::loaded::{Loaded, is_current};
pub(crate) use self::memo::Memo;
pub use self::toolchain::Toolchain;
pub(crate) use self::toolchain::{Role, Tool};
