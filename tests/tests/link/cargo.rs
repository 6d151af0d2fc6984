//! When the real Cargo runs a build script again, and when it rests.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Output;

use tests::{Release, clean_command, release};

use crate::support::{Scratch, need};

/// The crate supports a Rust from before `cargo::` lines.
const MANIFEST: &str = r#"
package = { name = "dependant", version = "0.0.0", edition = "2021", rust-version = "1.70" }
lib.path = "lib.rs"
[workspace]
"#;

/// It hands over to the example, so that Cargo need not build cuda-link again.
const SCRIPT: &str = r#"
use std::{env::var, fs, process::Command};
fn main() {
    let out = var("OUT_DIR").unwrap();
    fs::write("target/out-dir", &out).unwrap();
    fs::create_dir_all(format!("{out}/made")).unwrap();
    fs::write(format!("{out}/made/made.h"), "").unwrap();
    let mut script = Command::new(var("SCRIPT").unwrap());
    script.env("INCLUDE_FOLDERS", var("INCLUDE_FOLDERS").unwrap().replace("OUT_DIR", &out));
    assert!(script.arg("kernels").status().unwrap().success());
}"#;

/// A crate outside the workspace whose script builds its `kernels` folder.
pub(crate) struct Crate {
    folder: PathBuf,
    cuda: PathBuf,
    include_folders: Vec<PathBuf>,
}

impl Crate {
    pub(crate) fn new(folder: PathBuf, release: &Release, include_folders: &[PathBuf]) -> Self {
        for (name, text) in [("Cargo.toml", MANIFEST), ("build.rs", SCRIPT), ("lib.rs", "")] {
            fs::write(folder.join(name), text).unwrap();
        }
        Self { folder, cuda: release.root.clone(), include_folders: include_folders.into() }
    }

    pub(crate) fn try_build(&self) -> Output {
        let mut cargo = clean_command(env!("CARGO").as_ref());
        cargo.current_dir(&self.folder).args(["check", "--verbose", "--offline", "--color=never"]);
        cargo.env("CARGO_TARGET_DIR", self.folder.join("target")).env("CUDA_DYN_ROOT", &self.cuda);
        cargo.env("CUDA_LINK_CACHE_DIR", self.folder.join("target/cache"));
        cargo.env("CUDA_LINK_ARCH", "sm_90").env("SCRIPT", tests::built("examples/build_script"));
        let folders = std::env::join_paths(&self.include_folders).unwrap();
        cargo.env("INCLUDE_FOLDERS", folders).output().unwrap()
    }

    /// Tells whether the script ran.
    #[track_caller]
    pub(crate) fn build(&self) -> bool {
        let output = self.try_build();
        let told = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{told}");
        told.lines().any(|line| line.contains("Running") && line.ends_with("build-script-build`"))
    }

    pub(crate) fn fatbin(&self, name: &str) -> Vec<u8> {
        let out_dir = fs::read_to_string(self.folder.join("target/out-dir")).unwrap();
        fs::read(format!("{out_dir}/kernels/{name}.fatbin")).unwrap()
    }
}

#[test]
fn the_script_runs_again_for_each_change_that_counts_and_then_rests() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let kernel = r#"
        #include <made.h>
        #include "../../outside/all.h"
        #if __has_include("../../outside/flag.h")
        #define FLAG 1000
        #else
        #define FLAG 0
        #endif
        extern "C" __global__ void store(int* out) { *out = A + B + C + D + FLAG; }"#;
    scratch.write("crate/kernels/k.cu", kernel);
    scratch.write(
        "outside/all.h",
        "#include \"a.h\"\n#include <b.h>\n#include <project/d.h>\n#include \"links/c.h\"",
    );
    scratch.write("crate/b.h", "#define B 10");
    scratch.write("crate/d.h", "#define D 10000");
    scratch.write("ready/d.h", "#define D 20000");
    scratch.write("last/a.h", "#define A 1");
    // These are older than every build, so their own times tell Cargo nothing.
    scratch.write("ready/absent/b.h", "#define B 20");
    scratch.write("ready/a.h", "#define A 2");
    scratch.write("ready/flag.h", "");
    for number in 1..4 {
        scratch.write(&format!("v{number}/value.h"), format!("#define C {number}00"));
    }
    fs::create_dir(scratch.path("outside/links")).unwrap();
    let link = |target: &str, name: &str| {
        let _ = fs::remove_file(scratch.path(name));
        symlink(scratch.path(target), scratch.path(name)).unwrap();
    };
    link("crate", "last/project");
    link("v1", "current");
    link("current/value.h", "outside/links/c.h");
    let folders = ["absent".into(), ".".into(), "OUT_DIR/made".into(), scratch.path("last")];
    let dependant = Crate::new(scratch.path("crate"), &release, &folders);
    let rename = |from, to| fs::rename(scratch.path(from), scratch.path(to)).unwrap();

    let changes: [(&str, &dyn Fn()); 9] = [
        ("the first build", &|| {}),
        ("a header beside the manifest is edited", &|| {
            _ = scratch.write("crate/b.h", "#define B 30")
        }),
        ("an include folder appears", &|| rename("ready/absent", "crate/absent")),
        ("a header appears before the one in use", &|| rename("ready/a.h", "outside/a.h")),
        ("a link to a folder is pointed elsewhere", &|| link("v2", "current")),
        ("a link to a file is pointed elsewhere", &|| link("v3/value.h", "outside/links/c.h")),
        ("a file appears for __has_include", &|| rename("ready/flag.h", "outside/flag.h")),
        ("a link to the crate is pointed elsewhere", &|| link("ready", "last/project")),
        ("a header goes", &|| rename("outside/a.h", "ready/a.h")),
    ];
    let mut results = Vec::new();
    for (what, change) in changes {
        change();
        assert!(dependant.build() && !results.contains(&dependant.fatbin("k")), "stale: {what}");
        results.push(dependant.fatbin("k"));
        scratch.write("crate/notes.md", what);
        assert!(!dependant.build(), "restless: {what}");
    }
}
