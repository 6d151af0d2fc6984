//! NVVM IR as one more input to the linker.

use cuda_link::link::Emit;
use cuda_link::{ErrorKind, FastCompile, FloatOptions, Version};

use super::*;

#[test]
fn every_release_links_ir_beside_ptx_and_cubins_that_call_it() {
    for release in tests::releases() {
        let linker = linker(&release);
        let caller = read("kernel.ptx");
        let cubin = linker.clone().input(caller.clone()).emit(Emit::Relocatable).link().unwrap();
        for (caller, lto) in
            [(caller.clone(), false), (caller, true), (cubin.into_input("cubin"), true)]
        {
            let inputs = [read("nvvm/twice.ll"), caller, read(KERNEL_BITCODE)];
            let linked = linker.clone().inputs(inputs).lto(lto).link().unwrap();
            assert_eq!(kernels(&linked), ["answer", "grow"], "{}", release.name);
            assert_eq!(linked.plan().is_lto(), lto);
        }
    }
}

#[test]
fn variables_stay_for_the_host_and_for_other_inputs() {
    let spaces = "@in_global = addrspace(1) global i32 5\n@in_constant = addrspace(4) global i32 6\n\
                  @in_generic = global [2 x i64] zeroinitializer\ndeclare";
    let user = ".version 8.0\n.target sm_75\n.address_size 64\n.extern .global .u32 in_global;\n\
                .visible .entry bump() { red.global.add.u32 [in_global], 1; ret; }";
    for release in some_releases() {
        for arch in architectures(&release) {
            let (toolchain, source) = (release.toolchain(), edited("declare", spaces));
            let linker = Linker::new(arch).toolchain(&toolchain).lto(true);
            let both = linker.clone().inputs([source.clone(), Input::new("user", user)]);
            assert_eq!(kernels(&both.link().unwrap()), ["bump", "grow"]);

            let compiler = Compiler::new(arch).toolchain(&toolchain).input(source);
            let ir = compiler.emit(cuda_link::nvvm::Emit::LtoIr).compile().unwrap();
            let cubin = linker.input(ir.into_input("ir")).link().unwrap().into_input("cubin");
            let found = cubin.inspect(&Default::default()).unwrap();
            for name in ["in_global", "in_constant", "in_generic"] {
                assert!(
                    found.symbols().iter().any(|symbol| symbol.name() == name),
                    "{name} {arch}"
                );
            }
        }
    }
}

#[test]
fn symbols_are_checked_under_lto_too() {
    for release in some_releases() {
        for lto in [false, true] {
            let linker = linker(&release).lto(lto);
            let inputs = ["kernel.ptx", "twice.ptx", "nvvm/twice.ll"].map(read);
            let error = linker.clone().inputs(inputs).link().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::DuplicateSymbol);
            assert!(error.message().contains("twice.ptx and nvvm/twice.ll"), "{error}");

            let error = linker.input(edited("__nv_exp", "absent")).link().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::UndefinedSymbol, "{error}");
            assert!(error.message().contains("absent"), "{error}");
            assert_eq!(error.input(), Some("edited.ll"), "{error}");
        }
    }
}

#[test]
fn the_links_options_reach_the_compile() {
    // libdevice settles its form of a function when it joins, before the link.
    let root = text(KERNEL).replace("double", "float").replace("__nv_exp", "__nv_sqrtf");
    for release in some_releases() {
        let linker = linker(&release);
        let ptx = |float| {
            let linker = linker.clone().input(Input::new("root", root.clone())).emit(Emit::Ptx);
            String::from_utf8(linker.float(float).link().unwrap().into_bytes()).unwrap()
        };
        assert!(ptx(FloatOptions::new()).contains("sqrt.rn.f32"));
        assert!(ptx(FloatOptions::fast()).contains("sqrt.approx.ftz.f32"));

        for lto in [false, true] {
            let linker = linker.clone().input(read("nvvm/debug.ll")).lto(lto);
            let has = |linker: Linker, name: &[u8]| {
                linker.link().unwrap().bytes().windows(name.len()).any(|bytes| bytes == name)
            };
            assert!(has(linker.clone().debug(true), b".debug_info"), "{} {lto}", release.name);
            assert!(has(linker.clone().line_info(true), b"seven.py"), "{} {lto}", release.name);
            if release.version >= Version::new(12, 9) {
                assert!(has(linker.clone().fast_compile(FastCompile::Mid), b"store_seven"));
            }
        }
    }
}

#[test]
fn the_newest_nvvm_takes_opaque_pointers_to_an_older_gpu() {
    let Some(release) = tests::release("13.5") else { return };
    let linker = linker(&release).input(read("nvvm/marked.ll"));
    let [unasked, asked] = [false, true].map(|on| linker.clone().nvvm_latest(on).link().unwrap());
    assert_eq!([&unasked, &asked].map(|linked| linked.kernels().len()), [2, 2]);
    assert_eq!([&unasked, &asked].map(|linked| linked.plan().adaptations().len()), [1, 0]);
}

#[test]
fn a_kept_kernel_can_still_be_trimmed() {
    let Some(release) = tests::release("13.0") else { return };
    let linker = linker(&release).inputs([read(KERNEL), read("nvvm/debug.ll")]).lto(true);
    assert_eq!(kernels(&linker.kernel_used("grow").link().unwrap()), ["grow"]);
}

#[test]
fn many_modules_give_the_same_cubin_on_any_number_of_threads() {
    for release in some_releases() {
        let module = |index| edited("grow", &format!("grow_{index}"));
        let linker = linker(&release).inputs((0..6).map(module)).lto(true);
        let [one, many] = [1, 0].map(|jobs| linker.clone().jobs(jobs).link().unwrap());
        assert_eq!(one.kernels().len(), 6);
        assert!(one.bytes() == many.bytes());
    }
}

#[test]
#[cfg(unix)]
fn a_link_passes_over_a_libnvvm_that_its_linker_could_not_read() {
    let (Some(old), Some(new)) = (tests::release("12.9"), tests::release("13.5")) else { return };
    let folder = tempfile::tempdir().unwrap();
    let newer = folder.path().join("newer");
    std::fs::create_dir(&newer).unwrap();
    std::os::unix::fs::symlink(new.nvvm(), newer.join("libnvvm.so.4")).unwrap();
    let [linker, compiler] = [old.nvjitlink(), old.nvvm()];
    let path = [&*newer, linker.parent().unwrap(), compiler.parent().unwrap()];
    let version = |arguments: &[&str]| {
        let mut command = tests::command();
        command.env("LD_LIBRARY_PATH", std::env::join_paths(path).unwrap()).args(arguments);
        command.args(["--json", "--no-cache", "--arch=90", "-o"]).arg(folder.path().join("out"));
        let output = command.arg(tests::input(KERNEL)).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["version"].clone()
    };
    assert!(version(&["compile", "--no-libdevice"]).as_str().unwrap().starts_with("13.5"));
    version(&["link", "--lto"]);
}
