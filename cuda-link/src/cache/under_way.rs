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
    /// The value tells one maker of a key from the next.
    makers: PerProcess<HashMap<Key, Arc<()>>>,
    ended: Condvar,
}

/// Other threads that want the entry wait until this is dropped.
pub(crate) struct Making(Arc<UnderWay>, Key);

impl UnderWay {
    /// `None` after waiting for another maker. If that one failed, so will all that waited, and
    /// they need not do so one by one. That maker may have no time limit, so after `patience` the
    /// caller does the work itself, under its own.
    pub(super) fn claim(
        self: &Arc<Self>,
        key: Key,
        deadline: &Deadline,
        patience: Duration,
    ) -> Result<Option<Making>> {
        let mut makers = self.makers.lock();
        let Some(maker) = makers.get(&key).map(Arc::downgrade) else {
            makers.insert(key, Arc::default());
            return Ok(Some(Making(self.clone(), key)));
        };
        let start = Instant::now();
        while Weak::strong_count(&maker) > 0 && start.elapsed() < patience {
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

#[test]
fn a_maker_that_never_ends_is_not_waited_for_for_ever() {
    let (under_way, key) = (Arc::<UnderWay>::default(), Key::new(b"request"));
    let claim = || under_way.claim(key, &Deadline::new(None), POLL).unwrap();
    let maker = claim();
    assert!(maker.is_some() && claim().is_none());
}
