//! CUDA's files: what identifies one, and what is remembered of each.

mod content;
mod identity;
mod loaded;
mod memo;
mod variables;

pub(crate) use self::content::Digest;
pub(crate) use self::identity::ToolFile;
pub(crate) use self::loaded::{Loaded, is_current};
pub(crate) use self::memo::Memo;
pub(crate) use self::variables::{VARIABLES, Variables, variables};
