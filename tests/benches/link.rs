//! Our own share of a link, at 33 and at 330 modules: the checks, and hits in the cache.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use criterion::{BatchSize, Criterion};
use cuda_link::link::Linker;
use cuda_link::{Arch, Cache, Input};

/// Counts the bytes that Rust code holds.
struct Counting;

static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(HELD.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The pipeline `copies` times over, each copy with symbols of its own.
fn modules(copies: usize) -> Vec<(String, String)> {
    let files = tests::workload::pipeline(32, false);
    let texts: Vec<_> =
        files.iter().map(|file| std::fs::read_to_string(file).expect("PTX")).collect();
    let copy = |copy: usize| {
        let rename = move |text: &String| {
            ["stage", "term", "pipeline"].iter().fold(text.clone(), |text, name| {
                text.replace(name, &format!("{}{copy}", &name[1..]))
            })
        };
        texts
            .iter()
            .map(rename)
            .enumerate()
            .map(move |(index, text)| (format!("{copy}-{index}"), text))
    };
    (0..copies).flat_map(copy).collect()
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let folder = tempfile::tempdir().expect("a temporary folder");
    for copies in [1, 10] {
        let modules = modules(copies);
        let fresh = || {
            Linker::new(Arch::SM_90)
                .inputs(modules.iter().map(|(name, text)| Input::new(name, &**text)))
        };
        let cache = Cache::at(folder.path());
        let (linker, count) = (fresh().cache(&cache), modules.len());
        PEAK.store(HELD.load(Relaxed), Relaxed);
        let before = HELD.load(Relaxed);
        linker.link().expect("a link");
        println!(
            "{count} modules: our peak heap is {:.1} MB beyond the inputs",
            (PEAK.load(Relaxed) - before) as f64 / 1e6
        );

        let mut group = criterion.benchmark_group(format!("{count} modules"));
        let mut bench = |name: &str, set_up: &dyn Fn() -> Linker, run: fn(&mut Linker)| {
            group.bench_function(name, |bencher| {
                bencher.iter_batched_ref(set_up, run, BatchSize::PerIteration)
            });
        };
        let hit = |linker: &mut Linker| assert!(linker.link().expect("a link").is_cached());
        bench("checks and plan", &fresh, |linker| drop(linker.plan().expect("a plan")));
        bench("hit on disk", &|| fresh().cache(&Cache::at(folder.path())), hit);
        bench("hit in memory", &|| fresh().cache(&cache), hit);
        bench("hit in memory, same inputs", &|| linker.clone(), hit);
    }
    criterion.final_summary();
}
