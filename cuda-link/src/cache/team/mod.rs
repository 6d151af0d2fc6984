//! The store that `CUDA_LINK_STORE` names. No message from here may quote that variable.

#[cfg(feature = "store")]
mod address;
#[cfg(feature = "store")]
mod packed;
pub(super) mod patience;
#[cfg(feature = "store")]
mod redis;
#[cfg(feature = "store")]
mod s3;

#[cfg(feature = "store")]
use self::address::open;
use super::Store;
use crate::{ErrorKind, Result};

const VARIABLE: &str = "CUDA_LINK_STORE";

/// What a cache knows of its team's store.
#[derive(Clone, Debug)]
pub(super) struct Team {
    /// The address, without credentials.
    pub(super) name: String,
    pub(super) is_read_only: bool,
}

/// It connects when it is first asked.
pub(super) fn from_variable() -> Result<Option<(Team, Box<dyn Store>)>> {
    let opened = crate::exec::settings::text(VARIABLE).map(|address| open(&address)).transpose()?;
    Ok(opened.map(|(name, is_read_only, store)| (Team { name, is_read_only }, store)))
}

#[cfg(not(feature = "store"))]
fn open(_: &str) -> Result<(String, bool, Box<dyn Store>)> {
    let message = format!("{VARIABLE} is set, but this program was built without a client for it");
    Err(crate::Error::invalid(message).with_fix("turn on cuda-link's feature `store`"))
}

/// Fails if the variable is set to something that means nothing. A fault in one of AWS's variables,
/// which may be set for another program, is only a warning.
pub(crate) fn check_store() -> Result<()> {
    from_variable()
        .err()
        .filter(|error| error.kind() == ErrorKind::InvalidArgument)
        .map_or(Ok(()), Err)
}
