//! The worker process, with an nvJitLink that fails on cue.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use cuda_link::link::{Linked, Linker};
use cuda_link::{Arch, CancelToken, ErrorKind, Input, Worker};
use tests::{answer_ptx, clean_command, command};

use crate::support::{Scratch, edited, need, refused, toolchain_of, wait_until, whole_answer};

fn cued(cue: &str) -> Input {
    edited(&whole_answer(), ".version", &format!("// cue: {cue}\n.version"))
}

fn faulty(scratch: &Scratch) -> Option<Linker> {
    let toolchain = toolchain_of(&scratch.faulty_nvjitlink(&[])?, None);
    Some(Linker::new(Arch::SM_90).toolchain(&toolchain).worker(&tests::worker()))
}

/// The process that did the link, as it printed.
fn process_of(linked: &Linked) -> u32 {
    linked.info_log().split(' ').nth(1).unwrap().parse().unwrap()
}

fn is_running(process: u32) -> bool {
    fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

fn hung_process(scratch: &Scratch) -> u32 {
    let read = || {
        fs::read_to_string(scratch.path("result.cubin.hung")).ok()?.strip_suffix('\n')?.parse().ok()
    };
    wait_until("the worker hangs", || read().is_some());
    read().unwrap()
}

#[test]
fn it_is_reused_replaced_when_it_dies_and_ends_with_its_owner() {
    let scratch = Scratch::new();
    let base = need!(faulty(&scratch));
    let link = |cue| base.clone().input(cued(cue)).link();
    let mut process = process_of(&link("none").unwrap());
    assert_ne!(process, std::process::id());
    assert_eq!(process_of(&link("none").unwrap()), process);

    for (cue, kind, word) in [
        ("crash", ErrorKind::Crashed, "SIGSEGV"),
        ("exit", ErrorKind::Crashed, "exit status: 0"),
        ("fail", ErrorKind::Rejected, "error 4"),
    ] {
        let error = refused(link(cue), kind, &[word, "libnvJitLink.so.13"]);
        assert!(error.log().starts_with("process "), "{error}");
        assert!(!is_running(process));
        process = process_of(&link("none").unwrap());
    }

    assert!(Command::new("kill").args(["-KILL", &process.to_string()]).status().unwrap().success());
    process = process_of(&link("none").unwrap());
    assert!(is_running(process));
    drop(base);
    assert!(!is_running(process));
}

#[test]
fn a_link_with_extended_splitting_has_a_process_to_itself() {
    let (scratch, [lto_ir, _]) = (Scratch::new(), need!(tests::answer_lto_ir()));
    let base = need!(faulty(&scratch)).input(lto_ir);
    let shared = process_of(&base.link().unwrap());
    let own = process_of(&base.clone().split_compile_extended(2).link().unwrap());
    assert!(own != shared && !is_running(own));
    assert_eq!(process_of(&base.link().unwrap()), shared);
}

#[test]
fn what_nvidia_prints_joins_the_log_and_not_the_result() {
    let scratch = Scratch::new();
    let linked = need!(faulty(&scratch)).input(cued("stdout")).link().unwrap();
    assert!(linked.info_log().ends_with("a line on stdout\n"));
    assert_eq!(linked.bytes(), fs::read(scratch.path("result.cubin")).unwrap());
}

#[test]
fn a_hang_ends_at_the_time_limit() {
    let scratch = Scratch::new();
    let base = need!(faulty(&scratch));
    let result = base.clone().input(cued("hang")).timeout(Duration::from_secs(3)).link();
    refused(result, ErrorKind::TimedOut, &["3s", "| process "]);
    assert!(!is_running(hung_process(&scratch)));
    base.input(cued("none")).timeout(Duration::MAX).link().unwrap();
}

#[test]
fn the_time_limit_covers_sending_to_a_stopped_worker() {
    // The jobs of other tests could make the idle worker give way to a new one.
    if !tests::in_own_process(|_| {}) {
        return;
    }
    let scratch = Scratch::new();
    let base = need!(faulty(&scratch));
    let process = process_of(&base.clone().input(cued("none")).link().unwrap());
    assert!(Command::new("kill").args(["-STOP", &process.to_string()]).status().unwrap().success());
    let large = base.input(cued(&"long ".repeat(1 << 20))).timeout(Duration::from_secs(3));
    refused(large.link(), ErrorKind::TimedOut, &[]);
    assert!(!is_running(process));
}

#[test]
fn a_hang_ends_when_cancelled_and_holds_up_no_other_link() {
    let (scratch, token) = (Scratch::new(), CancelToken::new());
    let base = need!(faulty(&scratch));
    let hanging = base.clone().input(cued("hang")).cancel_on(&token);
    let thread = std::thread::spawn(move || hanging.link());
    let process = hung_process(&scratch);
    base.clone().input(cued("none")).link().unwrap();
    token.cancel();
    refused(thread.join().unwrap(), ErrorKind::Cancelled, &[]);
    assert!(!is_running(process));
    refused(base.input(cued("none")).cancel_on(&token).link(), ErrorKind::Cancelled, &[]);
}

#[test]
fn a_hung_worker_ends_when_its_parent_is_killed() {
    let scratch = Scratch::new();
    let mut link = command();
    link.env("CUDA_DYN_NVJITLINK", need!(scratch.faulty_nvjitlink(&[]))).stderr(Stdio::null());
    link.args(["link", "--arch=90", "--no-cache", "-o"])
        .arg(scratch.path("out"))
        .arg(scratch.save(&cued("hang")));
    let mut parent = link.spawn().unwrap();
    let worker = hung_process(&scratch);
    parent.kill().unwrap();
    parent.wait().unwrap();
    wait_until("the worker ends", || !is_running(worker));
}

#[test]
fn a_plugin_in_a_c_program_survives_a_crash() {
    let scratch = Scratch::new();
    let library = need!(scratch.faulty_nvjitlink(&[]));
    let plugin = tests::executable().with_file_name("examples/libplugin.so");
    if !plugin.exists() {
        return tests::skip_unless_strict("run `cargo build -p tests --examples` first");
    }
    tests::build_program("plugin_host.c", &scratch.path("host"), &["-ldl"]);
    let inputs = ["none", "crash", "none"].map(|cue| scratch.write(cue, cued(cue).bytes()));
    let mut host = clean_command(&scratch.path("host"));
    let output = host
        .env("CUDA_DYN_NVJITLINK", library)
        .arg(plugin)
        .arg(tests::executable())
        .args(inputs)
        .output()
        .unwrap();
    let size = fs::metadata(scratch.path("result.cubin")).unwrap().len();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        format!("{size}\n-1\n{size}\n"),
        "{output:?}"
    );
    assert!(output.status.success() && output.stderr.starts_with(b"Crashed"));
}

#[test]
fn a_missing_hook_is_an_error() {
    // Another test calls the hook.
    if tests::in_own_process(|_| ()) {
        refused(Worker::current_exe(), ErrorKind::Worker, &["Worker::hook()"]);
    }
}

#[test]
fn a_wrong_executable_is_an_error() {
    let scratch = Scratch::new();
    let base = need!(faulty(&scratch)).input(cued("none"));
    let other_version =
        scratch.script("old", r#"printf '%s\017\0\0\0\0\0\0\0cuda-link 0.0.1%s' "$2" "$2""#);
    let other_source =
        scratch.script("edited", r#"printf '%s\017\0\0\0\0\0\0\0cuda-link 0.1.0%s' "$2" "$2""#);
    for (executable, word) in [
        (scratch.path("absent"), "did not start"),
        (scratch.script("other", "echo unknown argument"), "unknown argument"),
        (other_version, "is cuda-link 0.0.1"),
        (other_source, "is cuda-link 0.1.0"),
    ] {
        refused(
            base.clone().worker(&Worker::executable(executable)).link(),
            ErrorKind::Worker,
            &[word],
        );
    }
}

#[test]
fn a_set_user_id_program_serves_no_jobs_and_takes_no_cache_folder() {
    use std::os::unix::fs::{PermissionsExt, chown};
    let scratch = Scratch::new();
    let program = scratch.path("privileged");
    assert!(
        Command::new("install").arg(tests::executable()).arg(&program).status().unwrap().success()
    );
    let serve = || {
        Command::new(&program)
            .args(["__cuda-link-worker", "<marker>"])
            .output()
            .unwrap()
            .status
            .code()
    };
    let cache_folder = || {
        let mut info = Command::new(&program);
        info.env("CUDA_LINK_CACHE_DIR", scratch.path("cache")).args(["cache", "info"]);
        crate::support::json(&mut info).0["path"].clone()
    };
    assert_eq!(serve(), Some(0));
    assert!(cache_folder().is_string());
    if chown(&program, Some(12345), None).is_err() {
        return tests::skip("only root can stage another user's program");
    }
    fs::set_permissions(&program, fs::Permissions::from_mode(0o4755)).unwrap();
    assert_eq!(serve(), Some(2));
    assert!(cache_folder().is_null());
}

#[test]
fn a_time_limit_without_a_worker_is_an_error() {
    let linker = Linker::new(Arch::SM_90).inputs(answer_ptx()).timeout(Duration::from_secs(1));
    refused(linker.link(), ErrorKind::InvalidArgument, &["worker"]);
}
