//! Being a guest in a program that runs for long, under load, and with signals of its own.

mod awaiting;
mod budget;
mod forks;
mod seeing;
mod shortages;
mod signals;

use std::path::PathBuf;
use std::process::Command;

use cuda_link::cuda_dyn::{Search, catalog};
use cuda_link::link::Linker;
use cuda_link::{Arch, Cache, ErrorKind, Input, Toolchain};
use tests::{Release, in_own_process, processes, release, sample};

use crate::support::*;

/// The real `ptxas`, which runs `first` before each compile. `$here` is the scratch folder.
fn wrapped_ptxas(scratch: &Scratch, release: &Release, first: &str) -> PathBuf {
    let (here, real) = (scratch.path(""), release.ptxas());
    let body = format!("here={here:?}\n[ $1 = --version ] || {{ {first}; }}\nexec {real:?} \"$@\"");
    scratch.script("ptxas", &body)
}

fn linker_with(release: &Release, ptxas: PathBuf) -> Linker {
    // SAFETY: the libraries are NVIDIA's.
    let search = unsafe { Search::new().root(&release.root).file(&catalog::PTXAS, ptxas) };
    Linker::new(Arch::SM_90).toolchain(&Toolchain::new(&search))
}

/// `cuda-link link`, with no cache, and an empty temporary folder of its own.
fn link_command(scratch: &Scratch, release: &Release) -> Command {
    std::fs::create_dir_all(scratch.path("tmp")).unwrap();
    let mut command = tests::command();
    command.env("CUDA_DYN_ROOT", &release.root).env("TMPDIR", scratch.path("tmp"));
    command.args(["link", "--arch=sm_90", "--no-cache", "-o"]).arg(scratch.path("out"));
    command
}

fn files_in(scratch: &Scratch, folder: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(scratch.path(folder)).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// The number that a script wrote to this file, once it has.
fn noted_process(scratch: &Scratch, name: &str) -> u32 {
    let read = || std::fs::read_to_string(scratch.path(name)).ok()?.trim().parse().ok();
    wait_until("the child starts", || read().is_some());
    read().unwrap()
}

fn together<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (work, start) = (&work, &std::sync::Barrier::new(count));
    std::thread::scope(|scope| {
        let spawn = |index| scope.spawn(move || (start.wait(), work(index)).1);
        Vec::from_iter((0..count).map(spawn))
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}
