//! The results kept in memory.

use std::any::Any;

use lru::LruCache;

use super::Key;

/// A map that forgets its least recently used values once they take too many bytes.
pub(super) struct Memory {
    /// Each value is stored with its size.
    values: LruCache<Key, (Box<dyn Any + Send + Sync>, u64)>,
    bytes: u64,
}

impl Default for Memory {
    fn default() -> Self {
        Self { values: LruCache::unbounded(), bytes: 0 }
    }
}

impl Memory {
    pub(super) fn get<T: Clone + 'static>(&mut self, key: Key) -> Option<T> {
        let (value, _) = self.values.get(&key)?;
        value.downcast_ref().cloned()
    }

    pub(super) fn has(&self, key: Key) -> bool {
        self.values.contains(&key)
    }

    pub(super) fn insert(&mut self, key: Key, value: impl Any + Send + Sync, bytes: u64, cap: u64) {
        self.bytes -= self.values.pop(&key).map_or(0, |(_, bytes)| bytes);
        if bytes > cap {
            return;
        }
        self.values.put(key, (Box::new(value), bytes));
        self.bytes += bytes;
        while self.bytes > cap
            && let Some((_, (_, bytes))) = self.values.pop_lru()
        {
            self.bytes -= bytes;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_value_goes_first() {
        let [a, b, c, huge] = [1, 2, 3, 4].map(|byte| Key([byte; 32]));
        let mut memory = Memory::default();
        memory.insert(a, "a", 4, 10);
        memory.insert(b, "b", 4, 10);
        assert_eq!(memory.get(a), Some("a"));
        memory.insert(c, "c", 4, 10);
        memory.insert(huge, "huge", 11, 10);
        assert_eq!([a, b, c, huge].map(|key| memory.get(key)), [Some("a"), None, Some("c"), None]);
    }
}
