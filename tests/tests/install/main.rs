//! `cuda-link install`. Each test starts from a real install that has lost its smallest wheel.
#![cfg(target_os = "linux")]

mod index;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use self::index::{Answer, Index};

struct Home {
    folder: TempDir,
    index: Index,
}

impl Home {
    fn new(answers: &[Answer]) -> Option<Self> {
        let release = tests::release("13.0")?;
        let wheel = tests::downloads().join("wheel").read_dir().ok().and_then(|mut files| {
            files.find_map(|file| {
                Some(file.ok()?.path()).filter(|path| path.extension() == Some("whl".as_ref()))
            })
        });
        if wheel.is_none() {
            tests::skip_unless_strict("the wheel to serve is absent: run `cargo xtask test`");
        }
        // Hard links need the same file system.
        let folder = TempDir::new_in(std::path::absolute(tests::downloads()).unwrap()).unwrap();
        let home = Self { folder, index: Index::start(&wheel?, answers) };
        fs::create_dir_all(home.release().parent().unwrap()).unwrap();
        succeed(Command::new("cp").arg("-al").arg(release.root).arg(home.release()));
        fs::remove_file(home.header()).unwrap();
        Some(home)
    }

    fn release(&self) -> PathBuf {
        self.folder.path().join(format!("cuda-link/cuda-{}/13.0", std::env::consts::ARCH))
    }

    fn header(&self) -> PathBuf {
        self.release().join("nvidia/cu13/include/crt/mma.hpp")
    }

    fn command(&self, line: &str) -> Command {
        let mut command = tests::command();
        for name in ["all_proxy", "http_proxy", "https_proxy", "no_proxy", "pip_proxy"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        command.env(
            "PIP_INDEX_URL",
            format!("http://me:se%40cret@127.0.0.1:{}/simple", self.index.port),
        );
        command.args(line.split(' ')).env("XDG_DATA_HOME", self.folder.path());
        command
    }

    /// Starts an install, and returns once it has written a line with this word.
    fn start_until(&self, word: &str) -> Child {
        let mut child = self
            .command("install 13.0")
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains(word)), "it never said {word}");
        child
    }

    fn leftovers(&self) -> bool {
        self.release().with_file_name(".13.0.work").exists()
    }
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{text}");
    text
}

#[track_caller]
fn fails(command: &mut Command, words: &str) {
    let output = command.output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && text.contains(words) && !text.contains("cret"), "{text}");
}

#[test]
fn the_umask_says_who_may_use_an_install() {
    use std::os::unix::{fs::PermissionsExt, process::CommandExt};
    for umask in [0o022, 0o077] {
        let Some(home) = Home::new(&[Answer::Whole]) else { return };
        let folder = home.header().parent().unwrap().to_owned();
        fs::remove_dir_all(&folder).unwrap();
        let mut install = home.command("install 13.0");
        let confine = move || {
            // SAFETY: it only sets a number.
            unsafe { libc::umask(umask) };
            Ok(())
        };
        // SAFETY: the child makes one system call.
        succeed(unsafe { install.pre_exec(confine) });
        let mode = |path: PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!([folder, home.header()].map(mode), [0o777 & !umask, 0o666 & !umask]);
    }
}

#[test]
fn it_fetches_what_is_missing_and_can_list_and_remove() {
    let Some(home) = Home::new(&[Answer::Cut, Answer::Whole]) else { return };
    let list = || {
        serde_json::from_str::<Value>(&succeed(&mut home.command("install --list --json"))).unwrap()
    };
    assert_eq!(list()["installed"][0]["parts"].as_array().unwrap().len(), 7);

    let told = succeed(&mut home.command("install 13.0"));
    assert!(told.contains("licence: https://docs.nvidia.com") && !told.contains("cret"), "{told}");
    assert!(home.header().is_file() && !home.leftovers());
    let requests = home.index.requests.lock().unwrap().clone();
    assert!(
        requests[0].starts_with("GET /simple/nvidia-cuda-crt/ ")
            && requests[1].contains(".whl?a=1&b=2 ")
    );
    // That is `me:se@cret`.
    assert!(requests.iter().all(|head| head.contains("Basic bWU6c2VAY3JldA==")), "{requests:?}");

    succeed(&mut home.command("install 13.0"));
    assert_eq!(home.index.downloads(), 2);
    assert_eq!(list()["installed"][0]["parts"].as_array().unwrap().len(), 8);

    succeed(&mut home.command("install --remove 13.0"));
    assert!(
        list()["installed"] == serde_json::json!([])
            && !home.release().exists()
            && !home.leftovers()
    );
    fails(&mut home.command("install --remove 13.0"), "CUDA 13.0 is not in");
}

#[test]
fn discovery_takes_it_last_and_its_errors_name_the_command() {
    let Some(home) = Home::new(&[Answer::Whole]) else { return };
    let Some(other) = tests::release("13.1") else { return };
    if cuda_link::nvcc::find().is_ok() {
        return tests::skip("this machine has a CUDA of its own, which comes first");
    }
    let found = |command: &mut Command| {
        serde_json::from_str::<Value>(&succeed(command)).unwrap()["found_via"].clone()
    };
    assert_eq!(found(&mut home.command("which nvcc --json")), "installed");
    assert_eq!(
        found(home.command("which nvcc --json").env("PYTHONPATH", &other.root)),
        "PYTHONPATH"
    );
    fails(&mut home.command("which crt-headers"), "fix: run `cuda-link install 13.0`");
    fails(
        home.command("which nvrtc").env("XDG_DATA_HOME", "/absent"),
        "with no Python, `cuda-link install ",
    );
    assert_eq!(home.index.requests.lock().unwrap().len(), 0, "nothing else downloads");
}

#[test]
fn a_file_with_another_hash_is_never_unpacked() {
    let Some(home) = Home::new(&[Answer::Altered, Answer::Refused]) else { return };
    fails(&mut home.command("install 13.0"), "that is not NVIDIA's");
    fails(&mut home.command("install 13.0"), "401");
    assert!(!home.header().exists());
    fails(&mut home.command("install 12.7"), "choose from 12.0, 12.1");
    fails(&mut home.command("install 13.0 --with curand"), "401");
    fails(
        home.command("install 13.0").env("PIP_INDEX_URL", "se:cret@"),
        "PIP_INDEX_URL is not an address",
    );
}

#[test]
fn a_killed_run_and_two_at_once_end_in_one_whole_install() {
    let Some(home) = Home::new(&[Answer::Stalled]) else { return };
    let mut killed = home.start_until("Fetching");
    killed.kill().and_then(|()| killed.wait()).unwrap();
    assert!(home.leftovers() && !home.header().exists());

    let both = [home.start_until("Fetching"), home.start_until("Waiting")];
    *home.index.answers.lock().unwrap() = vec![Answer::Whole];
    assert!(both.into_iter().all(|mut child| child.wait().unwrap().success()));
    assert!(home.header().is_file() && !home.leftovers());
    assert_eq!(home.index.downloads(), 2);
}

#[test]
fn it_goes_through_a_proxy() {
    for variable in ["http_proxy", "PIP_PROXY"] {
        let Some(home) = Home::new(&[Answer::Whole]) else { return };
        let proxy = Index::start(&home.index.path, &[Answer::Whole]);
        succeed(
            home.command("install 13.0").env(variable, format!("http://127.0.0.1:{}", proxy.port)),
        );
        assert_eq!((proxy.downloads(), home.index.downloads()), (1, 0));
    }
}

#[test]
fn without_a_release_it_picks_the_newest_that_the_driver_and_the_gpus_run() {
    let Some(home) = Home::new(&[Answer::Refused]) else { return };
    for (version, gpus, expected) in [
        (13010, "90", "Choosing CUDA 13.1"),
        (13000, "90,70", "Choosing CUDA 12.9"),
        (12070, "86", "Choosing CUDA 12.6"),
        (11080, "86", "no CUDA from 12.0 on suits"),
    ] {
        let driver = home.folder.path().join(format!("libcuda.so.{version}"));
        tests::build_library(
            "gpus_driver.c",
            &driver,
            &[&format!("-DVERSION={version}"), &format!("-DARCHES={gpus}")],
        );
        fails(home.command("install").env("CUDA_DYN_DRIVER", driver), expected);
    }
}
