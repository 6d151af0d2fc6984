//! A compiler that is killed, and a system that has run out of something.

use std::os::unix::process::CommandExt;

use cuda_link::Worker;

use super::*;

const DIES_ONCE: &str = "[ -e $here/died ] || { touch $here/died; kill -KILL $$; }";
const DIES: &str = "echo >> $here/runs; kill -KILL $$";

#[test]
fn a_killed_compiler_gets_one_more_try() {
    let release = need!(release("13.0"));
    for is_worker in [false, true] {
        let link = |scratch: &Scratch, first: &str| {
            let (here, real) = (scratch.path(""), tests::executable());
            let worker = || {
                scratch.script("worker", &format!("here={here:?}\n{first}\nexec {real:?} \"$@\""))
            };
            match is_worker {
                true => linker(&release)
                    .worker(&Worker::executable(worker()))
                    .inputs(tests::answer_ptx()),
                false => linker_with(&release, wrapped_ptxas(scratch, &release, first))
                    .input(whole_answer()),
            }
            .link()
        };
        let scratch = Scratch::new();
        assert_eq!(kernel_names(&link(&scratch, DIES_ONCE).unwrap()), ["answer"]);
        assert!(scratch.path("died").exists());

        let scratch = Scratch::new();
        let words = ["killed from outside", "again when it ran alone", "fewer jobs"];
        let error = refused(link(&scratch, DIES), ErrorKind::Crashed, &words);
        assert!(error.is_out_of_resources() && !error.to_string().contains("damaged"), "{error}");
        assert_eq!(std::fs::read(scratch.path("runs")).unwrap().len(), 2);
    }
}

/// The messages of the links that fail under each of these limits. All must be shortages.
fn failures(
    resource: libc::__rlimit_resource_t,
    limits: &[u64],
    user: Option<u32>,
) -> Option<String> {
    let (release, mut messages) = (release("13.0")?, String::new());
    for &limit in limits {
        let scratch = Scratch::new();
        let mut command = link_command(&scratch, &release);
        command.args(tests::answer_ptx().map(|input| scratch.save(&input)));
        let confine = move || {
            let limits = libc::rlimit { rlim_cur: limit, rlim_max: limit };
            // SAFETY: the pointer is to a live value.
            assert_eq!(unsafe { libc::setrlimit(resource, &limits) }, 0);
            Ok(())
        };
        // SAFETY: the child makes one system call.
        unsafe { command.pre_exec(confine) };
        if let Some(user) = user {
            assert!(
                Command::new("chmod")
                    .args(["-R", "a+rwX"])
                    .arg(scratch.path(""))
                    .status()
                    .unwrap()
                    .success()
            );
            command.uid(user);
        }
        let output = command.arg("--json").output().ok()?;
        let report: serde_json::Value = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{limit}: {output:?}"));
        if let Some(error) = report.get("error") {
            assert_eq!(error["out_of_resources"], true, "{limit}: {error}");
            messages += &format!("{} {}\n", error["message"], error["fix"]);
        }
    }
    assert!(!messages.contains("hook") && !messages.contains("install"), "{messages}");
    Some(messages)
}

#[test]
fn running_out_of_descriptors_is_named() {
    let messages = need!(failures(libc::RLIMIT_NOFILE, &[4, 5, 6, 7, 8, 9, 10], None));
    assert!(messages.contains("file descriptors") && messages.contains("ulimit -n"), "{messages}");
}

#[test]
fn running_out_of_address_space_is_named() {
    let messages = need!(failures(libc::RLIMIT_AS, &[64 << 20, 128 << 20, 192 << 20], None));
    assert!(messages.contains("ulimit -v"), "{messages}");
}

#[test]
fn running_out_of_processes_is_named() {
    // SAFETY: it only returns a number. The limit does not bind root.
    let user = (unsafe { libc::geteuid() } == 0).then_some(54_321);
    match failures(libc::RLIMIT_NPROC, &[1, 2, 3, 4], user) {
        Some(messages) => assert!(messages.contains("ulimit -u"), "{messages}"),
        None => tests::skip("another user can't run the command from this folder"),
    }
}

#[test]
fn code_that_quotes_a_shortage_is_only_bad_code() {
    let Some(release) = tests::release("13.0") else { return };
    let text = ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { mov.u32 \"Too many open files\"; }";
    for relocatable in [false, true] {
        let linker =
            cuda_link::link::Linker::new(cuda_link::Arch::SM_90).toolchain(&release.toolchain());
        let linker = linker.relocatable_code(relocatable).worker(&tests::worker());
        let error = linker.input(cuda_link::Input::new("k.ptx", text)).link().unwrap_err();
        assert!(!error.is_out_of_resources() && error.line() == Some(4), "{error}");
    }
}
