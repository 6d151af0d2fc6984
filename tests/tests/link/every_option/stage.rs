//! A folder of inputs of every kind, and the command at work in it.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tests::{Release, release};

use crate::support::Scratch;

pub(super) struct Stage {
    pub(super) scratch: Scratch,
    pub(super) release: Release,
    driver: Option<PathBuf>,
}

/// What a command left behind.
pub(super) struct Run {
    /// Or the text of the error.
    pub(super) output: Result<Vec<u8>, String>,
    pub(super) report: Value,
    pub(super) stderr: String,
}

/// How each input that is no source is made.
const MADE: &[(&str, &str)] = &[
    ("whole.ptx", "compile kernels.cu"),
    ("large.ptx", "compile kernels.cu -DLARGE"),
    ("small.ltoir", "compile kernels.cu --emit ltoir"),
    ("large.ltoir", "compile kernels.cu --emit ltoir -DLARGE"),
    ("whole.cubin", "link whole.ptx --emit relocatable"),
    ("packed.fatbin", "link whole.ptx --emit fatbin --arch compute_90"),
];

impl Stage {
    pub(super) fn new(name: &'static str) -> Option<Self> {
        let stage = Self { scratch: Scratch::new(), release: release(name)?, driver: None };
        let samples = "options/kernels.cu options/kernels.ll kernel.ptx twice.ptx \
            compilers/vadd.tilebc compilers/align.ll compilers/tally.bc nvvm/twice.ll nvvm/debug.ll";
        for sample in samples.split(' ').map(tests::input) {
            let name = sample.file_name().unwrap().to_str().unwrap();
            stage.scratch.write(name, std::fs::read(&sample).unwrap());
        }
        stage.scratch.write("include/scale.h", "#include \"value.h\"");
        stage.scratch.write("include/value.h", "#define SCALE 9");
        Some(stage)
    }

    /// Adds the stand-in for the driver, whose output is then the list of the calls that it had.
    pub(super) fn with_driver(self) -> Option<Self> {
        Some(Self { driver: Some(self.scratch.driver(&[])?), ..self })
    }

    /// The command with these words, for sm_90 unless they name an architecture.
    pub(super) fn command(&self, words: &str) -> Command {
        for (name, recipe) in MADE.iter().filter(|(name, _)| words.contains(name)) {
            if !self.scratch.path(name).exists() {
                self.scratch.write(name, self.run(recipe).output.unwrap());
            }
        }
        let mut command = tests::command();
        command.current_dir(self.scratch.path("")).env("CUDA_DYN_ROOT", &self.release.root);
        command.envs(self.driver.iter().map(|driver| ("CUDA_DYN_DRIVER", driver)));
        command.env("CUDA_LINK_CACHE_DIR", self.scratch.path("cache"));
        command.args(words.split_whitespace()).args(["-o", "out"]);
        command.args((!words.contains("--arch")).then_some("--arch=sm_90"));
        command
    }

    /// The cache spares the steps that an option leaves alone, and must not hide its effect.
    pub(super) fn run(&self, words: &str) -> Run {
        let mut command = self.command(words);
        let done = command.arg("--json").env("CUDA_LINK_LOG", "1").output();
        let done = done.unwrap();
        let report: Value = serde_json::from_slice(&done.stdout).unwrap_or_default();
        let stderr = String::from_utf8_lossy(&done.stderr).into_owned();
        let output = match done.status.code() {
            Some(0) if report["backend"] == "driver" => Ok(self.scratch.driver_calls().into()),
            Some(0) => Ok(std::fs::read(self.scratch.path("out")).unwrap()),
            Some(1) => Err(format!("{} {}", report["error"]["message"], report["error"]["log"])),
            Some(2) => Err(stderr.clone()),
            _ => panic!("{words}: {done:?}"),
        };
        Run { output, report, stderr }
    }
}

impl Run {
    /// The output, less a cubin's note of the options that made it.
    pub(super) fn code(&self) -> Option<String> {
        let bytes = self.output.as_ref().ok()?;
        Some(match bytes.starts_with(b"\x7fELF") {
            true => format!("{:?}", tests::code_and_data(bytes)),
            false => format!("{bytes:?}"),
        })
    }

    /// The flags that `ptxas` and nvJitLink got, as the trace shows them.
    pub(super) fn flags(&self) -> Vec<&str> {
        let flags = self.stderr.lines().filter_map(|line| line.split_once("flags="));
        let flags = flags.flat_map(|(_, flags)| flags.split('}').next().unwrap().split(' '));
        Vec::from_iter(std::collections::BTreeSet::from_iter(flags))
    }

    /// How the report says that a link was done, as in `nvjitlink lto split whole_program`.
    pub(super) fn route(&self) -> String {
        let report = &self.report;
        let switches = ["lto", "split"].into_iter().filter(|name| report[name] == true);
        let first_module = report["modules"][0]["compilation"].as_str();
        let words = report["backend"].as_str().into_iter().chain(switches).chain(first_module);
        Vec::from_iter(words).join(" ")
    }
}
