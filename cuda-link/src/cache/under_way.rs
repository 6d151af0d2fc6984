//! The entries that this process is making, for a cache with no folder to claim them in.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Weak};
use std::time::{Duration, Instant};

use super::Key;
use crate::Result;
use crate::exec::sync::{PerProcess, wait};
use crate::exec::{Deadline, POLL};

#[derive(Debug, Default)]
pub(super) struct UnderWay {
    /// A waiter watches the value, which tells one claim on a key from the next.
    claims: PerProcess<HashMap<Key, Arc<()>>>,
    ended: Condvar,
}

/// Other threads that want the entry wait until this is dropped.
pub(crate) struct MemoryClaim(Arc<UnderWay>, Key);

impl UnderWay {
    /// Claims `key`, or waits for the thread that has and gives `None`. If that thread failed,
    /// so will all that waited, and they need not do so one by one. It may have no time limit, so
    /// the wait ends after `patience`.
    pub(super) fn claim(
        self: &Arc<Self>,
        key: Key,
        deadline: &Deadline,
        patience: Duration,
    ) -> Result<Option<MemoryClaim>> {
        let mut claims = self.claims.lock();
        let Some(claim) = claims.get(&key).map(Arc::downgrade) else {
            claims.insert(key, Arc::default());
            return Ok(Some(MemoryClaim(self.clone(), key)));
        };
        let start = Instant::now();
        while Weak::strong_count(&claim) > 0 && start.elapsed() < patience {
            deadline.check()?;
            claims = wait(&self.ended, claims, POLL);
        }
        Ok(None)
    }
}

impl Drop for MemoryClaim {
    fn drop(&mut self) {
        self.0.claims.lock().remove(&self.1);
        self.0.ended.notify_all();
    }
}

#[test]
fn a_maker_that_never_ends_is_not_waited_for_for_ever() {
    let (under_way, key) = (Arc::<UnderWay>::default(), Key::new(b"request"));
    let claim = || under_way.claim(key, &Deadline::new(None), POLL).unwrap();
    let maker = claim();
    assert!(maker.is_some() && claim().is_none());
}
