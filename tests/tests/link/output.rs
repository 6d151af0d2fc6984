//! Where `-o` writes.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Output};

use tests::{Release, release, sample};

use crate::support::{Scratch, need, whole_answer};

const ELF: &[u8] = b"\x7fELF";

/// Runs a shell script in a folder that has `a.ptx` and `a.ll`. `link` links `a.ptx` to a file.
fn shell(scratch: &Scratch, release: &Release, wrapper: &[&str], script: &str) -> Output {
    scratch.write("a.ptx", whole_answer().bytes());
    scratch.write("a.ll", sample("unpinned-kernel.ll").bytes());
    let mut shell = tests::clean_command("env".as_ref());
    shell
        .current_dir(scratch.path(""))
        .env("CUDA_DYN_ROOT", &release.root)
        .env("CL", tests::executable());
    let link = "link() { \"$CL\" link --no-cache --arch 90 a.ptx -o \"$@\"; }";
    shell.args(wrapper).args(["sh", "-ec", &format!("{link}\n{script}")]).output().unwrap()
}

#[test]
fn a_source_is_never_the_output_under_any_name() {
    let release = need!(release("13.0"));
    for script in [
        "link a.ptx",
        "ln -s a.ptx soft; link soft",
        "ln a.ptx hard; link ./hard",
        "link /dev/stdout >> a.ptx",
        "\"$CL\" compile --arch 90 a.ll -o a.ll",
    ] {
        let scratch = Scratch::new();
        let output = shell(&scratch, &release, &[], script);
        assert_eq!(output.status.code(), Some(2), "{script}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("would replace the input \"a."));
        assert!(fs::read(scratch.path("a.ptx")).unwrap() == whole_answer().bytes());
        assert!(fs::read(scratch.path("a.ll")).unwrap() == sample("unpinned-kernel.ll").bytes());
    }
}

#[test]
fn a_descriptor_is_written_where_the_shell_has_got_to() {
    let release = need!(release("13.0"));
    for script in [
        "echo before > log; link /dev/stdout >> log; echo after >> log",
        "{ echo before; link /dev/stdout; echo after; } > log",
        "{ echo before; link /proc/self/fd/1; echo after; } | cat > log",
        "echo before > log; link /dev/fd/3 3>> log; echo after >> log",
        "ln -s /dev/stdout soft; { echo before; link soft; echo after; } > log",
    ] {
        let scratch = Scratch::new();
        assert!(shell(&scratch, &release, &[], &format!("link plain; {script}")).status.success());
        let [cubin, log] = ["plain", "log"].map(|name| fs::read(scratch.path(name)).unwrap());
        assert!(log == [b"before\n", &cubin[..], b"after\n"].concat(), "{script}");
    }
}

#[test]
fn links_are_written_through() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    scratch.write("deep/target", "older");
    fs::set_permissions(scratch.path("deep/target"), PermissionsExt::from_mode(0o640)).unwrap();
    fs::hard_link(scratch.write("twin", "older"), scratch.path("hard")).unwrap();
    for (target, link) in [("deep/target", "soft"), ("new", "deep/dangling"), ("loop", "loop")] {
        symlink(target, scratch.path(link)).unwrap();
    }
    let output =
        shell(&scratch, &release, &[], "link soft; link deep/dangling; link hard; link loop");
    assert!(String::from_utf8_lossy(&output.stderr).contains("form a loop"), "{output:?}");
    for name in ["deep/target", "deep/new", "twin"] {
        assert!(fs::read(scratch.path(name)).unwrap().starts_with(ELF), "{name}");
    }
    assert!(scratch.path("soft").is_symlink() && scratch.path("deep/dangling").is_symlink());
    assert_eq!(scratch.path("soft").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_bind_mount_is_written_through() {
    const OWN_MOUNTS: [&str; 3] = ["unshare", "--map-root-user", "--mount"];
    let probe = Command::new("env").args(OWN_MOUNTS).arg("true").output().unwrap();
    if !probe.status.success() {
        return tests::skip("this machine gives a process no mounts of its own");
    }
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let script = "touch outside inside; mount --bind outside inside; link inside";
    let output = shell(&scratch, &release, &OWN_MOUNTS, script);
    assert!(fs::read(scratch.path("outside")).unwrap().starts_with(ELF), "{output:?}");
}
