//! Many processes on one cache folder.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tests::{Release, answer_ptx, command, release};

use crate::support::{Scratch, edited, json, need, padded, wait_until};

const MODULES: usize = 12;

/// A link whose `ptxas` counts its runs, and waits while the file `hold` exists.
struct Counted {
    scratch: Scratch,
    release: Release,
    inputs: Vec<PathBuf>,
}

impl Counted {
    fn new() -> Option<Self> {
        let (scratch, release) = (Scratch::new(), release("12.9")?);
        let [kernel, twice] = answer_ptx();
        let others = (2..MODULES).map(|n| edited(&twice, "twice", &format!("twice{n}")));
        let inputs = [kernel, twice.clone()].into_iter().chain(others).enumerate();
        let inputs = inputs
            .map(|(n, input)| scratch.write(&format!("{n}.ptx"), padded(&input).bytes()))
            .collect();
        Some(Self { scratch, release, inputs })
    }

    fn link(&self, output: &str) -> Command {
        let mut link = command();
        let [runs, hold] = ["runs", "hold"].map(|name| self.scratch.path(name));
        let count = format!("echo >> {runs:?}; while [ -e {hold:?} ]; do sleep 0.05; done");
        let hook = format!("[ $1 = --version ] || {{ {count}; }}");
        tests::hook_ptxas(&mut link, &self.scratch.path(""), &hook);
        link.env("CUDA_DYN_ROOT", &self.release.root);
        link.env("CUDA_LINK_CACHE_DIR", self.scratch.path("cache"))
            .env("TMPDIR", self.scratch.path(""));
        link.args(["link", "--arch=90", "-j2", "-o"])
            .arg(self.scratch.path(output))
            .args(&self.inputs);
        link
    }

    fn start(&self, output: usize) -> Child {
        self.link(&output.to_string()).stderr(Stdio::null()).spawn().unwrap()
    }

    fn runs(&self) -> usize {
        fs::read(self.scratch.path("runs")).map_or(0, |runs| runs.len())
    }
}

#[test]
fn after_one_edit_only_that_module_is_compiled() {
    let counted = need!(Counted::new());
    let link = || json(&mut counted.link("out")).0["cached"].as_bool().unwrap();
    assert_eq!((link(), counted.runs()), (false, MODULES));
    assert_eq!((link(), counted.runs()), (true, MODULES));
    fs::write(
        &counted.inputs[1],
        padded(&edited(&answer_ptx()[1], "add.s32", "mul.lo.s32")).bytes(),
    )
    .unwrap();
    assert_eq!((link(), counted.runs()), (false, MODULES + 1));

    assert!(counted.link("uncached").arg("--no-cache").output().unwrap().status.success());
    assert!(
        fs::read(counted.scratch.path("out")).unwrap()
            == fs::read(counted.scratch.path("uncached")).unwrap()
    );
}

#[test]
fn ranks_that_start_together_compile_each_module_once_though_some_are_killed() {
    let counted = need!(Counted::new());
    let hold = counted.scratch.write("hold", "");
    let mut ranks = vec![counted.start(0)];
    wait_until("the first rank compiles", || counted.runs() > 0);
    ranks.extend((1..32).map(|rank| counted.start(rank)));
    // The one that holds the claims, and some that wait.
    for rank in ranks.iter_mut().step_by(8).rev() {
        rank.kill().unwrap();
        rank.wait().unwrap();
    }
    fs::remove_file(hold).unwrap();

    let survivors = ranks.iter_mut().enumerate().filter(|(rank, _)| rank % 8 != 0);
    let results = survivors.map(|(rank, process)| {
        assert!(process.wait().unwrap().success());
        fs::read(counted.scratch.path(&rank.to_string())).unwrap()
    });
    let results: Vec<_> = results.collect();
    assert!(counted.runs() <= MODULES + 2, "{} runs", counted.runs());
    assert!(counted.link("alone").arg("--no-cache").output().unwrap().status.success());
    let expected = fs::read(counted.scratch.path("alone")).unwrap();
    assert!(results.iter().all(|result| *result == expected));
}

#[test]
fn a_full_disk_is_a_warning() {
    let counted = need!(Counted::new());
    // A limit on the size of files stands in for the disk. The result goes to a device.
    let link = counted.link("/dev/null");
    let mut limited = tests::clean_command("sh".as_ref());
    limited.envs(link.get_envs().filter_map(|(name, value)| Some((name, value?))));
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "sh"])
        .arg(link.get_program())
        .args(link.get_args());
    let (report, output) = json(limited.arg("--split=false"));
    assert!(output.status.success(), "{report}");
    assert!(report["warnings"][0].as_str().unwrap().contains("can't be written"), "{report}");
    assert_eq!(fs::read_dir(counted.scratch.path("cache/v1")).unwrap().count(), 0);
}
