//! The results kept in memory.

use std::any::Any;
use std::collections::HashMap;

use super::Key;

/// A map that forgets its least recently used values.
#[derive(Debug, Default)]
pub(super) struct Memory {
    values: HashMap<Key, Kept>,
    clock: u64,
    bytes: u64,
}

#[derive(Debug)]
struct Kept {
    value: Box<dyn Any + Send + Sync>,
    bytes: u64,
    last_use: u64,
}

impl Memory {
    pub(super) fn get<T: Clone + 'static>(&mut self, key: Key) -> Option<T> {
        let kept = self.values.get_mut(&key)?;
        self.clock += 1;
        kept.last_use = self.clock;
        kept.value.downcast_ref().cloned()
    }

    pub(super) fn insert(&mut self, key: Key, value: impl Any + Send + Sync, bytes: u64, cap: u64) {
        self.bytes -= self.values.remove(&key).map_or(0, |kept| kept.bytes);
        if bytes > cap {
            return;
        }
        self.clock += 1;
        self.bytes += bytes;
        self.values.insert(key, Kept { value: Box::new(value), bytes, last_use: self.clock });
        while self.bytes > cap
            && let Some((&oldest, _)) = self.values.iter().min_by_key(|(_, kept)| kept.last_use)
        {
            self.bytes -= self.values.remove(&oldest).map_or(0, |kept| kept.bytes);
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
