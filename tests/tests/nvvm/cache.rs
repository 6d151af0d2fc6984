//! Compiles are cached by everything that shapes them.

use cuda_link::nvvm::Emit;
use cuda_link::{Cache, FloatOptions};

use super::*;

#[test]
fn each_part_of_a_request_is_in_the_key() {
    let (Some(old), Some(new)) = (tests::release("12.9"), tests::release("13.5")) else { return };
    let cache = Cache::in_memory();
    let empty = compiler(&old).cache(&cache);
    let base = || empty.clone().input(read(KERNEL));
    let requests = [
        base(),
        base().toolchain(&new.toolchain()),
        base().toolchain(&toolchain_of(&old.nvvm(), Some(&new.libdevice()))),
        Compiler::new(Arch::SM_80).toolchain(&old.toolchain()).cache(&cache).input(read(KERNEL)),
        empty.clone().input(Input::new(KERNEL, text(KERNEL).replace("exp", "log"))),
        base().input(read("nvvm/symbols.bc")),
        base().lazy_input(read("nvvm/symbols.bc")),
        base().emit(Emit::LtoIr),
        base().float(FloatOptions::fast()),
        base().debug(true),
        base().libdevice(false),
        base().raw_option("-opt=0"),
        base().option_if_supported("-future"),
    ];
    for (index, request) in requests.iter().enumerate() {
        let (miss, hit) = (request.compile().unwrap(), request.compile().unwrap());
        assert!(!miss.is_cached() && hit.is_cached(), "request {index}");
        assert!(miss.bytes() == hit.bytes());
    }
}

#[test]
fn a_libdevice_that_is_replaced_in_place_is_a_miss() {
    let Some(release) = tests::release("12.9") else { return };
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("libdevice.10.bc");
    std::fs::copy(release.libdevice(), &file).unwrap();
    let toolchain = toolchain_of(&release.nvvm(), Some(&file));
    let compiler = compiler(&release).toolchain(&toolchain).cache(&Cache::in_memory());
    let compiler = compiler.input(read(KERNEL));
    assert!(!ptx(&compiler.compile().unwrap()).contains(".extern"));
    std::fs::write(&file, read("nvvm/symbols.bc").bytes()).unwrap();
    assert!(ptx(&compiler.compile().unwrap()).contains(".extern"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_hit_on_disk_loads_no_library_and_tells_what_the_miss_did() {
    if !tests::in_own_process(|_| {}) {
        return;
    }
    let Some(release) = tests::release("13.0") else { return };
    let folder = tempfile::tempdir().unwrap();
    let compiler = || compiler(&release).cache(&Cache::at(folder.path())).input(read(KERNEL));
    // The command makes the entry, so that this process has probed nothing.
    let mut command = tests::command();
    command.env("CUDA_DYN_ROOT", &release.root).env("CUDA_LINK_CACHE_DIR", folder.path());
    command.current_dir(tests::input("")).args([
        "compile",
        "--json",
        "-g",
        "--arch=90",
        KERNEL,
        "-o",
    ]);
    let output = command.arg(folder.path().join("out")).output().unwrap();
    let miss: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();

    let hit = compiler().debug(true).compile().unwrap();
    assert!(hit.is_cached() && hit.bytes() == std::fs::read(folder.path().join("out")).unwrap());
    assert_eq!(hit.left_out(), ["-numba-debug"]);
    assert_eq!(miss["options"], serde_json::json!(hit.options()));
    assert_eq!(miss["log"], hit.log());
    let is_loaded = || std::fs::read_to_string("/proc/self/maps").unwrap().contains("libnvvm");
    assert!(!is_loaded());
    assert!(!compiler().compile().unwrap().is_cached() && is_loaded());
}

#[test]
fn a_link_compiles_only_the_module_that_changed() {
    let Some(release) = tests::release("13.0") else { return };
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path());
    let linker = linker(&release).cache(&cache).lto(true).split(false).input(read(KERNEL));
    let entries_after = |name| {
        linker.clone().input(edited("grow", name)).link().unwrap();
        cache.usage().unwrap().entries
    };
    assert_eq!([entries_after("first"), entries_after("second")], [3, 5]);
}
