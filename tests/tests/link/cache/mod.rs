//! What is a hit and what is a miss.

mod hashing;
mod portable;
mod sharing;
mod stale;
mod store;
mod waiting;
mod wrappers;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cuda_link::link::{Backend, Linker};
use cuda_link::{Arch, Cache, ErrorKind, FloatOptions, Input, Limits, Toolchain};
use tests::{answer_ptx, in_own_process, release};

use crate::support::{Scratch, edited, linker, need, padded, refused, toolchain_of, whole_answer};

fn entries(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder.join("v1")).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "entry")).collect()
}

/// Links with nothing in memory.
fn is_hit_on_disk(linker: &Linker, folder: &Path) -> bool {
    linker.clone().cache(&Cache::at(folder)).link().unwrap().is_cached()
}

#[test]
fn a_hit_returns_what_the_miss_did() {
    let (scratch, release) = (Scratch::new(), need!(release("12.9")));
    let without_ptxas = Toolchain::new(&scratch.toolkit_with(&release.nvjitlink()));
    let base = linker(&release)
        .toolchain(&without_ptxas)
        .inputs(answer_ptx().map(|input| padded(&input)))
        .verbose(true);
    let cache = Cache::at(scratch.path("cache"));
    let miss = base.clone().cache(&cache).link().unwrap();
    assert!(!miss.is_cached() && !miss.info_log().is_empty() && !miss.warnings().is_empty());
    let from_disk = base.clone().cache(&Cache::at(scratch.path("cache"))).link().unwrap();
    fs::remove_dir_all(scratch.path("cache")).unwrap();
    for hit in [from_disk, base.cache(&cache).link().unwrap()] {
        assert!(hit.is_cached() && hit.bytes() == miss.bytes());
        assert_eq!((hit.plan(), hit.kernels()), (miss.plan(), miss.kernels()));
        assert_eq!((hit.info_log(), hit.error_log()), (miss.info_log(), miss.error_log()));
    }
}

#[test]
fn each_part_of_the_request_makes_a_miss() {
    let (release, other) = need!(release("12.9").zip(release("12.8")));
    let cache = Cache::in_memory();
    let [kernel, twice] = answer_ptx();
    let base = linker(&release).inputs([kernel.clone(), twice.clone()]);
    let variants = [
        base.clone(),
        Linker::new(Arch::SM_80).toolchain(&release.toolchain()).inputs(answer_ptx()),
        linker(&release).inputs([twice.clone(), kernel.clone()]),
        linker(&release).inputs([edited(&kernel, "21;", "22;"), twice.clone()]),
        base.clone().toolchain(&other.toolchain()),
        base.clone().backend(Backend::NvJitLink),
        base.clone().split(true),
        base.clone().max_registers(32),
        base.clone().float(FloatOptions::new().fma(false)),
        base.clone().ptxas_option("-O1"),
        base.clone().limits(Limits::default().max_nesting(1)),
    ];
    for is_cached in [false, true] {
        for variant in &variants {
            assert_eq!(
                variant.clone().cache(&cache).link().unwrap().is_cached(),
                is_cached,
                "{variant:?}"
            );
        }
    }
    let renamed = linker(&release).inputs([Input::new("renamed", kernel.bytes()), twice]);
    assert!(renamed.cache(&cache).link().unwrap().is_cached());
    assert!(base.jobs(1).cache(&cache).link().unwrap().is_cached());
}

#[test]
fn a_library_that_was_replaced_while_loaded_never_passes_for_the_new_one() {
    let (scratch, (old, new)) = (Scratch::new(), need!(release("12.8").zip(release("12.9"))));
    let path = scratch.write("libnvJitLink.so.12", fs::read(old.nvjitlink()).unwrap());
    let in_process =
        Linker::new(Arch::SM_90).toolchain(&toolchain_of(&path, None)).inputs(answer_ptx());
    let in_worker = in_process.clone().worker(&tests::worker());
    let stale = in_process.link().unwrap();
    assert!(in_worker.link().unwrap().bytes() == stale.bytes());

    fs::rename(scratch.write("new", fs::read(new.nvjitlink()).unwrap()), &path).unwrap();
    let cache = Cache::in_memory();
    refused(
        in_process.cache(&cache).link(),
        ErrorKind::NotSupported,
        &["replaced", "12.8", "restart"],
    );
    let fresh = in_worker.cache(&cache).link().unwrap();
    assert!(!fresh.is_cached() && fresh.bytes() != stale.bytes());
    assert_eq!(fresh.plan().release(), new.version);
}

#[test]
fn a_hit_loads_no_library_and_starts_no_process() {
    let (scratch, release) = (Scratch::new(), need!(release("13.0")));
    let driver = need!(scratch.driver(&[]));
    if !in_own_process(|_| ()) {
        return;
    }
    let copy = scratch.write("libnvJitLink.so.13", fs::read(release.nvjitlink()).unwrap());
    let base = Linker::new(Arch::SM_90)
        .toolchain(&toolchain_of(&copy, Some(&driver)))
        .inputs(answer_ptx());
    assert!(!is_hit_on_disk(&base.clone().worker(&tests::worker()), &scratch.path("cache")));
    assert_eq!(scratch.driver_calls(), "load");
    assert!(is_hit_on_disk(&base, &scratch.path("cache")));
    assert!(is_hit_on_disk(
        &base.worker(&cuda_link::Worker::executable("/absent")),
        &scratch.path("cache")
    ));
    assert_eq!(scratch.driver_calls(), "");
    assert!(!fs::read_to_string("/proc/self/maps").unwrap().contains("libnvJitLink.so.13"));
}

#[test]
fn each_kind_of_damage_is_a_miss_and_is_mended() {
    let (scratch, release) = (Scratch::new(), need!(release("12.9")));
    let (folder, base) = (scratch.path("cache"), linker(&release).inputs(answer_ptx()));
    assert!(!is_hit_on_disk(&base.clone().max_registers(32), &scratch.path("other")));
    assert!(!is_hit_on_disk(&base, &folder));
    let [entry] = &entries(&folder)[..] else { panic!() };
    let good = fs::read(entry).unwrap();
    let flipped = |at: usize| [&good[..at], &[good[at] ^ 1], &good[at + 1..]].concat();
    for damaged in [
        Vec::new(),
        good[..good.len() - 1].to_vec(),
        [&good[..], &[0]].concat(),
        vec![0; good.len()],
        flipped(4),
        flipped(good.len() / 2),
        fs::read(&entries(&scratch.path("other"))[0]).unwrap(),
    ] {
        fs::write(entry, damaged).unwrap();
        assert!(!is_hit_on_disk(&base, &folder));
        assert!(is_hit_on_disk(&base, &folder));
    }

    fs::remove_file(entry).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(entry).status().unwrap().success());
    assert!(!is_hit_on_disk(&base, &folder) && is_hit_on_disk(&base, &folder));
    match std::os::unix::fs::chown(entry, Some(12345), None) {
        Ok(()) => assert!(!is_hit_on_disk(&base, &folder) && is_hit_on_disk(&base, &folder)),
        Err(_) => tests::skip("only root can stage another user's entry"),
    }
}

#[test]
fn a_folder_that_cant_be_written_is_a_warning() {
    let (scratch, release) = (Scratch::new(), need!(release("12.9")));
    // Not even root can make a folder under `/proc` or under a file.
    for folder in [PathBuf::from("/proc/cuda-link"), scratch.write("file", "")] {
        let linker = linker(&release).inputs(answer_ptx()).split(true).cache(&Cache::at(&folder));
        let linked = linker.link().unwrap();
        let [warning] = linked.warnings() else { panic!("{linked:?}") };
        assert!(warning.contains(folder.to_str().unwrap()), "{warning}");
        assert!(linker.link().unwrap().is_cached());
    }
}

#[test]
fn failures_are_not_cached() {
    let (scratch, release) = (Scratch::new(), need!(release("12.9")));
    let cache = Cache::at(scratch.path(""));
    let linker = linker(&release).input(answer_ptx()[0].clone()).cache(&cache);
    (0..2).for_each(|_| drop(refused(linker.link(), ErrorKind::UndefinedSymbol, &["twice"])));
    assert_eq!(fs::read_dir(scratch.path("v1")).unwrap().count(), 0);
}

#[test]
fn the_least_recently_used_entries_go_first() {
    let (scratch, release) = (Scratch::new(), need!(release("12.9")));
    let link = |number: u32, cap| {
        let input = edited(&whole_answer(), "entry answer", &format!("entry answer{number:02}"));
        let cache = Cache::at(scratch.path("")).max_disk_bytes(cap);
        let is_cached = linker(&release).input(input).cache(&cache).link().unwrap().is_cached();
        (is_cached, cache.usage().unwrap())
    };
    let cap = link(0, u64::MAX).1.bytes * 9 / 2;
    for number in 1..12 {
        assert!(link(number, cap).1.bytes <= cap);
        assert!(link(0, cap).0, "the entry in use was evicted");
    }
    assert!(link(11, cap).0 && link(10, cap).0 && !link(1, cap).0);
}

#[test]
fn the_folder_is_private_and_clear_removes_only_our_files() {
    let (scratch, release) = (Scratch::new(), need!(release("12.9")));
    let cache = Cache::at(scratch.path("cache"));
    assert_eq!(cache.clear().unwrap().entries, 0);
    let linker = linker(&release).inputs(answer_ptx()).split(true).cache(&cache);
    linker.link().unwrap();
    let ours = entries(&scratch.path("cache"));
    for path in ours.iter().chain(&[scratch.path("cache"), scratch.path("cache/v1")]) {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    let usage = cache.usage().unwrap();
    assert_eq!(
        (usage.entries, usage.bytes),
        (3, ours.iter().map(|path| fs::metadata(path).unwrap().len()).sum())
    );

    let theirs = ["cache/notes.txt", "cache/v1/notes.entry", "cache/v1/folder/file"]
        .map(|name| scratch.write(name, "mine"));
    assert_eq!(cache.clear().unwrap(), usage);
    assert!(theirs.iter().all(|path| path.exists()) && !ours.iter().any(|path| path.exists()));
    assert!(!linker.link().unwrap().is_cached());
}

#[test]
fn the_entries_of_the_first_release_are_counted_evicted_and_cleared() {
    let (scratch, release) = (Scratch::new(), need!(release("12.9")));
    let old = |digit: &str| {
        let entry = [&b"CULC\x01\0\0\0"[..], &[0; 99_992]].concat();
        scratch.write(&format!("v1/{}.entry", digit.repeat(64)), entry)
    };
    let files = ["a", "b", "c"].map(old);
    scratch.write("v1/sizes.ledger", 300_000_u64.to_le_bytes());
    let cache = Cache::at(scratch.path("")).max_disk_bytes(250_000);
    assert_eq!(cache.usage().map(|usage| (usage.entries, usage.bytes)).unwrap(), (3, 300_000));
    linker(&release).inputs(answer_ptx()).cache(&cache).link().unwrap();
    assert!(matches!(files.iter().filter(|file| file.exists()).count(), 1 | 2));
    cache.clear().unwrap();
    assert!(entries(&scratch.path("")).is_empty());
}
