//! Many processes share one budget, and leave nothing behind however they end.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tests::processes::{is_running, watch, with_variable};

use crate::project::{Project, need, succeed, text};

const THREE_TARGETS: &str = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_86,code=sm_86 -gencode arch=compute_90,code=sm_90";

/// Every process of the project's commands, by the folder that they all inherit.
fn processes(project: &Project) -> Vec<u32> {
    with_variable(&format!(
        "CUDA_LINK_BUDGET_DIR={}\0",
        project.aside("tmp").parent().unwrap().display()
    ))
}

/// How many of NVIDIA's compilers run at this moment.
fn compilers(project: &Project) -> usize {
    let is_compiler = |id: &u32| {
        let name = fs::read_to_string(format!("/proc/{id}/comm")).unwrap_or_default();
        ["cicc", "ptxas", "cudafe++"].contains(&name.trim())
    };
    Vec::from_iter(processes(project).into_iter().filter(is_compiler))
        .into_iter()
        .filter(|&id| is_running(id))
        .count()
}

#[track_caller]
fn wait_until(is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn start(command: &mut Command) -> Child {
    command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

fn finish(children: impl IntoIterator<Item = Child>) -> String {
    let log = |child: Child| {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
        text(&output.stderr)
    };
    children.into_iter().map(log).collect()
}

/// Arguments whose host compiler runs `script` before it compiles the object.
fn with_hook(project: &Project, script: &str) -> String {
    let body = format!("case \"$*\" in *cudafe1.cpp*) {script};; esac\nexec g++ \"$@\"");
    format!("-c small.cu -w -ccbin {}", project.write_script("bin/g++", &body).display())
}

#[test]
fn processes_together_use_each_core_once() {
    let project = need!(Project::new("13.0"));
    let (_, most) = watch(
        || compilers(&project),
        || {
            let line = |number| {
                format!(
                    "-fatbin small.cu -w -DWEIGHT_{number} -maxrregcount={} -o {number}.fatbin {THREE_TARGETS}",
                    32 + number
                )
            };
            finish(
                [1, 2, 3]
                    .map(|number| start(project.ours(&line(number)).env("CUDA_LINK_JOBS", "2"))),
            )
        },
    );
    assert_eq!(most, 2);
}

#[test]
fn a_jobserver_limits_the_steps_and_gets_its_tokens_back() {
    let project = need!(Project::new("13.0"));
    succeed(project.command("mkfifo").arg("../tokens"));
    let mut tokens = fs::File::options()
        .read(true)
        .write(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(project.aside("tokens"))
        .unwrap();
    for count in [0, 1] {
        tokens.write_all(&b"+".repeat(count)).unwrap();
        let mut command = project.ours(&format!("-c small.cu {THREE_TARGETS}"));
        command.env(
            "MAKEFLAGS",
            format!("-j --jobserver-auth=fifo:{}", project.aside("tokens").display()),
        );
        let (_, most) = watch(
            || compilers(&project),
            || succeed(project.clean(&mut command).env("CUDA_LINK_JOBS", "8")),
        );
        assert_eq!((most, tokens.read(&mut [0; 8]).unwrap_or(0)), (1 + count, count));
    }
}

#[test]
fn a_step_waits_for_the_memory_that_one_like_it_took() {
    let project = need!(Project::new("13.0"));
    let hog = "python3 -c \"import glob, time
held = bytearray(b'x') * 500_000_000
time.sleep(0.3)
open('../came$PPID', 'w')
while len(glob.glob('../came*')) < 2: time.sleep(0.05)\"";
    let line = with_hook(&project, hog);
    let run = |number| {
        let mut command = project.ours(&format!("{line} -O{number} -o {number}.o"));
        start(command.envs([
            ("CUDA_LINK_JOBS", "8"),
            ("CUDA_LINK_MEMORY", "950M"),
            ("CUDA_LINK_LOG", "1"),
            ("CUDA_LINK_SHARES", "1"),
        ]))
    };
    let first = run(1);
    wait_until(|| project.aside(&format!("came{}", first.id())).exists());
    let second = run(2);
    std::thread::sleep(Duration::from_secs(6));
    assert!(!project.aside(&format!("came{}", second.id())).exists());
    project.write("../came", "");
    finish([first, second]);
}

#[test]
fn the_youngest_step_makes_way_when_both_grow() {
    let project = need!(Project::new("13.0"));
    let hog = "touch ../came$PPID; python3 -c \"import glob, os, time
while len(glob.glob('../came*')) < 2: time.sleep(0.05)
held = bytearray(b'x') * 600_000_000
while not glob.glob('../again*'): time.sleep(0.05)\"";
    let line = with_hook(&project, hog);
    let run = |number| {
        let mut command = project.ours(&format!("{line} -O{number} -o {number}.o"));
        command.envs([
            ("CUDA_LINK_JOBS", "8"),
            ("CUDA_LINK_MEMORY", "1000M"),
            ("CUDA_LINK_LOG", "1"),
            ("CUDA_LINK_SHARES", "1"),
        ]);
        let log = fs::File::create(project.aside(&format!("{number}.log"))).unwrap();
        command.stderr(log).spawn().unwrap()
    };
    let both = [1, 2].map(run);
    let yields = || {
        [1, 2].map(|number| {
            text(&project.read(&format!("../{number}.log")))
                .matches("waiting for more memory")
                .count()
        })
    };
    wait_until(|| yields() != [0, 0]);
    project.write("../again", "");
    finish(both);
    assert_eq!(yields().iter().sum::<usize>(), 1);
}

#[test]
fn a_step_that_is_killed_runs_again_alone_and_then_tells_of_memory() {
    let project = need!(Project::new("13.0"));
    succeed(
        &mut project.ours(&with_hook(&project, "[ -e ../once ] || { touch ../once; kill -9 $$; }")),
    );
    let output =
        project.clean(&mut project.ours(&with_hook(&project, "kill -9 $$"))).output().unwrap();
    assert!(
        !output.status.success() && text(&output.stderr).contains("allow more memory"),
        "{output:?}"
    );
}

#[test]
fn a_signal_leaves_no_child_and_no_object_and_frees_the_core() {
    let project = need!(Project::new("13.0"));
    let stuck = with_hook(&project, "touch ../stuck; sleep 600");
    // With a flag that is not understood, nvcc itself runs.
    for (signal, more) in
        [(libc::SIGINT, ""), (libc::SIGTERM, "-Xcompiler -fstack-usage"), (libc::SIGKILL, "")]
    {
        let _ = fs::remove_file(project.aside("stuck"));
        let mut child = start(project.ours(&format!("{stuck} {more}")).env("CUDA_LINK_JOBS", "1"));
        wait_until(|| project.aside("stuck").exists());
        // SAFETY: the call takes plain numbers, and the process is our own child.
        unsafe { libc::kill(child.id().cast_signed(), signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        wait_until(|| processes(&project).is_empty());
        assert!(!project.path("small.o").exists());
    }
    succeed(project.ours("-ptx small.cu").env("CUDA_LINK_JOBS", "1"));
    assert_eq!(
        Vec::from_iter(
            fs::read_dir(project.aside("tmp")).unwrap().map(|entry| entry.unwrap().path())
        ),
        [""; 0].map(std::path::PathBuf::from)
    );
}
