//! Which code may call which, from the `.nv.callgraph` of a cubin.

use std::collections::{HashMap, HashSet};

use super::{Cubin, number};

// The graph is lists of pairs. Each list starts with a pair of 0 and its own number.
const CALLS: i32 = -1;
const TAKEN_ADDRESSES: i32 = -2;
const INDIRECT_CALLS: i32 = -3;
const LAST_LIST: i32 = -4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Callee {
    Section(u16),
    /// Any function with this prototype whose address is taken.
    Pointer(u64),
}

/// Whether the graph ends with empty lists of taken addresses and of indirect calls.
pub(super) fn lacks_pointers(cubin: &Cubin) -> bool {
    let end = [0, TAKEN_ADDRESSES, 0, INDIRECT_CALLS, 0, LAST_LIST].map(i32::to_le_bytes);
    cubin.data(b".nv.callgraph").ends_with(end.as_flattened())
}

/// The given code sections, and all from which a chain of calls may lead to one of them.
pub(super) fn with_callers(cubin: &Cubin, sections: impl Iterator<Item = u16>) -> HashSet<u16> {
    let mut pending = Vec::from_iter(sections.map(Callee::Section));
    let mut callers = if pending.is_empty() { HashMap::new() } else { callers(cubin) };
    let mut reached = HashSet::new();
    while let Some(callee) = pending.pop() {
        pending.extend(callers.remove(&callee).unwrap_or_default());
        if let Callee::Section(section) = callee {
            reached.insert(section);
        }
    }
    reached
}

fn callers(cubin: &Cubin) -> HashMap<Callee, Vec<Callee>> {
    let section_of = |index: u64| Some(Callee::Section(cubin.symbols.get(index as usize)?.section));
    let (mut callers, mut list) = (HashMap::<_, Vec<_>>::new(), 0);
    let pairs = cubin.data(b".nv.callgraph").chunks(8);
    for (first, second) in pairs.filter_map(|pair| number::<4>(pair, 0).zip(number::<4>(pair, 4))) {
        let (function, pointer) = (section_of(first), Some(Callee::Pointer(second)));
        let call = match list {
            _ if first == 0 => {
                list = (second as u32).cast_signed();
                None
            }
            CALLS => function.zip(section_of(second)),
            TAKEN_ADDRESSES => pointer.zip(function),
            INDIRECT_CALLS => function.zip(pointer),
            _ => None,
        };
        if let Some((caller, callee)) = call {
            callers.entry(callee).or_default().push(caller);
        }
    }
    callers
}
