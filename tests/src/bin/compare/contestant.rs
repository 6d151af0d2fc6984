//! Each contestant is a process that links the files named on a line, and answers with the time.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use cuda_dyn::{Search, catalog};
use cuda_link::link::{Backend, Linker};
use cuda_link::{Arch, Cache, Input, Worker};
use tempfile::TempDir;
use tests::measure::milliseconds;

/// The first argument that makes this program a contestant.
pub(crate) const OURS: &str = "--contestant";

/// The machine, and the peers that it can run.
pub(crate) struct Arena {
    pub(crate) chart_folder: PathBuf,
    pub(crate) scratch: TempDir,
    pub(crate) arch: Arch,
    pub(crate) cores: usize,
    pub(crate) has_gpu: bool,
    pub(crate) has_cuda_core: bool,
}

impl Arena {
    pub(crate) fn new(chart_folder: PathBuf) -> Self {
        let scratch = TempDir::new().expect("a temporary folder");
        let program = scratch.path().join("plain_caller");
        tests::build_program("../peers/plain_caller.c", &program, &["-std=gnu11", "-O2", "-ldl"]);
        let has_gpu = tests::has_gpu();
        let import = Command::new("python3").args(["-c", "import cuda.core"]).output();
        let has_cuda_core = has_gpu && import.is_ok_and(|output| output.status.success());
        if !has_cuda_core {
            tests::skip("cuda.core is no peer here: it needs a GPU, and to be installed");
        }
        let arch = if has_gpu { Arch::current().expect("a GPU") } else { Arch::SM_90 };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let plan = Linker::new(arch).plan().expect("a linker");
        println!("{cores} cores, {arch}, {} {}", plan.backend(), plan.release());
        Self { chart_folder, scratch, arch, cores, has_gpu, has_cuda_core }
    }

    /// `options` are those of [`be_ours`].
    pub(crate) fn ours(&self, options: &[&str]) -> Command {
        let mut command = Command::new(std::env::current_exe().expect("this program"));
        command.args([OURS, &self.arch.to_string()]).args(options);
        command
    }

    fn plain_caller(&self, mode: &str, library: &cuda_dyn::Component) -> Command {
        let mut command = Command::new(self.scratch.path().join("plain_caller"));
        command.arg(mode).arg(Search::new().find(library).expect("the library").path());
        command
    }

    pub(crate) fn nvjitlink(&self, options: &[&str]) -> Command {
        let mut command = self.plain_caller("nvjitlink", &catalog::NVJITLINK);
        command.arg(format!("-arch={}", self.arch)).args(options);
        command
    }

    pub(crate) fn culink(&self) -> Option<Command> {
        self.has_gpu.then(|| self.plain_caller("culink", &catalog::DRIVER))
    }

    pub(crate) fn cuda_core(&self) -> Option<Command> {
        let mut command = Command::new("python3");
        command.arg(tests::folder().join("peers/cuda_core_link.py")).arg(self.arch.to_string());
        self.has_cuda_core.then_some(command)
    }
}

/// Points our cache and the driver's into `folder`.
pub(crate) fn use_caches<'a>(command: &'a mut Command, folder: &Path) -> &'a mut Command {
    command
        .env("CUDA_CACHE_PATH", folder.join("driver"))
        .env("CUDA_LINK_CACHE_DIR", folder.join("ours"))
}

pub(crate) struct Contestant {
    pub(crate) process: Child,
    answers: BufReader<ChildStdout>,
    _caches: Option<TempDir>,
}

impl Contestant {
    /// Starts with both caches empty.
    pub(crate) fn cold(command: &mut Command) -> Self {
        let caches = TempDir::new().expect("a temporary folder");
        let mut contestant = Self::start(use_caches(command, caches.path()));
        contestant._caches = Some(caches);
        contestant
    }

    pub(crate) fn start(command: &mut Command) -> Self {
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("a contestant");
        let answers = BufReader::new(process.stdout.take().expect("its stdout"));
        Self { process, answers, _caches: None }
    }

    /// In milliseconds, as the contestant measured it.
    pub(crate) fn link(&mut self, files: &[PathBuf]) -> f64 {
        let line =
            Vec::from_iter(files.iter().map(|file| file.to_string_lossy())).join("\t") + "\n";
        self.process
            .stdin
            .as_ref()
            .expect("its stdin")
            .write_all(line.as_bytes())
            .expect("a request");
        let mut answer = String::new();
        self.answers.read_line(&mut answer).expect("an answer");
        answer.trim().parse().expect("a time")
    }
}

impl Drop for Contestant {
    fn drop(&mut self) {
        self.process.stdin.take();
        let _ = self.process.wait();
    }
}

/// Links with cuda-link. The architecture comes first, then the options below.
pub(crate) fn be_ours(arguments: &[String]) {
    let set = |linker: Linker, option: &String| match &**option {
        "cache" => linker.cache(&Cache::user()),
        "worker" => linker.worker(&Worker::current_exe().expect("the hook")),
        "driver" => linker.backend(Backend::Driver),
        "one-job" => linker.jobs(1),
        _ => panic!("unknown option {option}"),
    };
    let linker = arguments[1..]
        .iter()
        .fold(Linker::new(arguments[0].parse().expect("an architecture")), set);
    for line in std::io::stdin().lines().map(|line| line.expect("a request")) {
        let files: Vec<_> =
            line.split('\t').map(|path| (path, std::fs::read(path).expect("an input"))).collect();
        let inputs = files.into_iter().map(|(path, bytes)| Input::new(path, bytes));
        let link = || linker.clone().inputs(inputs).link().expect("a link").into_bytes();
        println!("{}", milliseconds(link));
    }
}
