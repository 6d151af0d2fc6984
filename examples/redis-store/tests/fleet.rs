//! Several machines, each a process with its own folders, and a real `redis-server` on loopback.

#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use tests::servers::Redis;
use tests::{Release, release};

struct Machine {
    folder: TempDir,
    wheels: PathBuf,
}

impl Machine {
    fn new(release: &Release) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("n.h"), "#define N 7\n").unwrap();
        let code = "#include \"n.h\"\n__global__ void a(int* p) { *p = N; }";
        fs::write(folder.path().join("a.cu"), code).unwrap();
        // Long enough to go through `ptxas`.
        let ptx =
            [tests::sample("link/fusable.ptx").bytes(), &b"// padding\n".repeat(4000)].concat();
        fs::write(folder.path().join("b.ptx"), ptx).unwrap();
        Self { folder, wheels: release.root.clone() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, redis: &Redis) -> Command {
        let mut command = tests::clean_command(Path::new(env!("CARGO_BIN_EXE_redis-store")));
        command.env("CUDA_DYN_ROOT", &self.wheels).env("CUDA_LINK_CACHE_DIR", self.path("cache"));
        command.arg(redis.address()).arg("sm_90");
        command.args([self.path("b.ptx"), self.path("a.cu")]);
        command
    }

    fn cubins(&self) -> [Vec<u8>; 2] {
        ["a.cubin", "b.cubin"].map(|name| fs::read(self.path(name)).unwrap())
    }
}

/// Its stdout and stderr.
fn run(command: &mut Command) -> [String; 2] {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap())
}

#[test]
fn a_second_machine_gets_everything_from_redis() {
    let Some((release, redis)) = release("13.0").zip(Redis::start()) else { return };
    let (first, mut second) = (Machine::new(&release), Machine::new(&release));
    second.wheels = release.copy_to(&second.path("wheels")).root;
    // The loader tells of each program that starts and each library that it loads.
    let [[cold, cold_trace], [warm, warm_trace]] = [&first, &second].map(|machine| {
        let mut command = machine.command(&redis);
        let trace = TempDir::new().unwrap();
        command.env("LD_DEBUG", "files").env("LD_DEBUG_OUTPUT", trace.path().join("trace"));
        let [printed, warnings] = run(&mut command);
        assert_eq!(warnings, "");
        let files = fs::read_dir(trace.path()).unwrap();
        [printed, files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()]
    });
    assert!(cold.starts_with("0 hits, 2 misses") && cold_trace.contains("libnvrtc"), "{cold}");
    assert!(cold_trace.contains("ptxas"));
    assert!(warm.starts_with("2 hits, 0 misses") && !warm_trace.contains("libnv"), "{warm}");
    assert!(!warm_trace.contains("ptxas") && first.cubins() == second.cubins());
}

#[test]
fn links_finish_rightly_when_redis_is_killed_in_the_middle_of_one() {
    let Some((release, redis)) = release("13.0").zip(Redis::start()) else { return };
    let (plain, troubled) = (Machine::new(&release), Machine::new(&release));
    run(&mut plain.command(&Redis::start().unwrap()));

    let kill = format!("kill -9 {} || true", redis.id());
    let [printed, warnings] =
        run(tests::hook_ptxas(&mut troubled.command(&redis), troubled.folder.path(), &kill));
    assert!(printed.starts_with("0 hits, 2 misses"), "{printed}");
    assert_eq!(warnings.matches("warning: the cache's store").count(), 2, "{warnings}");
    assert!(plain.cubins() == troubled.cubins());
}
