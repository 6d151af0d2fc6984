//! Host objects from clang's `--offload-new-driver`.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::*;

/// clang wants a whole toolkit, and takes this one that has only `ptxas`. It is written once, since
/// another test's clang may be reading it.
static TOOLKIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let toolkit = tests::compiled_folder().join("toolkit-for-clang");
    for folder in ["bin", "include", "lib64", "nvvm/libdevice"] {
        std::fs::create_dir_all(toolkit.join(folder)).unwrap();
    }
    std::fs::write(toolkit.join("include/cuda.h"), "#define CUDA_VERSION 12000\n").unwrap();
    toolkit
});

fn object_with(more: &[&str]) -> Option<Input> {
    let release = release("12.0")?;
    let paths = [("cuda", &*TOOLKIT), ("ptxas", &release.ptxas())];
    let [toolkit, ptxas] = paths.map(|(name, path)| format!("--{name}-path={}", path.display()));
    let flags = "-c --offload-new-driver -fgpu-rdc";
    let flags = flags.split(' ').chain([&*toolkit, &*ptxas]).chain(more.iter().copied());
    clang::waves_with("waves.o", &Vec::from_iter(flags))
}

fn object(more: &[&str]) -> Option<Input> {
    object_with(&[&["--cuda-gpu-arch=sm_80", "--cuda-gpu-arch=sm_90"], more].concat())
}

#[test]
fn sources_that_ld_has_joined_stay_apart() {
    let first = need!(object_with(&["--cuda-gpu-arch=sm_80"]));
    let second = need!(object_with(&["--cuda-gpu-arch=sm_86", "-Dwaves=ripples", "-Dbias=lift"]));
    let scratch = Scratch::new();
    let mut ld = std::process::Command::new("ld");
    ld.args([scratch.write("1.o", first.bytes()), scratch.write("2.o", second.bytes())]);
    assert!(ld.args(["-r", "-o"]).arg(scratch.path("both.o")).status().unwrap().success());
    let linker = Linker::new(Arch::SM_86).toolchain(&need!(release("13.0")).toolchain());
    let linked = linker.input(Input::read(scratch.path("both.o")).unwrap()).link().unwrap();
    assert_eq!(kernel_names(&linked), ["ripples", "waves"]);
}

#[test]
fn their_kernels_are_linked_or_the_flag_to_use_is_named() {
    let plain = need!(object(&["-fno-offload-lto"]));
    let found = plain.inspect(&Default::default()).unwrap();
    assert_eq!(found.architectures(), [Arch::SM_80, Arch::SM_90]);
    for release in tests::some_releases() {
        let for_arch =
            |arch| Linker::new(arch).toolchain(&release.toolchain()).input(plain.clone());
        for arch in [Arch::SM_86, Arch::SM_90] {
            let linked = for_arch(arch).input(whole_answer()).link().unwrap();
            assert_eq!(kernel_names(&linked), ["answer", "waves"]);
        }
        refused(for_arch(Arch::SM_75).link(), ErrorKind::WrongArch, &["cubin for sm_80"]);
    }

    let inspect = |input: &Input| input.inspect(&Default::default());
    let bitcode = need!(object(&["-foffload-lto"]));
    refused(inspect(&bitcode), ErrorKind::NotSupported, &["waves.o", "-fno-offload-lto"]);
    let start = plain.bytes().windows(4).position(|window| window == b"\x10\xff\x10\xad").unwrap();
    let changed = |offset: usize, byte: u8| {
        let mut bytes = plain.bytes().to_vec();
        bytes[start + offset] = byte;
        inspect(&Input::new("changed.o", bytes))
    };
    refused(changed(4, 2), ErrorKind::NotSupported, &["--no-offload-new-driver"]);
    for offset in [0, 15, 23, 31] {
        refused(changed(offset, 0x7f), ErrorKind::InvalidInput, &[".llvm.offloading"]);
    }
}
