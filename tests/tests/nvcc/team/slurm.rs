//! Debian's Slurm, with two nodes on this machine.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use tests::servers::{Slurm, wait_until};

use super::{command, large, warnings};
use crate::project::{Project, need, succeed, text};

const SOURCES: [&str; 4] = ["a", "b", "c", "d"];

/// A host compiler that notes where and when it compiles an object, and waits while `hold` exists.
fn project() -> Option<Project> {
    let project = Project::new("13.0")?;
    SOURCES.into_iter().for_each(|name| project.write(&format!("{name}.cu"), large(name)));
    let hook = "case \"$*\" in *' -c '*cudafe1.cpp*)
        touch \"on-${SLURMD_NODENAME:-here}\"
        while [ -e hold ] && [ -n \"$SLURMD_NODENAME\" ]; do sleep 0.05; done;; esac
        exec g++ \"$@\"";
    let compiler = project.write_script("hooked/g++", hook);
    let rules =
        format!("all: a.o b.o c.o d.o\n%.o: %.cu\n\tnvcc -w -ccbin {} -c $<\n", compiler.display());
    project.write("Makefile", rules);
    Some(project)
}

fn make(project: &Project, line: &str) -> Command {
    command(project, &format!("exec -- {} {line}", tests::program("make").display()), &Vec::new())
}

fn on<'a>(slurm: &Slurm, launcher: &str, command: &'a mut Command) -> &'a mut Command {
    command.envs([slurm.variable()]).env("CUDA_LINK_REMOTE", launcher)
}

fn objects(project: &Project) -> [Vec<u8>; 4] {
    SOURCES.map(|name| project.read(&format!("{name}.o")))
}

#[test]
fn a_build_outlives_a_node_and_gives_the_objects_of_a_local_one() {
    let (mut slurm, project) = need!(Slurm::start().zip(project()));
    project.write("hold", "");
    let mut build = make(&project, "-j4");
    on(&slurm, "srun -c 1", &mut build).stdout(Stdio::null()).stderr(Stdio::piped());
    let build = build.spawn().unwrap();
    let is_compiling = |node| project.path(node).exists();
    wait_until("both nodes compile", || ["on-n1", "on-n2"].into_iter().all(is_compiling));
    wait_until("all four run", || slurm.ask("squeue -h -tR").lines().count() == 4);
    slurm.kill_second_node();
    std::fs::remove_file(project.path("hold")).unwrap();
    let output = build.wait_with_output().unwrap();
    let log = text(&output.stderr);
    assert!(output.status.success() && log.contains("sources compiled on the cluster: 2"), "{log}");
    assert!(warnings(&output).len() == 1 && is_compiling("on-here"), "{log}");
    let remote = objects(&project);

    // All three machines wrote to one folder, which now serves every source whole.
    let again = text(&succeed(&mut make(&project, "-B -j4")).stderr);
    assert!(
        again.contains(" 0 kernels compiled, 4 reused") && objects(&project) == remote,
        "{again}"
    );
    succeed(project.clean(&mut make(&project, "-B -j4")));
    assert!(objects(&project) == remote);
}

#[test]
fn a_signal_cancels_the_job() {
    let (slurm, project) = need!(Slurm::start().zip(project()));
    project.write("hold", "");
    let line = format!("-ccbin {} -c a.cu", project.path("hooked/g++").display());
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let _ = std::fs::remove_file(project.path("on-n1"));
        let mut child = on(&slurm, "srun -w n1", &mut project.ours(&line)).spawn().unwrap();
        wait_until("the node compiles", || project.path("on-n1").exists());
        // SAFETY: the call takes plain numbers, and the process is our own child.
        unsafe { libc::kill(child.id().cast_signed(), signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        wait_until("the job ends", || {
            slurm.ask("squeue -h").is_empty() && slurm.jobs_on("n1").is_empty()
        });
        assert!(!project.path("a.o").exists() && !project.path("on-here").exists());
    }
}

#[test]
fn a_node_keeps_to_the_cores_and_the_memory_of_its_job() {
    let (slurm, project) = need!(Slurm::start().zip(Project::new("13.0")));
    // Each run of the preprocessor on the node waits a while for another, and notes if one comes.
    let hook = "case \"$SLURMD_NODENAME $*\" in n?*-E*k.cu*)
        mkdir running 2>/dev/null || { touch met; exec g++ \"$@\"; }
        for turn in $(seq $(cat turns)); do [ -e met ] || sleep 0.1; done; rmdir running;; esac
        exec g++ \"$@\"";
    let line = format!("-w -ccbin {} -c k.cu", project.write_script("hooked/g++", hook).display());
    project.write("k.cu", large("k"));
    for (launcher, runs_two) in
        [("srun -c 1", false), ("srun -c 2 --mem 100M", false), ("srun -c 2", true)]
    {
        project.write("turns", if runs_two { "600" } else { "10" });
        let mut compile = project.ours(&line);
        let output =
            succeed(on(&slurm, launcher, project.clean(&mut compile)).env("CUDA_LINK_JOBS", "8"));
        assert_eq!(
            (project.path("met").exists(), text(&output.stderr)),
            (runs_two, String::new()),
            "{launcher}"
        );
    }
}
