//! However a tree of headers changes, a cached result and a build script's equal a clean build's.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cuda_link::link::{Emit, Linker};
use cuda_link::{Cache, Input};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use tests::{Release, release};

use super::{compiler, linker, storing, value};
use crate::cargo::Crate;
use crate::support::{Scratch, need};

const SEED: &str = "CUDA_LINK_TEST_SEED";
const STEPS: usize = 40;

const KERNEL: &str = r#"
#define ADD(n) v = v * 31 + n;
#define MADE <c.h>
extern "C" __global__ void store(int* out) {
int v = 0;
#include "a.h"
#include <lib/b.h>
#include MADE
#include "../../outside/near.h"
#if __has_include(<e.h>)
ADD(1)
#endif
*out = v;
}"#;

/// The crate's own folder holds `OUT_DIR`, `absent` does not exist yet, and `linked` is a link.
const INCLUDED: [&str; 5] = ["crate/absent", "crate", "crate/include", "linked", "last"];

/// Where headers come and go. `last` keeps all that the source needs.
const FOLDERS: [&str; 7] =
    ["crate/kernels", "crate/absent", "crate", "crate/include", "outside", "v1", "v2"];
const NAMES: [&str; 5] = ["a.h", "lib/b.h", "c.h", "d.h", "e.h"];

#[derive(Debug)]
enum Change {
    /// Edits a header, or adds one that may hide another.
    Write(String, u32),
    Remove(String),
    /// Points a link at a header or a folder.
    Link(String, String),
}

impl Change {
    fn choose(random: &mut TestRng, scratch: &Scratch) -> Self {
        let all = FOLDERS.iter().flat_map(|folder| NAMES.map(|name| format!("{folder}/{name}")));
        let all = Vec::from_iter(all);
        let present =
            Vec::from_iter(all.iter().filter(|file| scratch.path(file).exists()).cloned());
        let (kind, number) = (random.random_range(0..10), random.random_range(0..4));
        let mut pick = |files: &[String]| files[random.random_range(0..files.len())].clone();
        match kind {
            0 => Self::Link("linked".into(), format!("v{}", 1 + number % 2)),
            // A link in the crate's own folder would have Cargo run the script every time.
            1 | 2 => Self::Link(
                pick(&all[3 * NAMES.len()..]),
                format!("last/{}", NAMES[number as usize]),
            ),
            3 | 4 if !present.is_empty() => Self::Remove(pick(&present)),
            5 if !present.is_empty() => Self::Write(pick(&present), number),
            _ => Self::Write(pick(&all), number),
        }
    }

    fn apply(&self, scratch: &Scratch) {
        let (Self::Write(name, _) | Self::Remove(name) | Self::Link(name, _)) = self;
        let (path, draft) = (scratch.path(name), scratch.path("draft"));
        match self {
            Self::Remove(_) => return fs::remove_file(path).unwrap(),
            // There are few texts, so that files are often alike and old states come back.
            Self::Write(_, number) => drop(scratch.write("draft", header(*number))),
            Self::Link(_, target) => symlink(scratch.path(target), &draft).unwrap(),
        }
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::rename(draft, path).unwrap();
    }
}

fn header(number: u32) -> String {
    format!("#pragma once\nADD({number})\n#if __has_include(\"e.h\")\nADD(7)\n#endif\n")
}

fn tree(release: &Release) -> (Scratch, Crate, Linker) {
    let scratch = Scratch::new();
    let kernel = scratch.write("crate/kernels/k.cu", KERNEL);
    scratch.write("outside/near.h", "#include \"d.h\"");
    NAMES[..4].iter().for_each(|name| _ = scratch.write(&format!("last/{name}"), header(0)));
    scratch.write("v1/c.h", header(1));
    scratch.write("v2/c.h", header(2));
    symlink("v1", scratch.path("linked")).unwrap();
    let folders = INCLUDED.map(|folder| scratch.path(folder));
    let linker = linker(release).emit(Emit::Fatbin).input(Input::read(kernel).unwrap());
    let linker = folders.iter().fold(linker.define("FOR_EVERY_FILE", "1"), Linker::include_folder);
    let dependant = Crate::new(scratch.path("crate"), release, &folders);
    (scratch, dependant, linker)
}

#[test]
fn after_random_changes_the_cache_and_a_build_script_give_what_a_clean_build_gives() {
    let release = need!(release("13.0"));
    let seed: u8 = std::env::var(SEED).map_or(1, |text| text.parse().unwrap());
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let (scratch, dependant, clean) = tree(&release);
    let cached = clean.clone().cache(&Cache::at(scratch.path("cache")));
    let (mut history, mut results, mut hits) = (Vec::new(), Vec::new(), 0);
    for _ in 0..STEPS {
        let change = Change::choose(&mut random, &scratch);
        if random.random_ratio(1, 3) {
            // Both builds have work to do, and the change comes in the middle of it.
            scratch.write("outside/near.h", format!("#include \"d.h\"\n// {}", history.len()));
            let delay = Duration::from_millis(random.random_range(0..200));
            std::thread::scope(|scope| {
                // A header that goes at the wrong moment fails the build, as it would with nvcc.
                scope.spawn(|| drop(cached.link()));
                scope.spawn(|| drop(dependant.try_build()));
                std::thread::sleep(delay);
                change.apply(&scratch);
            });
        } else {
            change.apply(&scratch);
        }
        history.push(change);
        let (expected, from_cache) = (clean.link().unwrap(), cached.link().unwrap());
        assert!(from_cache.bytes() == expected.bytes(), "the cache, {SEED}={seed}: {history:#?}");
        dependant.build();
        assert!(dependant.fatbin("k") == expected.bytes(), "Cargo, {SEED}={seed}: {history:#?}");
        hits += usize::from(from_cache.is_cached());
        results.push(expected.into_bytes());
    }
    results.dedup();
    assert!(
        hits > 3 && results.len() > 3,
        "{hits} hits and {} results prove little",
        results.len()
    );
}

#[test]
fn a_tree_that_keeps_changing_while_nvrtc_runs_leaves_no_wrong_entry() {
    let release = need!(release("13.0"));
    let rename =
        |scratch: &Scratch, from, to| fs::rename(scratch.path(from), scratch.path(to)).unwrap();
    let swap = |scratch: &Scratch, one, other| {
        for (from, to) in [(one, "aside"), (other, one), ("aside", other)] {
            rename(scratch, from, to);
        }
    };
    let asks = "#if __has_include(<flag/a.h>)\n#define VALUE 1\n#else\n#define VALUE 2\n#endif";
    for (head, one, other) in [
        ("#include <v1/a.h>", "v1", "v2"),
        ("#include <to_v1/a.h>", "to_v1", "to_v2"),
        (asks, "flag", "empty"),
    ] {
        let scratch = Scratch::new();
        scratch.write("v1/a.h", "#define VALUE 1");
        scratch.write("v2/a.h", "#define VALUE 2");
        scratch.write("flag/a.h", "");
        scratch.write("empty/other.h", "");
        symlink("v1", scratch.path("to_v1")).unwrap();
        symlink("v2", scratch.path("to_v2")).unwrap();
        let file = scratch.write("k.cu", storing(head));
        let base =
            compiler(&release).include_folder(scratch.path("")).input(Input::read(file).unwrap());
        for _ in 0..6 {
            let (cached, is_done) =
                (base.clone().cache(&Cache::in_memory()), AtomicBool::new(false));
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    while !is_done.load(Ordering::Relaxed) {
                        for _ in 0..2 {
                            swap(&scratch, one, other);
                            std::thread::sleep(Duration::from_millis(1));
                        }
                    }
                });
                // The header is missing for a moment in each swap.
                drop(cached.compile());
                is_done.store(true, Ordering::Relaxed);
            });
            for expected in [1, 2] {
                assert_eq!(value(&cached.compile().unwrap()), expected, "{head}");
                swap(&scratch, one, other);
            }
        }
    }
}

#[test]
fn two_headers_with_pragma_once_are_one_from_when_one_is_a_link_to_the_other() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let [first, second] = ["a.h", "b.h"].map(|name| scratch.write(name, "#pragma once\n+ 1\n"));
    let head = "constexpr int VALUE = 0\n#include \"a.h\"\n#include \"b.h\"\n;";
    let source = Input::read(scratch.write("k.cu", storing(head))).unwrap();
    let compiler = compiler(&release).cache(&Cache::in_memory()).input(source);
    assert_eq!(value(&compiler.compile().unwrap()), 2);
    fs::remove_file(&second).unwrap();
    symlink(first, second).unwrap();
    assert_eq!(value(&compiler.compile().unwrap()), 1);
}
