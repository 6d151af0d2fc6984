//! A second machine with a warm store, and what a launcher adds to a compile.

use std::fs;
use std::time::Duration;

use tempfile::TempDir;
use tests::measure::{median, milliseconds};
use tests::servers::{Redis, S3, Slurm, delayed};

use super::cost::{TITLES, measure};
use super::files::{CANDLE, compile, flash_flags};
use super::llama::{EDITS, configure_from, folder, objects, of_build, succeed};
use super::{copy_of, edit, in_folder, project};
use crate::{print_header, show};

const DELAY: Duration = Duration::from_millis(50);

type Variables = Vec<(&'static str, String)>;

pub(super) fn redis() {
    let Some(redis) = Redis::start() else { return };
    let at = |port| vec![("CUDA_LINK_STORE", format!("redis://127.0.0.1:{port}"))];
    machines(at(redis.port), at(delayed(redis.port, DELAY)));
    println!("\nRedis has {} keys and {} MB.", redis.number("DBSIZE"), redis.bytes() / 1_000_000);
}

pub(super) fn s3() {
    let Some(s3) = S3::start() else { return };
    machines(S3::variables(s3.port), S3::variables(delayed(s3.port, DELAY)));
}

/// Each machine has a checkout, a home and a cache of its own. A small one builds every tenth file.
fn machines(near: Variables, far: Variables) {
    let names = ["cuda-link", "cuda-link-second", "cuda-link-third", "cuda-link-fourth"];
    let checkout = |name: &str| folder(&format!("{name}-home")).join(format!("of-{name}"));
    std::thread::scope(|scope| {
        for name in names {
            scope.spawn(move || {
                configure_from(name, &copy_of(&project("llama.cpp"), &checkout(name)))
            });
        }
    });
    let (_, file, old, new) = EDITS[1];
    edit(&checkout(names[3]).join("ggml/src/ggml-cuda").join(file), old, new);
    let sources = objects(names[0]);
    let (sources, targets) = match std::thread::available_parallelism().map_or(1, usize::from) {
        8.. => (sources, vec!["ggml".into()]),
        _ => [(); 2].map(|()| Vec::from_iter(sources.iter().step_by(10).cloned())).into(),
    };
    print_header(
        &[&[&*format!("{} files", sources.len())][..], &TITLES, &["Times sooner"]].concat(),
    );
    let cases = [
        ("Cold, filling the store", &far),
        ("A second machine", &near),
        ("A second machine, with 50 ms of delay", &far),
        ("The same, after an edit to a function in a header", &far),
    ];
    let mut cold = None;
    for (name, (case, variables)) in names.into_iter().zip(cases) {
        let mut ninja = of_build(name, "ninja");
        ninja.args(&targets).envs(variables.clone()).env("HOME", checkout(name).join(".."));
        let cost = measure(&mut ninja);
        assert!(cost.succeeded, "{case} failed");
        println!("| {case} | {cost} | {:.1} |", *cold.get_or_insert(cost.seconds) / cost.seconds);
        let mut flush = in_folder(tests::executable(), &folder(name));
        let sending =
            milliseconds(|| drop(succeed(flush.args(["cache", "flush"]).envs(variables.clone()))));
        eprintln!("The last results took {} to send.", show(sending));
    }
    let read = |name, object| fs::read(folder(name).join(object)).expect("an object");
    assert!(sources.iter().all(|object| read(names[0], object) == read(names[2], object)));
}

/// Slurm's nodes are this machine, so the difference is what sending costs without a network.
pub(super) fn cluster() {
    let Some(slurm) = Slurm::start() else { return };
    let scratch = TempDir::new().expect("a folder");
    // This has the headers of a flash-attention file, and none of its kernels.
    let headers = scratch.path().join("headers.cu");
    let template = project("candle-flash-attn/kernels/flash_fwd_launch_template.h");
    fs::write(&headers, format!("#include \"{}\"\n", template.display())).expect("room");
    let files = [
        (project("candle-kernels/src/affine.cu"), CANDLE.replace(" -c ", " -ptx ")),
        (headers, flash_flags()),
    ];
    print_header(&["File", "Here", "Under `srun -c 2`", "Overhead", "`srun true`"]);
    for (source, flags) in files {
        let time = |launcher: &str| {
            let _ = fs::remove_dir_all(scratch.path().join("cache/v1"));
            let mut command = compile(Some(tests::executable()), &source, &flags, scratch.path());
            command.envs([slurm.variable()]).env("CUDA_LINK_REMOTE", launcher);
            let tally = tempfile::NamedTempFile::new().expect("a file");
            let took = milliseconds(|| drop(succeed(command.env("CUDA_LINK_TALLY", tally.path()))));
            assert_eq!(
                tests::tally(tally.path()).expect("a tally").remote == 1,
                !launcher.is_empty()
            );
            took
        };
        let bare = || milliseconds(|| drop(slurm.ask("srun true")));
        let turns = [(); 5].map(|()| [time(""), time("srun -c 2"), bare()]);
        let [here, there, bare] = [0, 1, 2].map(|at| median(turns.iter().map(|turn| turn[at])));
        let cells = [here, there, there - here, bare].map(show).join(" | ");
        println!("| `{}` | {cells} |", source.file_name().expect("a name").display());
    }
}
