//! One request's dealings with the store. Any trouble with it becomes a warning.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use super::notices::Notice;
use super::team::patience;
use super::{Cache, Key, entry};
use crate::exec::{Deadline, lock, note};

pub(super) struct Sharing<'a> {
    cache: &'a Cache,
    /// The answers that came ahead of their look-ups.
    fetched: Mutex<HashMap<Key, Option<Vec<u8>>>>,
    has_posted: AtomicBool,
}

impl<'a> Sharing<'a> {
    pub(super) fn new(cache: &'a Cache) -> Self {
        let (fetched, has_posted) = Default::default();
        Self { cache, fetched, has_posted }
    }

    fn ask(&self, keys: &[Key], deadline: &Deadline) -> Result<Vec<Option<Vec<u8>>>, String> {
        let cache = self.cache;
        cache.store_fault.clone().map_or(Ok(()), Err)?;
        let Some(store) = cache.store.as_ref().filter(|_| !keys.is_empty()) else {
            return Ok(Vec::new());
        };
        cache.stall().map_or(Ok(()), Err)?;
        note!("asking the store", keys = keys.len());
        let (names, start) = (keys.iter().map(|key| key.to_hex()).collect(), Instant::now());
        store.get(names, cache.store_timeout, deadline).inspect_err(|warning| {
            let has_stalled = start.elapsed() >= patience::READING && deadline.check().is_ok();
            if has_stalled && cache.team.is_some() {
                cache.set_notice(Notice::Stall, Some(warning));
            }
        })
    }

    pub(super) fn fetch(&self, mut keys: Vec<Key>, deadline: &Deadline) -> Result<(), String> {
        keys.retain(|key| !lock(&self.fetched).contains_key(key));
        let answers = self.ask(&keys, deadline)?;
        lock(&self.fetched).extend(keys.into_iter().zip(answers));
        Ok(())
    }

    /// The whole entry, as the store has it.
    pub(super) fn get(&self, key: Key, deadline: &Deadline) -> Result<Option<Vec<u8>>, String> {
        let fetched = lock(&self.fetched).get_mut(&key).map(Option::take);
        fetched.map_or_else(|| Ok(self.ask(&[key], deadline)?.pop().flatten()), Ok)
    }

    /// An entry that is in the folder goes to a team's store later, from there.
    pub(super) fn put(
        &self,
        (key, payload): (Key, &[u8]),
        is_in_folder: bool,
        deadline: &Deadline,
    ) -> Result<(), String> {
        let cache = self.cache;
        let is_read_only = cache.team.as_ref().is_some_and(|team| team.is_read_only);
        let Some(store) = cache.store.as_ref().filter(|_| !is_read_only) else { return Ok(()) };
        if cache.outbox().is_some_and(|outbox| is_in_folder && outbox.post(key).is_ok()) {
            self.has_posted.store(true, Relaxed);
            return Ok(());
        }
        store.put(vec![(key.to_hex(), entry::whole(key, payload))], cache.store_timeout, deadline)
    }

    /// Has the new results sent, and tells if the store refused the ones before.
    pub(super) fn end(&self) -> Option<String> {
        self.has_posted.load(Relaxed).then_some(())?;
        let refusal = self.cache.refusal();
        self.cache.start_sending();
        refusal
    }
}
