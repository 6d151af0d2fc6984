//! Kernels as clang compiles them.

use std::process::Command;

use cuda_link::Input;

use crate::compiled;

const CLANG: &str = "clang-19";

/// `waves.cu` as PTX, text IR or bitcode, by the ending of `name`: `.ptx`, `.ll` or `.bc`.
pub fn waves(name: &str) -> Option<Input> {
    let form: &[&str] = match name.rsplit('.').next() {
        Some("ptx") => &["-S"],
        Some("ll") => &["-S", "-emit-llvm"],
        _ => &["-c", "-emit-llvm"],
    };
    waves_with(name, &[&["--cuda-device-only", "--cuda-gpu-arch=sm_75"], form].concat())
}

/// What clang makes of `waves.cu` with these flags. Skips if it is not installed.
pub fn waves_with(name: &str, flags: &[&str]) -> Option<Input> {
    let source = std::fs::read(crate::input("compilers/waves.cu")).expect("the source");
    let bytes = compiled::once((&source, flags), || {
        let folder = tempfile::tempdir().expect("a temporary folder");
        std::fs::write(folder.path().join("waves.cu"), &source).expect("room for the source");
        let mut clang = Command::new(crate::program(CLANG));
        clang
            .current_dir(&folder)
            .args("-x cuda -nocudainc -nocudalib -O2 waves.cu -o out".split(' '));
        let Ok(output) = clang.args(flags).output() else {
            crate::skip_unless_strict(&format!("run `cargo xtask test`, which fetches {CLANG}"));
            return None;
        };
        assert!(output.status.success(), "{output:?}");
        Some(std::fs::read(folder.path().join("out")).expect("clang's output"))
    });
    Some(Input::new(name, bytes?))
}
