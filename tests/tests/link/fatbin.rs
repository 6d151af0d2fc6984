//! One file for several GPUs.

use std::process::Command;

use cuda_link::link::{Compression, Emit, Linked, Linker};
use cuda_link::{Arch, Cache, ErrorKind, Input, Toolchain, Version};
use tests::{Release, answer_ptx, command, release, releases};

use crate::support::{Scratch, json, kernel_names, linker, need, observed, refused, whole_answer};

const COMPUTE_90: Arch = Arch::SM_90.to_virtual();

fn fatbin(release: &Release) -> Linker {
    let linker = Linker::new(Arch::SM_80).toolchain(&release.toolchain()).worker(&tests::worker());
    linker.emit(Emit::Fatbin)
}

fn source() -> Input {
    let code = r#"extern "C" __global__ void answer(int* out) { *out = __CUDA_ARCH__; }"#;
    Input::cuda_cpp("answer.cu", code)
}

/// What NVIDIA's own reader prints of it.
fn cuobjdump(fatbin: &[u8], flags: &str) -> Option<String> {
    let (scratch, program) = (Scratch::new(), release("13.5")?.file("", "bin/cuobjdump"));
    let mut command = Command::new(program);
    let output = command.args(flags.split(' ')).arg(scratch.write("k", fatbin)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    Some(String::from_utf8(output.stdout).unwrap())
}

/// As in `sm_80.cubin`.
fn images(fatbin: &[u8]) -> Option<Vec<String>> {
    let listing = cuobjdump(fatbin, "-lelf -lptx")?;
    Some(listing.lines().map(|line| line[line.rfind("sm_").unwrap()..].into()).collect())
}

#[test]
fn each_release_that_has_nvfatbin_makes_each_image_and_the_others_name_the_wheel() {
    for release in releases() {
        let result = fatbin(&release).also_for([Arch::SM_90, COMPUTE_90]).input(source()).link();
        if release.version < Version::new(12, 4) {
            refused(result, ErrorKind::MissingLibrary, &["pip install", "nvidia-nvfatbin"]);
            continue;
        }
        let linked = result.unwrap();
        assert_eq!((kernel_names(&linked), linked.warnings()), (vec!["answer"], &[][..]));
        assert_eq!(need!(images(linked.bytes())), ["sm_80.cubin", "sm_90.cubin", "sm_90.ptx"]);
        assert!(need!(cuobjdump(linked.bytes(), "-ptx")).contains(", 900;"), "{}", release.name);
    }
}

#[test]
fn a_cubin_in_it_is_the_one_of_a_plain_link_and_shares_its_steps() {
    let (release, scratch) = (need!(release("13.5")), Scratch::new());
    let cache = Cache::at(scratch.path("cache"));
    let plain = linker(&release).input(source()).link().unwrap();
    let base = fatbin(&release).also_for([Arch::SM_90]).input(source()).cache(&cache);
    let (packed, reports) =
        observed(base.clone().compression(Compression::None), |linker| linker.link().unwrap());
    assert!(packed.bytes().windows(plain.bytes().len()).any(|window| window == plain.bytes()));
    assert!(
        reports.last().is_some_and(|report| (report.done, report.total) == (2, 2)),
        "{reports:?}"
    );

    let before = cache.usage().unwrap().entries;
    let [first, second] = [(); 2].map(|()| base.link().unwrap());
    assert!(!first.is_cached() && second.is_cached() && first.bytes() == second.bytes());
    // The fatbin, the list of its headers, and the pointer from its code without comments.
    assert_eq!(cache.usage().unwrap().entries, before + 3);
}

#[test]
fn the_default_compression_is_the_one_that_every_driver_reads() {
    const ZSTD: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
    let has_zstd = |linked: &Linked| linked.bytes().windows(4).any(|window| window == ZSTD);
    for release in ["12.4", "12.6", "13.5"].into_iter().filter_map(release) {
        let base = fatbin(&release).also_for([COMPUTE_90]).input(whole_answer());
        let (default, plain) = (base.link(), base.clone().compression(Compression::None).link());
        let (default, plain) = (default.unwrap(), plain.unwrap());
        assert!(default.bytes().len() < plain.bytes().len() * 2 / 3 && !has_zstd(&default));
        match (base.compression(Compression::Zstd).link(), release.name) {
            (result, "12.4") => _ = refused(result, ErrorKind::NotSupported, &["12.6"]),
            (result, _) => assert!(has_zstd(&result.unwrap())),
        }
    }
}

#[test]
fn what_is_kept_links_again_for_a_later_gpu() {
    let release = need!(release("13.0"));
    let later = Linker::new("sm_120".parse().unwrap()).toolchain(&release.toolchain());
    let base = fatbin(&release).input(source());
    for (base, lto) in
        [(base.clone().also_for([COMPUTE_90]), false), (base.keep_lto_ir(Arch::SM_90), true)]
    {
        let again = later.clone().input(base.link().unwrap().into_input("kept")).link().unwrap();
        assert_eq!((kernel_names(&again), again.plan().is_lto()), (vec!["answer"], lto));
    }
}

#[test]
fn kept_lto_ir_serves_a_caller_on_the_architecture_of_its_own_cubin_too() {
    let release = need!(release("13.0"));
    let library = Input::cuda_cpp("twice.cu", "__device__ int twice(int x) { return 2 * x; }");
    let code = "__device__ int twice(int); __global__ void k(int* v) { *v = twice(*v); }";
    for with_ptx in [None, Some(COMPUTE_90)] {
        let base = fatbin(&release).also_for([Arch::SM_90]).also_for(with_ptx);
        let with_ir = base.keep_lto_ir(Arch::SM_90).input(library.clone()).link().unwrap();
        let linked = linker(&release).input(Input::cuda_cpp("k.cu", code));
        assert_eq!(
            kernel_names(&linked.input(with_ir.into_input("kept")).link().unwrap()),
            ["_Z1kPi"]
        );
    }
}

#[test]
fn what_cant_be_done_is_refused() {
    let (scratch, (release, old)) = (Scratch::new(), need!(release("13.0").zip(release("12.4"))));
    let two = fatbin(&release).inputs(answer_ptx());
    assert_eq!(need!(images(two.link().unwrap().bytes())), ["sm_80.cubin"]);
    let result = two.also_for([COMPUTE_90]).link();
    refused(result, ErrorKind::NotSupported, &["compute_90", "name only sm_"]);

    let result = linker(&release).also_for([Arch::SM_80]).input(whole_answer()).link();
    refused(result, ErrorKind::InvalidArgument, &["also_for", "fatbin"]);
    let result = fatbin(&old).also_for(["sm_120".parse().unwrap()]).input(whole_answer()).link();
    refused(result, ErrorKind::NotSupported, &["sm_120", "12.8"]);

    let code = "#if __CUDA_ARCH__ == 900\n#error not here\n#endif\n__global__ void k() {}";
    let result = fatbin(&release).also_for([Arch::SM_90]).input(Input::cuda_cpp("k.cu", code));
    refused(result.link(), ErrorKind::Rejected, &["for sm_90", "not here"]);

    let code = "template <int N> __global__ void t() {}\nconstexpr int TILE = __CUDA_ARCH__;";
    let result = fatbin(&release).also_for([Arch::SM_90]).input(Input::cuda_cpp("t.cu", code));
    refused(result.instantiate("t<TILE>").link(), ErrorKind::NotSupported, &["800", "900"]);

    let bare = Toolchain::new(&scratch.toolkit_with(&release.nvjitlink()));
    let result = fatbin(&release).toolchain(&bare).input(whole_answer()).link();
    refused(result, ErrorKind::MissingLibrary, &["nvidia-nvfatbin"]);
}

#[test]
fn the_command_takes_each_arch_for_a_fatbin_and_only_one_elsewhere() {
    let (scratch, release) = (Scratch::new(), need!(release("13.0")));
    let with = |flags: &str| {
        let mut command = command();
        command.env("CUDA_DYN_ROOT", &release.root).args(["link", "--no-cache", "-o"]);
        command.args([scratch.path("out"), scratch.write("k.ptx", whole_answer().bytes())]);
        command.args(flags.split(' '));
        command
    };
    let run = |flags: &str| {
        let (report, output) = json(&mut with(flags));
        assert!(output.status.success(), "{report}");
        report
    };
    let report = run("--emit fatbin --arch sm_80 --arch sm_90a --arch compute_90");
    assert_eq!(report["also_for"], serde_json::json!(["sm_90a", "compute_90"]));
    let written = std::fs::read(scratch.path("out")).unwrap();
    assert_eq!(need!(images(&written)), ["sm_80.cubin", "sm_90a.cubin", "sm_90.ptx"]);

    let refusal = with("--arch sm_80 --arch sm_90").output().unwrap();
    let stderr = String::from_utf8(refusal.stderr).unwrap();
    assert_eq!(refusal.status.code(), Some(2));
    assert!(
        stderr.contains("both sm_80 and sm_90") && stderr.contains("--emit fatbin"),
        "{stderr}"
    );
    assert_eq!(std::fs::read(scratch.path("out")).unwrap(), written);
    assert_eq!(run("--arch sm_90 --arch sm_90")["arch"], "sm_90");
}
