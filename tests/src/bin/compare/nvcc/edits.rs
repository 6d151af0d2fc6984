//! Small edits to single files, with warm caches.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::cost::{Cost, Sccache, TITLES, measure};
use super::files::{CANDLE, compile, flash_flags};
use super::{copy_of, edit, project};
use crate::print_header;

/// What an edit is called, its file, and the text before and after.
type Edit = (&'static str, &'static str, &'static str, &'static str);

const KERNEL: &str = "extern \"C\" __global__ void quantize_q8_1(";
const ADDED: &str = "extern \"C\" __global__ void halve(float *x) { x[threadIdx.x] /= 2; }\n\n\
    extern \"C\" __global__ void quantize_q8_1(";

const OF_QUANTIZED: [Edit; 3] = [
    (
        "one kernel edited",
        "quantized.cu",
        "const float d = amax / 127;",
        "const float d = amax / 126;",
    ),
    ("one added", "quantized.cu", KERNEL, ADDED),
    (
        "a function of two kernels edited",
        "quantized.cu",
        "v.x = (v.x * d) + m;",
        "v.x = (v.x * d) - m;",
    ),
];

const OF_FLASH: [Edit; 1] = [(
    "host code edited",
    "flash_fwd_launch_template.h",
    "if (smem_size >= 48 * 1024) {",
    "if (smem_size > 48 * 1024) {",
)];

/// One file and its flags, in a copy of its folder.
struct Case {
    title: String,
    folder: TempDir,
    source: PathBuf,
    flags: String,
    edits: &'static [Edit],
}

impl Case {
    fn new(title: &str, source: &str, flags: String, edits: &'static [Edit]) -> Self {
        let (source, folder) = (project(source), TempDir::new().expect("a folder"));
        let copy = copy_of(source.parent().expect("a folder"), &folder.path().join("sources"));
        let source = copy.join(source.file_name().expect("a name"));
        Self { title: title.into(), folder, source, flags, edits }
    }

    fn command(&self, launcher: Option<PathBuf>, name: &str) -> std::process::Command {
        compile(launcher, &self.source, &self.flags, &self.folder.path().join(name))
    }

    fn ours(&self, name: &str) -> std::process::Command {
        self.command(Some(tests::executable()), name)
    }

    /// The peers take a core each, and so run side by side. So does a cold build of ours on one
    /// core, in the folder `also`.
    fn peers(&self, server: &Sccache, also: &str) -> [Cost; 3] {
        std::thread::scope(|scope| {
            [
                scope.spawn(|| measure(&mut self.command(None, "nvcc"))),
                scope.spawn(|| server.measure(&mut self.command(Some(project("sccache")), "s"))),
                scope.spawn(|| {
                    let budget = self.folder.path();
                    measure(
                        self.ours(also)
                            .env("CUDA_LINK_JOBS", "1")
                            .env("CUDA_LINK_BUDGET_DIR", budget),
                    )
                }),
            ]
            .map(|thread| thread.join().expect("a compile"))
        })
    }

    fn output(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder.path().join(name).join("out.o")).expect("an output")
    }

    fn run(&self) -> String {
        let server = Sccache::start(self.folder.path());
        let row = |what: &str, tool: &str, cost: &Cost, more: String| {
            assert!(cost.succeeded, "{tool} failed");
            format!("| {}, {what} | {tool} | {cost} | {more} |\n", self.title)
        };
        let [plain, _, cold] = self.peers(&server, "ours");
        let own = format!(
            "{:.1}% of it in cuda-link itself",
            100.0 * cold.own_cpu_seconds / cold.cpu_seconds
        );
        let mut rows = row("cold", "nvcc", &plain, String::new())
            + &row("cold", "cuda-link on one core", &cold, own);
        for (number, (what, file, old, new)) in self.edits.iter().enumerate() {
            edit(&Path::with_file_name(&self.source, file), old, new);
            let mut ours = self.ours("ours");
            ours.env("CUDA_LINK_LOG", "1");
            let (again, cached, ours) = if plain.seconds > 100.0 {
                // nvcc would take as long as before, and so would a clean build.
                let cached = || server.measure(&mut self.command(Some(project("sccache")), "s"));
                std::thread::scope(|scope| {
                    let (cached, ours) = (scope.spawn(cached), measure(&mut ours));
                    (None, cached.join().expect("sccache"), ours)
                })
            } else {
                let (ours, clean) = (measure(&mut ours), format!("clean-{number}"));
                let [again, cached, _] = self.peers(&server, &clean);
                assert!(
                    self.output("ours") == self.output(&clean),
                    "{what}: it is not the clean build"
                );
                (Some(again), cached, ours)
            };
            let plain = again.as_ref().unwrap_or(&plain);
            for (tool, cost) in [("nvcc", plain), ("sccache", &cached), ("cuda-link", &ours)] {
                rows += &row(what, tool, cost, format!("{:.1}", plain.seconds / cost.seconds));
            }
        }
        rows
    }
}

pub(super) fn run() {
    print_header(&[&["Case", "Tool"][..], &TITLES, &["Times sooner than nvcc"]].concat());
    let (quantized, flash) = (
        "candle-kernels/src/quantized.cu",
        "candle-flash-attn/kernels/flash_fwd_hdim128_bf16_causal_sm80.cu",
    );
    // That is what candle's build script makes of it.
    let to_ptx = CANDLE.replace(" -c ", " --ptx ");
    let small = [
        Case::new("`quantized.cu` to PTX", quantized, to_ptx, &OF_QUANTIZED),
        Case::new("`quantized.cu` to an object", quantized, CANDLE.into(), &OF_QUANTIZED),
    ];
    let flash = Case::new("Flash attention", flash, flash_flags(), &OF_FLASH);
    // Its runs take three cores for minutes, during which the others have the rest.
    std::thread::scope(|scope| {
        scope.spawn(|| print!("{}", flash.run()));
        small.iter().for_each(|case| print!("{}", case.run()));
    });
}
