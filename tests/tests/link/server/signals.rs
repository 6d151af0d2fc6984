//! Signals, and what else the surroundings may do to a link.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use libc::{SIGHUP, SIGINT, SIGKILL, SIGTERM};

use super::*;

fn send(target: i32, signal: i32) {
    // SAFETY: the target is a process, or a group, that this test started.
    assert_eq!(unsafe { libc::kill(target, signal) }, 0);
}

fn left_running(scratch: &Scratch) -> Vec<u32> {
    processes::with_variable(&format!("TMPDIR={}", scratch.path("tmp").display()))
}

#[test]
fn a_hundred_signals_at_random_moments_leave_no_process_and_no_file() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let source = Input::cuda_cpp("k.cu", "#include <cuda_fp16.h>\n__global__ void k() {}");
    let inputs = [vec![tests::downloads().join("candle/conv.ptx")], vec![scratch.save(&source)]];
    let inputs = [inputs[0].clone(), inputs.concat()];
    let mut moment = 1_u64;
    for turn in 0..100 {
        let mut command = link_command(&scratch, &release);
        command.args(&inputs[turn % 2]).process_group(0).stderr(Stdio::null());
        // A job in the background, or under `nohup`, inherits them as ignored.
        let heed = || {
            for signal in [SIGINT, SIGHUP] {
                // SAFETY: this names no handler.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            Ok(())
        };
        // SAFETY: `signal` may be called after a fork.
        unsafe { command.pre_exec(heed) };
        let (mut child, signal) = (command.spawn().unwrap(), [SIGINT, SIGTERM, SIGHUP][turn % 3]);
        moment = moment * 48_271 % 0x7fff_ffff;
        std::thread::sleep(Duration::from_micros(moment % 400_000));
        // As a terminal sends it, or as `kill` does.
        send(child.id().cast_signed() * if turn % 4 < 2 { -1 } else { 1 }, signal);
        assert_eq!(child.wait().unwrap().signal(), Some(signal), "turn {turn}");
        assert_eq!(
            (left_running(&scratch), files_in(&scratch, "tmp")),
            (vec![], vec![]),
            "turn {turn}"
        );
        assert_eq!(files_in(&scratch, "").len(), 2, "only the source and the temporary folder");
    }
}

#[test]
fn children_end_when_the_command_is_killed_outright_and_the_next_one_sweeps() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let ptxas = wrapped_ptxas(&scratch, &release, "sleep 1000 & echo $! > $here/grandchild; wait");
    let command = || {
        let mut command = link_command(&scratch, &release);
        command.arg(scratch.save(&whole_answer())).stderr(Stdio::null());
        command
    };
    let mut child = command().env("CUDA_DYN_PTXAS", ptxas).spawn().unwrap();
    assert!(processes::is_running(noted_process(&scratch, "grandchild")));
    assert!(command().status().unwrap().success());
    assert_eq!(files_in(&scratch, "tmp").len(), 1, "a folder in use stays");

    send(child.id().cast_signed(), SIGKILL);
    child.wait().unwrap();
    wait_until("its children end", || left_running(&scratch).is_empty());
    assert_eq!(files_in(&scratch, "tmp").len(), 1);
    assert!(command().status().unwrap().success() && files_in(&scratch, "tmp").is_empty());
}

#[test]
fn a_signal_that_was_ignored_stays_so() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let ptxas = wrapped_ptxas(&scratch, &release, "kill -HUP $PPID; sleep 0.1");
    let mut command = link_command(&scratch, &release);
    // SAFETY: the child makes one system call.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(SIGHUP, libc::SIG_IGN))) };
    let output = command.env("CUDA_DYN_PTXAS", ptxas).arg(scratch.save(&whole_answer())).output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");
}

#[test]
fn a_host_that_handles_ctrl_c_keeps_its_link() {
    static WAS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
    extern "C" fn note(_: i32) {
        WAS_INTERRUPTED.store(true, Ordering::Relaxed);
    }
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    if !in_own_process(|command| _ = command.process_group(0)) {
        return;
    }
    // SAFETY: the handler only stores to an atomic.
    unsafe { libc::signal(SIGINT, note as extern "C" fn(i32) as libc::sighandler_t) };
    let ptxas =
        wrapped_ptxas(&scratch, &release, "echo >> $here/runs; kill -INT -$PPID; sleep 0.1");
    let linker = linker_with(&release, ptxas).input(sample("unpinned-kernel.ll"));
    let worker = tests::worker();
    assert_eq!(kernel_names(&linker.worker(&worker).link().unwrap()), ["grow"]);
    assert!(WAS_INTERRUPTED.load(Ordering::Relaxed));
    assert_eq!(std::fs::read(scratch.path("runs")).unwrap().len(), 1);
    assert_eq!(processes::children(std::process::id()).len(), 1, "the idle worker lives on");
}

#[test]
fn a_relative_or_empty_temporary_folder_works() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let source = scratch.write("src/k.cu", "#include <cuda_fp16.h>\n__global__ void k() {}");
    for folder in ["tmp", ""] {
        let mut command = link_command(&scratch, &release);
        command.current_dir(scratch.path("")).env("TMPDIR", folder);
        let (report, _) =
            json(command.arg("--lto=false").args([&source, &scratch.save(&whole_answer())]));
        assert_eq!((&report["error"], &report["warnings"]), (&().into(), &serde_json::json!([])));
        assert!(report["ptxas"].is_string() && files_in(&scratch, "tmp").is_empty());
    }
}

#[test]
fn the_time_limit_covers_a_pipe_that_stalls() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let (reader, _writer) = std::io::pipe().unwrap();
    let (report, _) =
        json(link_command(&scratch, &release).args(["--timeout=0.3", "/dev/stdin"]).stdin(reader));
    assert_eq!([&report["error"]["kind"], &report["error"]["input"]], ["timed_out", "/dev/stdin"]);
}
