//! A store that works, and one that is slow, down or returns damage.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cuda_link::{Cache, Store};
use tests::{answer_ptx, release};

use crate::support::{Scratch, linker, need};

type Answer = io::Result<Option<Vec<u8>>>;
type Fault = fn(Option<Vec<u8>>) -> Answer;

/// Keeps what it is given, and answers with what `fault` makes of that.
#[derive(Clone)]
struct Staged {
    entries: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    fault: Fault,
}

impl Store for Staged {
    fn get(&self, key: &str) -> Answer {
        let entry = self.entries.lock().unwrap().get(key).cloned();
        (self.fault)(entry)
    }

    fn put(&self, key: &str, entry: &[u8]) -> io::Result<()> {
        self.entries.lock().unwrap().insert(key.into(), entry.into());
        Ok(())
    }
}

#[test]
fn a_store_fills_the_folder_and_each_fault_of_it_is_a_miss_and_one_warning() {
    let (scratch, release) = (Scratch::new(), need!(release("12.9")));
    let link = |cache| linker(&release).inputs(answer_ptx()).split(true).cache(&cache).link();
    let sound = Staged { entries: Arc::default(), fault: Ok };
    let first = link(Cache::in_memory().store(sound.clone())).unwrap();
    assert!(!first.is_cached() && first.warnings().is_empty());
    assert!(link(Cache::at(scratch.path("")).store(sound.clone())).unwrap().is_cached());
    assert!(link(Cache::at(scratch.path(""))).unwrap().is_cached());

    let faults: [(Fault, _); 5] = [
        (|_| Err(io::Error::other("refused")), "refused"),
        (|_| panic!("a bug in the store"), "panicked"),
        (|entry| Ok(entry.map(|bytes| bytes[..bytes.len() - 1].into())), "damaged"),
        (|_| Ok(Some(Vec::new())), "damaged"),
        (
            |_| loop {
                std::thread::park();
            },
            "no answer within",
        ),
    ];
    for (fault, words) in faults {
        let limit = Duration::from_secs(if words == "no answer within" { 1 } else { 60 });
        let cache = Cache::in_memory().store(Staged { fault, ..sound.clone() });
        let linked = link(cache.store_timeout(limit)).unwrap();
        assert!(!linked.is_cached() && linked.bytes() == first.bytes());
        assert!(
            matches!(linked.warnings(), [warning] if warning.contains(words)),
            "{:?}",
            linked.warnings()
        );
    }
    assert!(link(Cache::in_memory().store(sound)).unwrap().warnings().is_empty());
}
