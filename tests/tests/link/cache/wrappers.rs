//! Programs that run another program, which can change behind them.

use std::fs;
use std::os::unix::fs::symlink;

use cuda_link::cuda_dyn::{Search, catalog};
use cuda_link::link::Linker;
use cuda_link::{Arch, Cache, Toolchain};
use tests::{release, sample};

use crate::support::{Scratch, need, whole_answer};

#[test]
fn a_change_behind_a_wrapper_of_ptxas_is_a_miss() {
    let (scratch, old, new) = (Scratch::new(), need!(release("12.4")), need!(release("12.9")));
    let (real, launcher) = (scratch.path("real"), scratch.path("launcher"));
    tests::build_program("launcher.c", &launcher, &[&format!("-DPROGRAM={real:?}")]);
    for wrapper in [scratch.script("script", &format!("exec {real:?} \"$@\"")), launcher] {
        // SAFETY: the wrapper runs NVIDIA's `ptxas`.
        let search = unsafe { Search::new().root(&new.root).file(&catalog::PTXAS, wrapper) };
        let linker = Linker::new(Arch::SM_90).toolchain(&Toolchain::new(&search));
        let linker = linker.input(whole_answer()).cache(&Cache::at(scratch.path("cache")));
        let [first, second] = [&new, &old].map(|release| {
            let _ = fs::remove_file(&real);
            symlink(release.ptxas(), &real).unwrap();
            linker.link().unwrap()
        });
        assert!(!second.is_cached() && first.bytes() != second.bytes());
    }
}

#[test]
fn so_is_one_behind_a_wrapper_of_tileiras() {
    let (scratch, release) = (Scratch::new(), need!(release("13.5")));
    let (flags, real) = (scratch.path("flags"), release.file("", "bin/tileiras"));
    let wrapper =
        scratch.script("toolkit/bin/tileiras", &format!("exec {real:?} \"$@\" $(cat {flags:?})"));
    scratch.write("toolkit/version.json", r#"{"cuda": {"version": "13.5.0"}}"#);
    symlink(release.ptxas(), scratch.path("toolkit/bin/ptxas")).unwrap();
    symlink(release.file("", "lib"), scratch.path("toolkit/lib")).unwrap();
    // SAFETY: the wrapper runs NVIDIA's `tileiras`.
    let search = unsafe { Search::new().file(&catalog::TILEIRAS, wrapper) };
    let input = sample("compilers/vadd.tilebc");
    let linker = Linker::new(Arch::SM_100).toolchain(&Toolchain::new(&search));
    let linker = linker.input(input).cache(&Cache::in_memory());
    let [first, second] = ["-O3", "-O0"].map(|flag| {
        scratch.write("flags", flag);
        linker.link().unwrap()
    });
    assert!(!second.is_cached() && first.bytes() != second.bytes());
}
