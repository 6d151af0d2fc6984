//! `cargo xtask cross`: the code for other platforms, run or checked on x86-64 Linux.

mod toolchain;
mod wine;

use std::process::Command;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::fetch::{self, Platform};
use crate::{conda, shell, steps};
use toolchain::Toolchain;

/// One release of each major. The `discovery` tests name the same two.
pub(crate) const RELEASES: [&str; 2] = ["12.9", "13.0"];

/// The tests that start no process: qemu can't follow them into one.
const QEMU_TESTS: &str =
    "in_process every_component nvrtc_finds exports_read windows_layouts sets::";

const AARCH64_LINKER: &str = "aarch64-linux-gnu-gcc";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to run [default: all]
    parts: Vec<Part>,
    /// Build the standard library from conda-forge's source, as happens when rustup has no target
    #[arg(long)]
    build_std: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    /// Only fetch conda-forge's stub libraries, for the native tests
    Stubs,
    /// Test the Windows build under Wine
    Wine,
    /// Test the aarch64 build under qemu
    Qemu,
    /// Run clippy for Windows with MSVC
    Msvc,
    /// Check that a static musl build says why it can't load libraries
    Musl,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let parts = if args.parts.is_empty() { Part::value_variants() } else { &args.parts };
    parts.iter().try_for_each(|part| {
        steps::timed(&format!("{part:?}").to_lowercase(), || part.run(args.build_std))
    })
}

impl Part {
    fn run(self, build_std: bool) -> Result<()> {
        ensure!(
            cfg!(all(target_os = "linux", target_arch = "x86_64")),
            "the cross tests run on x86-64 Linux"
        );
        let toolchain = |target| Toolchain::new(target, build_std);
        match self {
            Self::Stubs => conda::fetch_stubs(),
            Self::Wine => {
                need("wine", "wine wine64")?;
                need(wine::C_COMPILER, "gcc-mingw-w64-x86-64-win32")?;
                let mut test = discovery(&toolchain("x86_64-pc-windows-gnu")?, Platform::Windows)?;
                wine::run(test.env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER", "wine"))
            }
            Self::Qemu => {
                need("qemu-aarch64", "qemu-user")?;
                need(AARCH64_LINKER, "gcc-aarch64-linux-gnu libc6-dev-arm64-cross")?;
                let runner = "qemu-aarch64 -L /usr/aarch64-linux-gnu";
                shell::run(
                    discovery(&toolchain("aarch64-unknown-linux-gnu")?, Platform::LinuxAarch64)?
                        .env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER", runner)
                        .arg("--")
                        .args(QEMU_TESTS.split(' ')),
                )
            }
            Self::Msvc => shell::run(
                toolchain("x86_64-pc-windows-msvc")?
                    .cargo("clippy --workspace --exclude tests --exclude xtask --all-features")
                    // A build script is built for Linux, whatever the target.
                    .args(["--exclude", "build-script", "--exclude", "host-code"])
                    // Linux has no assembler for this target.
                    .arg("--features=blake3/pure")
                    // Nor has it a C compiler for it, so ring's build script is left out.
                    .arg("--config=target.x86_64-pc-windows-msvc.ring_core_0_17_14_.rustc-cfg=[]")
                    .args(["--", "--deny=warnings"]),
            ),
            // Its C library comes only with rustup's copy of the target.
            Self::Musl => match Toolchain::from_rustup("x86_64-unknown-linux-musl") {
                Some(toolchain) => {
                    shell::run(&mut toolchain.cargo("test --package cuda-dyn --lib"))
                }
                None => {
                    eprintln!("SKIPPED musl: rustup could not add its target");
                    Ok(())
                }
            },
        }
    }
}

/// Fetches a platform's wheels and builds its tests, and gives the command that runs them.
fn discovery(toolchain: &Toolchain, platform: Platform) -> Result<Command> {
    let test = || {
        let mut test =
            toolchain.cargo("test --package tests --no-default-features --test discovery");
        test.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", AARCH64_LINKER);
        test.env("CUDA_LINK_TEST_STRICT", "1");
        test
    };
    steps::fetch_while_building(
        || fetch::releases(&RELEASES.map(String::from), platform),
        || shell::run(test().arg("--no-run")),
    )?;
    Ok(test())
}

fn need(program: &str, packages: &str) -> Result<()> {
    ensure!(shell::is_installed(program), "{program} is missing: run `apt-get install {packages}`");
    Ok(())
}
