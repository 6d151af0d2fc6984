//! Single files that take long, and many of them at once in little memory.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::cost::{Cost, Sccache, TITLES, measure};
use super::{in_folder, nvcc, project};
use crate::print_header;

/// The flags of the crates' build scripts.
pub(super) const CANDLE: &str = "-gencode=arch=compute_90a,code=sm_90a -c --default-stream per-thread \
    --expt-relaxed-constexpr -std=c++17 -O3 -Xcompiler -fPIC";
const FLASH: &str = "--expt-extended-lambda --use_fast_math";

pub(super) fn flash_flags() -> String {
    format!("{CANDLE} {FLASH} -I{}", project("cutlass").display())
}

pub(super) fn compile(
    launcher: Option<PathBuf>,
    source: &Path,
    flags: &str,
    folder: &Path,
) -> Command {
    let mut command = in_folder(launcher.clone().unwrap_or_else(nvcc), folder);
    command
        .args(launcher.map(|_| nvcc()))
        .args(flags.split_whitespace())
        .arg(source)
        .args(["-o", "out.o"]);
    command
}

pub(super) fn heavy() {
    let files = [
        (project("candle-kernels/src/mmq_gguf/mmq_instance_q4_k.cu"), CANDLE.to_owned()),
        (project("candle-flash-attn/kernels/flash_fwd_hdim128_bf16_causal_sm80.cu"), flash_flags()),
    ];
    let scratch = TempDir::new().expect("a folder");
    let folder = |name: &str, source: &Path| {
        scratch.path().join(name).join(source.file_name().expect("a name"))
    };
    // The peers use one core each, so they run side by side.
    let peers = std::thread::scope(|scope| {
        let start = |(source, flags): &'_ (PathBuf, String)| {
            let mut plain = compile(None, source, flags, &folder("nvcc", source));
            let own = folder("s", source);
            let mut cached = compile(Some(project("sccache")), source, flags, &own);
            let with_sccache = move || {
                let socket = TempDir::new().expect("a folder");
                let server = Sccache::start(socket.path());
                let cold = server.measure(&mut cached);
                (cold, server, cached, socket)
            };
            (scope.spawn(move || measure(&mut plain)), scope.spawn(with_sccache))
        };
        files
            .each_ref()
            .map(start)
            .map(|(plain, cached)| (plain.join().expect("nvcc"), cached.join().expect("sccache")))
    });
    print_header(&[&["File", "Tool"][..], &TITLES, &["Times sooner than nvcc"]].concat());
    for ((source, flags), (plain, (cold, server, mut cached, _socket))) in files.iter().zip(peers) {
        let row = |tool: &str, cost: &Cost| {
            assert!(cost.succeeded, "{tool} failed");
            println!(
                "| `{}` | {tool} | {cost} | {:.1} |",
                source.file_name().expect("a name").display(),
                plain.seconds / cost.seconds
            );
        };
        let mut ours = compile(Some(tests::executable()), source, flags, &folder("ours", source));
        row("nvcc", &plain);
        row("sccache, cold", &cold);
        row("cuda-link, cold", &measure(ours.env("CUDA_LINK_LOG", "1")));
        row("sccache, a hit", &server.measure(&mut cached));
        row("cuda-link, a hit", &measure(&mut ours));
        let [ours, theirs] = ["ours", "nvcc"]
            .map(|name| fs::read(folder(name, source).join("out.o")).expect("an object"));
        println!("| | {} |", tests::Likeness::of_objects(&ours, &theirs));
    }
}

/// A control group below our own, which needs root.
struct Cap(PathBuf);

impl Cap {
    fn new(bytes: u64) -> Option<Self> {
        let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
        let own = |label: &str| {
            groups.lines().find_map(|line| line.split_once(label)).map(|(_, path)| path)
        };
        let (folder, file) = match own(":memory:") {
            Some(path) => (format!("/sys/fs/cgroup/memory{path}"), "memory.limit_in_bytes"),
            None => (format!("/sys/fs/cgroup{}", own("0::")?), "memory.max"),
        };
        let folder = Path::new(&folder).join(format!("cuda-link-{}", std::process::id()));
        fs::create_dir(&folder).ok()?;
        let cap = Self(folder);
        fs::write(cap.0.join(file), bytes.to_string()).ok().and(Some(cap))
    }

    /// How many processes the kernel has killed in it.
    fn kills(&self) -> String {
        let events = ["memory.events", "memory.oom_control"]
            .map(|name| fs::read_to_string(self.0.join(name)).unwrap_or_default());
        events
            .concat()
            .lines()
            .find_map(|line| line.strip_prefix("oom_kill "))
            .unwrap_or("?")
            .into()
    }
}

impl Drop for Cap {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}

/// Flash attention's own switches leave each file a few kernels, and most of its need for memory.
pub(super) fn under_a_cap() {
    let switches = ["DROPOUT", "ALIBI", "SOFTCAP", "LOCAL"]
        .map(|name| format!("-DFLASHATTENTION_DISABLE_{name}"));
    let objects = ["32", "64"].map(|size| {
        ["bf16", "fp16", "bf16_causal", "fp16_causal"]
            .map(|kind| format!("flash_fwd_hdim{size}_{kind}_sm80.o"))
    });
    let (kernels, flags) = (project("candle-flash-attn/kernels"), flash_flags());
    let makefile = format!(
        "all: {}\n%.o: {}/%.cu\n\tnvcc {flags} {} $< -o $@\n",
        objects.as_flattened().join(" "),
        kernels.display(),
        switches.join(" ")
    );
    print_header(&[&["`make -j8` in 8 GiB", "Finished", "Killed"][..], &TITLES].concat());
    for (tool, launcher) in [
        ("nvcc", String::new()),
        ("cuda-link", format!("'{}' exec --", tests::executable().display())),
    ] {
        let Some(cap) = Cap::new(8 << 30) else { return tests::skip("a control group needs root") };
        let folder = TempDir::new().expect("a folder");
        fs::write(folder.path().join("Makefile"), &makefile).expect("room");
        let bin = nvcc().with_file_name("");
        let script = format!(
            "echo $$ > '{}/cgroup.procs' && PATH='{}':$PATH exec {launcher} make -j8",
            cap.0.display(),
            bin.display()
        );
        // Memory, and not the count of cores, is to hold the steps back.
        let cost = measure(
            in_folder("sh", folder.path()).args(["-c", &script]).env("CUDA_LINK_JOBS", "8"),
        );
        println!(
            "| {tool} | {} | {} | {cost} |",
            if cost.succeeded { "Yes" } else { "No" },
            cap.kills()
        );
    }
}
