//! A build script beside nvcc, and a cache that has come from another machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;
use tests::measure::{median, milliseconds};
use tests::{Conv2d, workload};

use crate::contestant::Arena;
use crate::sources::{at_once, nvcc, print_row};
use crate::{print_header, show};

/// The images that `examples/build-script` asks for.
const IMAGES: [&str; 3] = [
    "-gencode=arch=compute_80,code=sm_80",
    "-gencode=arch=compute_90,code=sm_90",
    "-gencode=arch=compute_90,code=compute_90",
];

fn time(command: &mut Command) -> f64 {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    milliseconds(|| assert!(command.status().expect("a process").success(), "{command:?}"))
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).expect("a folder").flatten().map(|file| file.path()).collect()
}

/// Runs the script of `examples/build-script`, unoptimised as Cargo builds it, on candle's sources.
pub(crate) fn build(_: &Arena) {
    let project = TempDir::new().expect("a folder");
    let [kernels, ours, theirs] =
        ["kernels", "ours", "theirs"].map(|name| project.path().join(name));
    [&kernels, &theirs].into_iter().for_each(|folder| fs::create_dir(folder).expect("room"));
    let sources = workload::candle_sources().expect("candle's sources");
    for file in files_in(&tests::downloads().join("candle/src")) {
        let is_source = sources.iter().any(|source| Path::new(source.name()) == file);
        if is_source || file.extension().is_some_and(|ending| ending != "cu") {
            fs::copy(&file, kernels.join(file.file_name().expect("a name"))).expect("room");
        }
    }

    let mut script = Command::new(tests::built("build-script-build"));
    script.current_dir(&project).env("OUT_DIR", &ours).env_remove("CARGO_MAKEFLAGS");
    script.env("CUDA_LINK_CACHE_DIR", project.path().join("cache"));
    let cold = time(&mut script);
    let warm = median((0..5).map(|_| {
        fs::remove_dir_all(&ours).expect("what the script wrote");
        time(&mut script)
    }));
    let by_nvcc = milliseconds(|| {
        at_once(&sources, |source| {
            let name = Path::new(source.name()).with_extension("fatbin");
            let output = theirs.join(name.file_name().expect("a name"));
            time(nvcc(source).args(["-fatbin", "--threads=0", "-o"]).arg(output).args(IMAGES))
        })
    });
    print_header(&["Case", "Peer", "Its time", "cuda-link", "Ratio"]);
    let peer = "`nvcc -fatbin --threads 0`, a process for each file";
    print_row("candle for `sm_80`, `sm_90` and `compute_90`", peer, by_nvcc, cold);
    println!(
        "\nAfter `cargo clean`: {}, {:.2}% of the cold time.",
        show(warm),
        warm / cold * 100.0
    );

    for (maker, folder) in [("cuda-link", ours.join("kernels")), ("nvcc", theirs)] {
        let bytes: u64 =
            files_in(&folder).iter().flat_map(fs::metadata).map(|file| file.len()).sum();
        println!("{maker} wrote {:.1} MB.", bytes as f64 / 1e6);
        let Some(context) = tests::gpu() else { continue };
        let fatbin = fs::read(folder.join("conv.fatbin")).expect("a fatbin");
        let mut convolution = Conv2d::new(&context, &fatbin, 130);
        let mut run = || convolution.launch(512).and_then(|()| context.synchronize());
        let run = median((0..21).map(|_| milliseconds(|| run().expect("a launch"))));
        assert!(convolution.is_right());
        println!("Its convolution runs in {}.", show(run));
    }
}

/// Whole runs of the command. A folder without `local` knows no tool yet, as on a new machine.
/// The sections `start-up` and `sources` time the later hits.
pub(crate) fn moved_cache(arena: &Arena) {
    print_header(&["Input", "No cache", "First hit on a new machine"]);
    let folder = TempDir::new().expect("a folder");
    for names in [&["kernel.ptx", "twice.ptx"][..], &["scale.cu"]] {
        let link = |flag: Option<&str>| {
            let mut link = Command::new(tests::executable());
            link.args(["link", "--arch", &arena.arch.to_string(), "-o", "/dev/null"]).args(flag);
            link.args(names.iter().map(|name| tests::input(name)));
            time(link.env("CUDA_LINK_CACHE_DIR", folder.path()))
        };
        link(None);
        let first = || fs::remove_dir_all(folder.path().join("local")).map(|()| link(None));
        let times = [
            median((0..15).map(|_| link(Some("--no-cache")))),
            median((0..15).map(|_| first().expect("the cache's notes"))),
        ];
        println!("| `{}` | {} |", names.join("`, `"), times.map(show).join(" | "));
    }
}
