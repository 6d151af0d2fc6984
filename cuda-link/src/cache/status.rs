//! What `cuda-link cache info` tells of the team's store.

use super::{Cache, Key};
use crate::exec::Deadline;

/// The state of the store that `CUDA_LINK_STORE` names.
#[derive(Debug, serde::Serialize)]
pub struct StoreStatus {
    /// Its address, without credentials.
    pub address: String,
    /// Whether nothing is sent to it.
    pub read_only: bool,
    /// How many results have yet to be sent.
    pub unsent: usize,
    /// Why it does not answer now, or did not take those at the last try.
    pub trouble: Option<String>,
}

/// Asks the store for an entry, to see that it answers.
pub fn store_status(cache: &Cache) -> Option<StoreStatus> {
    let (team, store) = cache.team.as_ref().zip(cache.store.as_ref())?;
    let answer = store.get(vec![Key::new(b"").to_hex()], cache.store_timeout, &Deadline::new(None));
    Some(StoreStatus {
        address: team.name.clone(),
        read_only: team.is_read_only,
        unsent: cache.unsent(),
        trouble: answer.err().or_else(|| cache.refusal()),
    })
}
