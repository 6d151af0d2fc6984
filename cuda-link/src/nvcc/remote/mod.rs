//! Running a compile under the launcher that `CUDA_LINK_REMOTE` names.
//!
//! The launcher starts `cuda-link node`, which gets a request on stdin and replies on stdout. The
//! end of its stdin cancels it.

mod allotment;
mod frames;
mod launcher;
mod node;

pub(crate) use self::launcher::Launcher;
pub(crate) use self::node::serve;
