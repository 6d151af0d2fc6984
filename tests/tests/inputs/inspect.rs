//! What inputs and results say about themselves.

use cuda_link::link::Linkage;
use cuda_link::{Input, InputKind, Limits};
use serde_json::{Value, json};

use crate::samples::*;

/// The number before `label` in what `ptxas -v` says about a kernel.
fn reported(log: &str, kernel: &str, label: &str) -> u64 {
    let about = log
        .split("Compiling entry function '")
        .find(|section| section.starts_with(kernel))
        .unwrap();
    about.split_once(label).map_or(0, |(text, _)| text.rsplit(' ').next().unwrap().parse().unwrap())
}

#[test]
fn kernel_resources_are_those_that_ptxas_reports() {
    let source = Input::new("resources.ptx", stock("formats/resources.ptx").bytes());
    for release in tests::releases() {
        let newest = if release.name >= "12.8" { "sm_120" } else { "sm_90" };
        for arch in ["sm_80", newest] {
            let arguments = format!("-v -c -arch={arch} resources.ptx -o out.cubin");
            let (compiled, log) = make(release.ptxas(), &arguments, &[&source], "out.cubin");
            let linked =
                linker_for(&release, arch.parse().unwrap()).input(compiled).link().unwrap();
            assert_eq!(kernel_names(&linked), ["busy", "idle"]);
            for kernel in linked.kernels() {
                let ours = [kernel.registers().into(), kernel.stack_bytes(), kernel.shared_bytes()];
                let theirs = [" registers", " bytes stack frame", " bytes smem"]
                    .map(|label| reported(&log, kernel.name(), label));
                assert_eq!(ours, theirs, "{kernel:?} for {arch} on {}", release.name);
                assert_eq!(ours[1..], if kernel.name() == "busy" { [200, 400] } else { [0, 0] });
            }
        }
    }
}

#[test]
fn ptx_and_its_cubin_share_their_symbols() {
    for nvcc in Nvcc::all() {
        let [from_text, from_cubin] =
            ["caller.compute_90.ptx", "caller.compute_90.cubin"].map(|name| {
                let inspection = nvcc.file(name).inspect(&Limits::default()).unwrap();
                let shared =
                    inspection.symbols().iter().filter(|symbol| symbol.linkage() != Linkage::Local);
                let mut symbols: Vec<_> = shared
                    .map(|symbol| {
                        format!("{} {:?} {:?}", symbol.demangled(), symbol.linkage(), symbol.kind())
                    })
                    .collect();
                symbols.sort();
                symbols
            });
        assert_eq!(from_text, from_cubin, "{}", nvcc.release.name);
        let expected = [
            "answer Strong Kernel",
            "offset Undefined Variable",
            "shared_helper(int) Weak Function",
            "table Strong Variable",
            "twice(int) Undefined Function",
            "void fill<3>(int*) Weak Kernel",
        ];
        assert_eq!(from_text, expected);
    }
}

#[test]
fn the_device_runtime_is_read_in_both_abis() {
    for release in ["12.9", "13.5"].into_iter().filter_map(tests::release) {
        let path = release.file("cuda_runtime/lib/libcudadevrt.a", "lib/libcudadevrt.a");
        let inspection = Input::read(path).unwrap().inspect(&Limits::default()).unwrap();
        assert_eq!(inspection.kind(), InputKind::Archive);
        let cubins = inspection.images().iter().filter(|image| image.kind() == InputKind::Cubin);
        assert!(cubins.clone().count() > 5);
        assert!(cubins.into_iter().all(|image| image.needs_cuda() == Some(release.version)));
        assert!(
            inspection.symbols().iter().any(|symbol| symbol.name() == "__cudaCDP2LaunchDeviceV2")
        );
    }
}

fn run_inspect(input: &Input, flags: &[&str]) -> (Option<i32>, String, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input.bytes()).unwrap();
    let output = tests::command().arg("inspect").args(flags).arg(file.path()).output().unwrap();
    let [out, error] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code(), out, error)
}

#[test]
fn the_command_describes_an_archive() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    let library = archive("libcallee.a", &[&host_object(), &nvcc.file("callee.o")]);
    let report: Value = serde_json::from_str(&run_inspect(&library, &["--json"]).1).unwrap();
    assert_eq!(report["kind"], "archive");
    assert_eq!(report["members"], json!(["host.o", "callee.o"]));
    assert_eq!(report["architectures"], json!(["compute_90"]));
    assert_eq!(report["kernels"], json!(["_Z4fillILi3EEvPi"]));
    let text = json!({
        "member": "callee.o", "kind": "ptx", "arch": "compute_90",
        "ptx_version": "9.0", "tile_ir_version": null, "needs_cuda": "13.0", "linked": false,
    });
    assert_eq!((&report["images"][0], &report["images"][1]["kind"]), (&text, &json!("ltoir")));

    let (status, text, _) = run_inspect(&library, &[]);
    assert_eq!(status, Some(0));
    for word in ["archive", "callee.o", "PTX 9.0", "LTO-IR", "compute_90", "twice(int)"] {
        assert!(text.contains(word), "{word} is not in {text}");
    }
}

/// Found by fuzzing: the demangler alone would take years. In a process of its own, since the
/// abandoned thread runs on.
#[test]
fn a_name_that_makes_the_demangler_backtrack_stays_mangled() {
    let name = format!("_Z1fDT{}", "nw1a".repeat(60));
    let module = ptx("", &format!(".entry {name}() {{ ret; }} .func _Z5twicei() {{ ret; }}"));
    let (status, text, _) = run_inspect(&module, &[]);
    assert_eq!((status, text.matches(&name).count()), (Some(0), 2));
    assert!(text.contains("twice(int)"), "{text}");
}

#[test]
fn the_command_fails_on_a_cut_file() {
    let (status, out, error) = run_inspect(&Input::new("", b"\x50\xed\x55\xba\x01"), &[]);
    assert_eq!((status, &*out), (Some(1), ""));
    assert!(error.contains("cut or damaged fatbin"), "{error}");
}
