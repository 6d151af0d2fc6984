//! `cargo xtask gpu-test`: the tests that need a GPU, here or as a bundle for another host.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::bundle::{self, Bundle};
use crate::fetch::{self, Platform};
use crate::test::PACKAGES;
use crate::{candle, shell};

/// The releases that the tests need beside the host's, and which of their files: the oldest, and
/// one that is too new for a driver of CUDA 13.0.
const RELEASES: [(&str, &[&str]); 2] = [
    ("12.0", &["nvidia/nvjitlink/lib/libnvJitLink.so.12", "nvidia/cuda_nvcc/bin/ptxas"]),
    ("13.1", &["nvidia/cu13/bin/ptxas"]),
];

const SCRIPT: &str = r#"# Runs cuda-link's GPU tests. Needs a GPU, a CUDA toolkit and cc. Arguments go to the tests.
CUDA_LINK_TEST_GPU=1 CUDA_LINK_TEST_STRICT=1 "$work/bin/tally" "$work/bin/gpu" --test-threads=1 "$@"
"#;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write the tests to this folder, to run with its `run.sh` on a Linux host without Rust
    #[arg(long, value_name = "DIR")]
    bundle: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    fetch::releases(&RELEASES.map(|(name, _)| name.into()), Platform::HOST)?;
    // It makes cubins that a bundle carries.
    fetch::release("13.5", Platform::HOST)?;
    candle::compiled(candle::SMALL)?;
    crate::test::fetch_programs()?;
    crate::projects::fetch_header_libraries()?;
    let mut build = shell::cargo(&format!("build --locked {PACKAGES} --bins"));
    if args.bundle.is_some() {
        // Two examples compile their kernels now, for a host with a driver of this release.
        build.env("CUDA_DYN_ROOT", fetch::release("13.0", Platform::HOST)?);
    }
    let examples = shell::executables(&mut build)?;
    let test = format!("test --locked {PACKAGES} --test gpu");
    let Some(folder) = &args.bundle else {
        // One at a time: kernels would move the readings that the monitoring tests compare.
        let (_, tally) = examples.iter().find(|(name, _)| name == "tally").context("no tally")?;
        return shell::run(
            Command::new(tally)
                .current_dir(shell::root())
                .arg(shell::cargo("").get_program())
                .args(test.split(' '))
                .args(["--", "--test-threads=1"])
                .env("CUDA_LINK_TEST_GPU", "1")
                .env("CUDA_LINK_TEST_STRICT", "1"),
        );
    };
    let tests = shell::executables(&mut shell::cargo(&format!("{test} --no-run")))?;
    let mut programs = [examples, tests].concat();
    programs.retain(|(name, _)| !["compare", "cuda-link"].contains(&&**name));
    let bundle = Bundle::new(&programs)?;
    candle::copy(candle::SMALL, &bundle.path(""))?;
    // Each test compiles its inputs before it looks for a GPU, so the host needs no old NVRTC.
    let mut dry_run = Command::new(bundle.path("bin/gpu"));
    shell::run(dry_run.arg("--quiet").env("CUDA_LINK_TEST_COMPILED", bundle.path("compiled")))?;
    fs::create_dir_all(folder)?;
    for (name, files) in RELEASES {
        let archive = packed(&fetch::release(name, Platform::HOST)?, files)?;
        fs::copy(archive, folder.join(format!("cuda-{name}.tar.xz")))?;
    }
    bundle.write(folder, SCRIPT)
}

/// The release's archive, which is kept because it takes long to make.
fn packed(release: &Path, files: &[&str]) -> Result<PathBuf> {
    let archive = release.join("for-bundles.tar.xz");
    if !archive.exists() {
        let (downloads, unfinished) = (fetch::downloads(), archive.with_extension("part"));
        let prefix = release.strip_prefix(&downloads)?;
        bundle::pack(
            &unfinished,
            &downloads,
            &Vec::from_iter(files.iter().map(|file| prefix.join(file))),
        )?;
        fs::rename(unfinished, &archive)?;
    }
    Ok(archive)
}
