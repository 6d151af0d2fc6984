//! `cargo xtask packages`: builds the packages, and uses them as a stranger would.

mod snippets;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::check::{PUBLISHED, published_flags};
use crate::fetch::{self, Platform};
use crate::shell;
use crate::steps::timed;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The release that has every library that the examples use.
const RELEASE: &str = "13.5";

/// Each example, and what it must print when it sees no GPU.
const EXAMPLES: [(&str, &str); 6] = [
    ("demo", "kernel _Z5timesILi2EEvPj"),
    ("tensor", "fused<int16_t> is _Z5fusedIsE"),
    ("jit", "linked map for sm_90"),
    ("build-script", r#"scale has ["scale"]"#),
    ("host-code", "saxpy could not run: cudaError"),
    ("own-sys-crate", "nvFatbin 13.5"),
];

/// A workspace outside the checkout, whose only tie to it is the unpacked packages.
struct Outside {
    folder: tempfile::TempDir,
    cuda: PathBuf,
}

pub(crate) fn run() -> Result<()> {
    // Cargo's own check would build each once more. They are all built below.
    let package = format!("package --locked --allow-dirty --no-verify {}", published_flags());
    shell::run(&mut shell::cargo(&package))?;
    let outside =
        Outside { folder: tempfile::tempdir()?, cuda: fetch::release(RELEASE, Platform::HOST)? };
    outside.unpack()?;
    outside.copy_sources()?;
    let runnable = snippets::write(&outside)?;
    timed("build", || outside.build())?;
    timed("examples", || outside.run_examples())?;
    timed("snippets", || snippets::run(&outside, &runnable))?;
    timed("install", || outside.install())?;
    timed("commands", || snippets::run_commands(&outside))
}

fn target_folder() -> PathBuf {
    shell::root().join("target/outside")
}

impl Outside {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn cargo(&self, arguments: &str) -> Command {
        let mut cargo = shell::cargo(arguments);
        cargo.current_dir(self.path("user")).env("CARGO_TARGET_DIR", target_folder());
        self.with_cuda(cargo)
    }

    /// An example or a snippet that has been built. `cargo run` would build cuda-link again, with
    /// the features of that program alone.
    fn program(&self, name: &str) -> Command {
        let mut program = Command::new(target_folder().join("debug").join(name));
        program.current_dir(self.path("user"));
        self.with_cuda(program)
    }

    fn with_cuda(&self, mut command: Command) -> Command {
        command.env("CUDA_DYN_ROOT", &self.cuda).env("CUDA_LINK_CACHE_DIR", self.path("cache"));
        command.env("XDG_DATA_HOME", self.path("data"));
        command
    }

    fn unpack(&self) -> Result<()> {
        let mut config = String::from("[patch.crates-io]\n");
        for (_, package) in PUBLISHED {
            let archive = shell::root().join(format!("target/package/{package}-{VERSION}.crate"));
            let files = shell::output(
                Command::new("tar").arg("-xvmf").arg(archive).arg("-C").arg(self.path("")),
            )?;
            let is_ours = |file: &&str| {
                let endings = [
                    ".rs", ".md", ".toml", ".orig", ".lock", ".json", "/NOTICE", "-MIT", "-APACHE",
                ];
                let our_gpu_code = ["/src/doctor/answer.", "/src/tools/nvrtc/headers/include/"];
                our_gpu_code.iter().any(|place| file.contains(place))
                    || endings.iter().any(|ending| file.ends_with(ending))
            };
            let strangers: Vec<_> = files.lines().filter(|file| !is_ours(file)).collect();
            ensure!(
                strangers.is_empty(),
                "these are not sources, and may be NVIDIA's: {strangers:?}"
            );
            for needed in ["LICENSE-MIT", "LICENSE-APACHE", "README.md"] {
                ensure!(files.contains(needed), "{package} lacks {needed}");
            }
            config += &format!("{package}.path = \"{package}-{VERSION}\"\n");
        }
        fs::create_dir(self.path(".cargo"))?;
        Ok(fs::write(self.path(".cargo/config.toml"), config)?)
    }

    fn copy_sources(&self) -> Result<()> {
        fs::create_dir_all(self.path("user/tests"))?;
        for (source, target) in
            [("examples", "user"), ("Cargo.lock", "user"), ("tests/inputs", "user/tests")]
        {
            shell::run(
                Command::new("cp").arg("-R").arg(shell::root().join(source)).arg(self.path(target)),
            )?;
        }
        self.cut_off_from_tests()
    }

    /// The examples' own tests use a package that is not published.
    fn cut_off_from_tests(&self) -> Result<()> {
        for example in fs::read_dir(self.path("user/examples"))? {
            let manifest = example?.path().join("Cargo.toml");
            let text = fs::read_to_string(&manifest)?;
            let lines = text.lines().filter(|line| !line.starts_with("tests = "));
            fs::write(manifest, Vec::from_iter(lines).join("\n"))?;
        }
        Ok(())
    }

    fn write_manifest(&self, cudarc: &str) -> Result<()> {
        let manifest = format!(
            r#"[workspace]
            # This resolver lets the build script share one build of cuda-link with the programs.
            resolver = "1"
            members = ["examples/*"]
            package = {{ version = "0.0.0", edition = "2024", license = "MIT" }}
            lints = {{}}
            [workspace.dependencies]
            cuda-dyn = "{VERSION}"
            cuda-link = {{ version = "{VERSION}", default-features = false }}
            cudarc = {{ version = "0.19", features = ["{cudarc}"] }}
            [profile.dev]
            debug = false"#
        );
        Ok(fs::write(self.path("user/Cargo.toml"), manifest)?)
    }

    /// Both commands name the same packages, so that only cudarc and its users are built twice.
    fn build(&self) -> Result<()> {
        let examples = EXAMPLES.map(|(example, _)| format!("-p {example}")).join(" ");
        for (cudarc, programs) in [("cuda-12000", "--bin demo --bin jit"), ("cuda-13000", "--bins")]
        {
            self.write_manifest(cudarc)?;
            shell::run(
                &mut self.cargo(&format!("build {examples} -p monitor -p snippets {programs}")),
            )?;
        }
        Ok(())
    }

    fn run_examples(&self) -> Result<()> {
        for (example, expected) in EXAMPLES {
            // With any GPU hidden, each prints the same on every machine. `gpu-test` launches them.
            let printed = shell::output(self.program(example).env("CUDA_VISIBLE_DEVICES", ""))?;
            ensure!(
                printed.contains(expected),
                "{example} printed {printed:?}, without {expected:?}"
            );
        }
        Ok(())
    }

    fn install(&self) -> Result<()> {
        let mut install = self.cargo("install --debug --features cli --path");
        shell::run(
            install
                .arg(self.path(&format!("cuda-link-{VERSION}")))
                .arg("--root")
                .arg(self.path("")),
        )
    }
}
