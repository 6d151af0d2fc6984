//! Kernels as good as plain `ptxas` makes them.

use cuda_link::cuda_dyn::{Search, catalog};
use cuda_link::link::Compilation::{self, Lto, Precompiled, Relocatable, WholeProgram};
use cuda_link::link::{Linked, Linker};
use cuda_link::{Arch, ErrorKind, Input, Toolchain, Version};
use tests::{
    answer_ptx, command, compile_cuda, compile_cuda_file, kernel_shapes, ptx_module, release,
    releases, some_releases, workload,
};

use crate::support::{Scratch, edited, json, linker, need, refused, relocatable, whole_answer};

const LINKS_WHOLE_PROGRAMS: Version = Version::new(12, 3);

fn case(name: &str) -> Option<Input> {
    compile_cuda_file(&format!("whole-program/{name}.cu"), &["-arch=compute_80"])
}

fn compilations(linked: &Linked) -> Vec<Compilation> {
    linked.plan().modules().iter().map(|module| module.compilation()).collect()
}

/// Checks that each kernel of `plain` has the same registers and code size in `linked`.
#[track_caller]
fn assert_as_good(linked: &Linked, plain: &[u8]) {
    let (ours, plain) = (kernel_shapes(linked.bytes()), kernel_shapes(plain));
    assert!(!plain.is_empty());
    for (name, shape) in plain {
        assert_eq!(ours[&name], shape, "{name} with CUDA {}", linked.plan().release());
    }
}

#[test]
fn candles_kernels_are_those_of_plain_ptxas_alone_and_together() {
    let files = need!(
        ["affine", "conv", "fill", "sort"]
            .map(workload::candle_ptx)
            .into_iter()
            .collect::<Option<Vec<_>>>()
    );
    // Only CUDA 13 has nvcc in a wheel. These files use nothing that the oldest PTX lacks.
    let files =
        Vec::from_iter(files.iter().map(|file| edited(file, ".version 9.0", ".version 8.0")));
    for release in some_releases() {
        let together = (release.version >= LINKS_WHOLE_PROGRAMS)
            .then(|| linker(&release).inputs(files.clone()).link().unwrap());
        for file in &files {
            let plain = release.run_ptxas(&["-arch=sm_90"], file);
            let alone = linker(&release).input(file.clone()).link().unwrap();
            for linked in together.iter().chain([&alone]) {
                assert_as_good(linked, &plain);
                assert_eq!(linked.warnings(), [""; 0]);
            }
        }
    }
}

#[test]
fn every_release_gives_a_lone_module_the_registers_of_plain_ptxas() {
    let ptx = need!(case("wide_division"));
    for release in releases() {
        let linker = linker(&release).input(ptx.clone());
        let linked = linker.link().unwrap();
        assert_as_good(&linked, &release.run_ptxas(&["-arch=sm_90"], &ptx));
        assert_eq!(linked.plan().ptxas(), Some(&*release.ptxas()));
        assert_eq!(
            (linked.plan(), compilations(&linked)),
            (&linker.plan().unwrap(), vec![WholeProgram])
        );

        let asked = linker.relocatable_code(true).link().unwrap();
        assert_eq!((compilations(&asked), asked.warnings()), (vec![Relocatable], &[][..]));
        if release.name == "13.0" {
            assert_eq!([&linked, &asked].map(|linked| linked.kernels()[0].registers()), [36, 42]);
        }
    }
}

#[test]
fn beside_others_it_is_a_whole_program_wherever_the_linker_takes_one() {
    let ptx = need!(case("wide_division"));
    for release in releases() {
        let linked = linker(&release).inputs(answer_ptx()).input(ptx.clone()).link().unwrap();
        if release.version >= LINKS_WHOLE_PROGRAMS {
            assert_eq!(compilations(&linked), [Relocatable, Relocatable, WholeProgram]);
            assert_as_good(&linked, &release.run_ptxas(&["-arch=sm_90"], &ptx));
            assert_eq!(linked.warnings(), [""; 0]);
        } else {
            let [warning] = linked.warnings() else { panic!("{linked:?}") };
            assert!(warning.contains("wide_division.cu may be slower") && warning.contains("12.3"));
            // One run of ptxas needs no linker.
            let both = linker(&release).inputs([ptx.clone(), need!(case("two_constants"))]);
            assert_eq!(compilations(&both.link().unwrap()), [WholeProgram; 2]);
        }
    }
}

#[test]
fn so_are_ir_without_lto_ptx_in_containers_and_ptx_beside_lto_or_trimming() {
    let (release, ptx) = need!(release("13.0").zip(case("wide_division")));
    let plain = release.run_ptxas(&["-arch=sm_90"], &ptx);
    let scratch = Scratch::new();
    for (flags, file) in [("-fatbin", "fatbin"), ("-c", "o"), ("-lib", "a")] {
        let mut nvcc = std::process::Command::new(release.file("", "bin/nvcc"));
        nvcc.args([flags, "-rdc=true", "-gencode=arch=compute_80,code=compute_80", "-o"]);
        nvcc.arg(scratch.path(file)).arg(tests::input("whole-program/wide_division.cu"));
        assert!(nvcc.status().unwrap().success());
        let linked =
            linker(&release).input(Input::read(scratch.path(file)).unwrap()).link().unwrap();
        assert_eq!(
            (compilations(&linked), linked.kernels()[0].registers()),
            (vec![WholeProgram], 36)
        );
    }
    let ir = linker(&release).input(tests::sample("unpinned-kernel.ll")).link().unwrap();
    assert_eq!(compilations(&ir), [WholeProgram]);

    let trimmed = linker(&release).inputs([ptx.clone(), whole_answer()]).kernel_used("gather");
    let trimmed = trimmed.link().unwrap();
    assert_as_good(&trimmed, &plain);
    assert_eq!(trimmed.kernels().len(), 1);

    let kernels_alone = ptx_module("alone", ".visible .entry alone() { ret; }");
    let cubin = relocatable(&release, Arch::SM_90, &answer_ptx()[1]);
    let mixed = [need!(tests::answer_lto_ir())[0].clone(), cubin, kernels_alone];
    let linked = linker(&release).inputs(mixed).link().unwrap();
    assert_eq!(compilations(&linked), [Lto, Precompiled, WholeProgram]);
}

#[test]
fn modules_that_share_anything_stay_relocatable() {
    let release = need!(release("13.0"));
    let module = |name: &str, top: &str, body: &str| {
        ptx_module(
            name,
            &format!("{top}\n.visible .entry {name}() {{ .reg .b64 %p; {body} ret; }}"),
        )
    };
    let (bump, call) = ("red.global.add.u32 [v], 1;", "call f;");
    let (weak, strong) = (".weak .func f() { ret; }", ".visible .func f() { ret; }");
    let indirect = "mov.u64 %p, 0; shape: .callprototype _ (); call %p, (), shape;";
    let (own, print) = (".global .u32 v;", ".extern .func free(.param .b64 p);");
    let free = "{ .param .b64 a; call free, (a); }";
    for (first, second, expected) in [
        ((own, bump), (own, bump), [WholeProgram; 2]),
        ((weak, call), (weak, call), [WholeProgram; 2]),
        ((print, free), (print, free), [WholeProgram; 2]),
        ((strong, call), (".extern .func f(); // f", ""), [WholeProgram; 2]),
        ((strong, call), (".extern .func f();", call), [Relocatable; 2]),
        ((weak, call), (strong, ""), [Relocatable; 2]),
        ((print, free), (".visible .func free(.param .b64 p) { ret; }", ""), [Relocatable; 2]),
        ((".visible .global .u32 v;", ""), (".extern .global .u32 v;", bump), [Relocatable; 2]),
        ((".weak .global .u32 v;", bump), (".weak .global .u32 v;", bump), [Relocatable; 2]),
        ((strong, "mov.u64 %p, f;"), ("", indirect), [Relocatable; 2]),
        ((strong, call), ("", indirect), [WholeProgram, Relocatable]),
        ((".visible .global .u32 v;", bump), (".extern .global .u32 v;", ""), [WholeProgram; 2]),
    ] {
        let inputs = [module("a", first.0, first.1), module("b", second.0, second.1)];
        let linked = linker(&release).inputs(inputs).link().unwrap();
        assert_eq!(compilations(&linked), expected, "{first:?} {second:?}");
        assert_eq!((linked.kernels().len(), linked.warnings()), (2, &[][..]));
    }
}

#[test]
fn constants_of_whole_programs_stay_where_their_code_expects_them() {
    let module = |kernel: &str, constant: &str| {
        ptx_module(
            kernel,
            &format!(
                ".const .u32 {constant}[2] = {{1, 2}};\n.visible .entry {kernel}(.param .u64 p) {{ \
             .reg .b32 %v; .reg .b64 %p; ld.param.u64 %p, [p]; ld.const.u32 %v, [{constant}+4]; \
             st.u32 [%p], %v; ret; }}"
            ),
        )
    };
    let offsets = |cubin: &[u8], name: &str| {
        use object::{Object, ObjectSymbol};
        let file = object::File::parse(cubin).unwrap();
        Vec::from_iter(
            file.symbols()
                .filter(|symbol| symbol.name() == Ok(name))
                .map(|symbol| symbol.address()),
        )
    };
    let two = need!(case("two_constants"));
    for release in releases().iter().filter(|release| release.version >= LINKS_WHOLE_PROGRAMS) {
        let before = relocatable(release, Arch::SM_90, &module("before", "x"));
        let linked = linker(release).inputs([before.clone(), two.clone()]).link().unwrap();
        assert_eq!(compilations(&linked), [Precompiled, WholeProgram]);
        let plain = release.run_ptxas(&["-arch=sm_90"], &two);
        for name in ["g", "h"] {
            assert_eq!(offsets(linked.bytes(), name), offsets(&plain, name));
        }

        // In one run, ptxas would take two static variables of one name for one.
        let inputs = [module("one", "c"), module("two", "d"), module("six", "c")];
        let linked = linker(release).inputs(inputs).link().unwrap();
        assert_eq!(compilations(&linked), [WholeProgram, WholeProgram, Relocatable]);
        assert_eq!(offsets(linked.bytes(), "c"), [0, 16]);
        assert!(
            matches!(linked.warnings(), [warning] if warning.contains("kernels of six may be slower"))
        );

        let theirs = Input::new("ewp", release.run_ptxas(&["-arch=sm_90", "-ewp"], &two));
        let linked = linker(release).inputs([theirs.clone(), module("one", "c")]).link().unwrap();
        assert_eq!(compilations(&linked), [Precompiled, Relocatable]);
        let moved = linker(release).inputs([before, theirs]).link();
        refused(moved, ErrorKind::BadOutput, &["ewp: linking moved its __constant__"]);
    }
}

/// In one run, `ptxas` names such a variable by its line, and merges those that have one name.
#[test]
fn variables_inside_functions_stay_apart() {
    let module = |kernel: &str, space: &str| {
        ptx_module(
            kernel,
            &format!(
                ".visible .entry {kernel}(.param .u64 p) {{\n.{space} .u32 own[64];\n.reg .b32 %v; \
             .reg .b64 %p; ld.param.u64 %p, [p]; ld.{space}.u32 %v, [own+4]; st.u32 [%p], %v; ret; }}"
            ),
        )
    };
    let size = |linked: &Linked, section: &str| tests::code_and_data(linked.bytes())[section].0;
    for release in some_releases() {
        let link = |space| {
            linker(&release).inputs([module("a", space), module("b", space)]).link().unwrap()
        };
        assert!(link("shared").kernels().iter().all(|kernel| kernel.shared_bytes() == 256));
        assert_eq!(size(&link("global"), ".nv.global"), 512);
        let constants = link("const");
        assert_eq!(
            (size(&constants, ".nv.constant3"), compilations(&constants)[1]),
            (512, Relocatable)
        );
        if release.version < LINKS_WHOLE_PROGRAMS {
            continue;
        }
        let extensible = |name| {
            Input::new(name, release.run_ptxas(&["-arch=sm_90", "-ewp"], &module(name, "const")))
        };
        let both = linker(&release).inputs(["a", "b"].map(extensible)).link();
        refused(both, ErrorKind::BadOutput, &["b: linking moved"]);

        let aligned = ptx_module(
            "aligned",
            ".extern .shared .align 1024 .b8 all[];\n\
            .visible .entry aligned() { st.shared.u32 [all], 1; ret; }",
        );
        let beside = linker(&release).inputs([aligned, module("a", "shared")]).link().unwrap();
        assert_eq!(size(&beside, ".nv.shared.a"), size(&link("shared"), ".nv.shared.a"));
    }
}

#[test]
fn a_lone_module_takes_any_ptxas_that_reads_it_and_needs_no_nvjitlink() {
    let (old, new) = need!(release("12.0").zip(release("12.9")));
    let newer_ptx = edited(&whole_answer(), ".version 8.0", ".version 8.8");
    let with = |search: Search, ptxas: &tests::Release, ptx: &Input| {
        // SAFETY: this is NVIDIA's ptxas.
        let search = unsafe { search.file(&catalog::PTXAS, ptxas.ptxas()) };
        Linker::new(Arch::SM_90)
            .toolchain(&Toolchain::new(&search))
            .input(ptx.clone())
            .link()
            .unwrap()
    };
    let [first, second, third] = [(); 3].map(|()| Scratch::new());
    let (old_linker, new_linker) =
        (first.toolkit_with(&old.nvjitlink()), second.toolkit_with(&new.nvjitlink()));
    let no_linker = third.toolkit_with(&new.nvvm());
    for (search, ptxas, ptx) in [
        (old_linker, &new, &newer_ptx),
        (new_linker.clone(), &old, &whole_answer()),
        (no_linker, &new, &newer_ptx),
    ] {
        let linked = with(search, ptxas, ptx);
        assert_eq!((compilations(&linked), linked.warnings()), (vec![WholeProgram], &[][..]));
        assert_eq!(
            (linked.plan().library(), linked.plan().release()),
            (&*ptxas.ptxas(), ptxas.version)
        );
    }
    let linked = with(new_linker, &old, &newer_ptx);
    assert!(
        matches!(linked.warnings(), [warning] if warning.contains("from CUDA 12.0, not 12.9")),
        "{linked:?}"
    );
}

#[test]
fn a_ptxas_whose_cubins_the_driver_would_refuse_is_passed_over() {
    let (old, new) = need!(release("12.9").zip(release("13.0")));
    let scratch = Scratch::new();
    let driver = need!(scratch.driver(&["-DVERSION=12090"]));
    // SAFETY: these are NVIDIA's ptxas and our stand-in for the driver.
    let search = unsafe {
        let search = Search::new().file(&catalog::NVJITLINK, old.nvjitlink());
        search.file(&catalog::PTXAS, new.ptxas()).file(&catalog::DRIVER, driver)
    };
    let linker = Linker::new(Arch::SM_90).toolchain(&Toolchain::new(&search));
    let plan = linker.input(whole_answer()).plan().unwrap();
    assert_eq!((plan.release(), plan.ptxas()), (old.version, None));
}

#[test]
fn where_it_cannot_be_done_one_warning_says_why() {
    let (release, ptx) = need!(release("12.9").zip(case("registers")));
    let scratch = Scratch::new();
    let without_ptxas = Toolchain::new(&scratch.toolkit_with(&release.nvjitlink()));
    let base = linker(&release).inputs([ptx, whole_answer()]);
    for (linker, words) in [
        (base.clone().toolchain(&without_ptxas), "\"nvidia-cuda-nvcc-cu12==12.9.*\""),
        (base.clone().child_processes(false), "child_processes rules out ptxas"),
        (base.clone().raw_option("-O3"), "raw_option rules out ptxas"),
        (base.clone().split(false), "split is off"),
        (base.clone().ptxas_option("--compile-only"), "--compile-only"),
        (base.stack_protector(true), "CUDA 13.2"),
    ] {
        let linked = linker.link().unwrap();
        assert_eq!(compilations(&linked), [Relocatable; 2]);
        let [warning] = linked.warnings() else { panic!("{linked:?}") };
        assert!(warning.contains("may be slower") && warning.contains(words), "{warning}");
    }
    let toolchain =
        crate::support::toolchain_of(&release.nvjitlink(), Some(&need!(scratch.driver(&[]))));
    let driver =
        Linker::new(Arch::SM_90).toolchain(&toolchain).backend(cuda_link::link::Backend::Driver);
    let plan = driver.input(whole_answer()).plan().unwrap();
    assert!(
        matches!(plan.warnings(), [warning] if warning.contains("\"nvidia-nvjitlink")),
        "{plan:?}"
    );
}

#[test]
fn relocatable_code_gets_no_threads_which_would_cost_it_registers() {
    let ptx = need!(case("registers"));
    for release in ["12.9", "13.0", "13.5"].into_iter().filter_map(release) {
        let base = linker(&release).input(ptx.clone());
        assert_as_good(&base.link().unwrap(), &release.run_ptxas(&["-arch=sm_90"], &ptx));
        let plain = release.run_ptxas(&["-arch=sm_90", "-c"], &ptx);
        let plain = linker(&release).input(Input::new("cubin", plain)).link().unwrap();
        for linker in [base.clone().relocatable_code(true), base.child_processes(false)] {
            let linked = linker.link().unwrap();
            assert_as_good(&linked, plain.bytes());
            // CUDA 13 records the compiler's options in the cubin.
            assert!(!String::from_utf8_lossy(linked.bytes()).contains("split-compile"));
        }
    }
}

#[test]
fn setmaxnreg_is_kept_or_its_loss_is_a_warning() {
    let source = std::fs::read_to_string(tests::input("whole-program/setmaxnreg.cu")).unwrap();
    let compile =
        |name, source: &str, define| compile_cuda(name, source, &["-arch=compute_90a", define]);
    let alone = need!(compile("alone.cu", &source, "-DALONE"));
    let caller = need!(compile("caller.cu", &source, "-DCALL"));
    let callee = need!(compile(
        "pick.cu",
        r#"extern "C" __device__ int pick(int x) { return x; }"#,
        "-DCALL"
    ));
    for release in releases() {
        let linker = Linker::new(Arch::SM_90.specific()).toolchain(&release.toolchain());
        let linked_alone = linker.clone().input(alone.clone()).link().unwrap();
        assert_as_good(&linked_alone, &release.run_ptxas(&["-arch=sm_90a"], &alone));
        assert_eq!((linked_alone.warnings(), linked_alone.info_log()), (&[][..], ""));
        for split in [false, true] {
            let dropped = linker
                .clone()
                .inputs([caller.clone(), callee.clone()])
                .split(split)
                .link()
                .unwrap();
            let [warning] = dropped.warnings() else { panic!("{dropped:?}") };
            assert!(warning.starts_with("setmaxnreg was dropped from caller.cu,"), "{warning}");
        }
    }
}

#[test]
fn tiny_modules_share_runs_of_ptxas_or_need_none() {
    let release = need!(release("13.0"));
    let runs = |inputs: &[Input]| {
        let (sender, totals) = std::sync::mpsc::channel();
        let linker = linker(&release).inputs(inputs.to_vec());
        let linked = linker
            .on_progress(move |progress| sender.send(progress.total).unwrap())
            .link()
            .unwrap();
        (totals.recv().unwrap() - 1, linked)
    };
    let mut kernels = Vec::from_iter((0..200).map(|n| {
        let kernel = edited(&whole_answer(), "entry answer", &format!("entry k{n}"));
        Input::new(format!("{n}.ptx"), kernel.bytes())
    }));
    let (count, linked) = runs(&kernels);
    assert!((2..=8).contains(&count), "{count}");
    assert_eq!((linked.kernels().len(), compilations(&linked)), (200, vec![WholeProgram; 200]));

    let [kernel, twice] = answer_ptx();
    let functions = (0..200).map(|n| edited(&twice, "twice", &format!("twice{n}")));
    assert_eq!(runs(&Vec::from_iter([kernel, twice.clone()].into_iter().chain(functions))).0, 0);

    kernels[7] = edited(&kernels[7], "bar.sync", "bar.sink");
    let error = refused(linker(&release).inputs(kernels).link(), ErrorKind::Rejected, &["sink"]);
    assert_eq!((error.input(), error.line()), (Some("7.ptx"), Some(14)));
}

#[test]
fn the_command_tells_how_each_module_was_compiled() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let input = scratch.save(&whole_answer());
    for (flag, expected) in [("--no-cache", "whole_program"), ("--relocatable-code", "relocatable")]
    {
        let mut link = command();
        link.env("CUDA_DYN_ROOT", &release.root).args(["link", "--arch=90", flag, "-o"]);
        let (report, _) = json(link.arg(scratch.path("out")).arg(&input));
        assert_eq!(
            report["modules"],
            serde_json::json!([{ "name": input, "compilation": expected }])
        );
        assert_eq!(report["ptxas"].is_string(), expected == "whole_program");
        assert_eq!(report["kernels"][0]["stack_known"], true);
    }
}
