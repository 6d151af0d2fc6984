//! The entries that this process is making, for a cache with no folder to claim them in.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Weak};

use super::Key;
use crate::Result;
use crate::engine::exec::{Deadline, POLL};
use crate::engine::sync::{PerProcess, wait};

#[derive(Debug, Default)]
pub(super) struct UnderWay {
    /// The value tells one maker of a key from the next.
    makers: PerProcess<HashMap<Key, Arc<()>>>,
    ended: Condvar,
}

/// Other threads that want the entry wait until this is dropped.
pub(crate) struct Making(Arc<UnderWay>, Key);

impl UnderWay {
    /// `None` after waiting for another maker. If that one failed, so will all that waited, and
    /// they need not do so one by one.
    pub(super) fn claim(self: &Arc<Self>, key: Key, deadline: &Deadline) -> Result<Option<Making>> {
        let mut makers = self.makers.lock();
        let Some(maker) = makers.get(&key).map(Arc::downgrade) else {
            makers.insert(key, Arc::default());
            return Ok(Some(Making(self.clone(), key)));
        };
        while Weak::strong_count(&maker) > 0 {
            deadline.check()?;
            makers = wait(&self.ended, makers, POLL);
        }
        Ok(None)
    }
}

impl Drop for Making {
    fn drop(&mut self) {
        self.0.makers.lock().remove(&self.1);
        self.0.ended.notify_all();
    }
}
