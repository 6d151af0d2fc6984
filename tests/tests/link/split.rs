//! The fast path.

use std::sync::{Arc, Mutex};

use cuda_link::cuda_dyn::catalog;
use cuda_link::link::{Emit, Linker};
use cuda_link::{Arch, ErrorKind, Input, Toolchain};
use tests::{answer_ptx, code_and_data, command, module_pair, release, releases};

use crate::support::{Scratch, edited, json, kernel_names, linker, need, padded, refused};

fn large() -> [Input; 2] {
    answer_ptx().map(|ptx| padded(&ptx))
}

#[test]
fn a_split_link_has_the_code_and_data_of_a_whole_one() {
    type Variant = (&'static [&'static str], fn(Linker) -> Linker);
    let variants: [Variant; 4] = [
        (&[], |linker| linker),
        (&[], |linker| linker.max_registers(24).opt_level(1)),
        (&["-G"], |linker| linker.debug(true)),
        (&["-lineinfo"], |linker| linker.line_info(true)),
    ];
    for release in releases() {
        for (options, set) in variants {
            let base = set(linker(&release).inputs(need!(module_pair("tour", options))));
            let [whole, split] =
                [false, true].map(|split| base.clone().split(split).link().unwrap());
            assert!(split.plan().is_split() && !whole.plan().is_split());
            let [whole, split] = [whole, split].map(|linked| code_and_data(linked.bytes()));
            assert_eq!(Vec::from_iter(whole.keys()), Vec::from_iter(split.keys()));
            // The pinned 13.5 ptxas is another build than nvJitLink's, with other workaround flags.
            let is_exempt = |name: &str| release.name == "13.5" && name.starts_with(".nv.info");
            let differing =
                whole.keys().filter(|&name| whole[name] != split[name] && !is_exempt(name));
            assert_eq!(Vec::from_iter(differing), [""; 0], "{} with {options:?}", release.name);
        }
    }
}

#[test]
fn bytes_depend_on_neither_the_job_count_nor_the_run_nor_the_names() {
    let inputs = need!(module_pair("tour", &["-G"]));
    for release in ["12.0", "13.5"].into_iter().filter_map(release) {
        let link = |jobs, inputs: [Input; 2]| {
            linker(&release)
                .inputs(inputs)
                .debug(true)
                .split(true)
                .jobs(jobs)
                .link()
                .unwrap()
                .into_bytes()
        };
        let renamed = inputs.clone().map(|input| Input::new("-o %n%s /\0", input.bytes()));
        let first = link(1, inputs.clone());
        assert!(first == link(2, inputs.clone()) && first == link(0, renamed));
    }
}

#[test]
fn large_ptx_is_split_by_default_and_reports_progress() {
    let release = need!(release("12.9"));
    let seen = Arc::new(Mutex::new(Vec::new()));
    let observer = seen.clone();
    let observed = linker(&release).jobs(1).on_progress(move |progress| {
        observer.lock().unwrap().push((progress.done, progress.total))
    });
    assert!(observed.inputs(large()).link().unwrap().plan().is_split());
    assert_eq!(*seen.lock().unwrap(), [(0, 3), (1, 3), (2, 3), (3, 3)]);

    let unsplit = |linker: Linker| assert!(!linker.link().unwrap().plan().is_split());
    unsplit(linker(&release).inputs(answer_ptx()));
    unsplit(linker(&release).inputs(large()).child_processes(false));
    unsplit(linker(&release).inputs(large()).raw_option("-O3"));
}

#[test]
fn without_the_installs_own_ptxas_the_link_is_whole_and_names_the_wheel() {
    let (release, other) = need!(release("12.9").zip(release("12.8")));
    let scratch = Scratch::new();
    let search = scratch.toolkit_with(&release.nvjitlink());
    // SAFETY: this is NVIDIA's ptxas.
    let mismatched = unsafe { search.clone().file(&catalog::PTXAS, other.ptxas()) };
    for (search, cause) in [(search, "has no ptxas"), (mismatched, "from CUDA 12.8, not 12.9")] {
        let base = Linker::new(Arch::SM_90).toolchain(&Toolchain::new(&search));
        let [one, two] = [1, 2].map(|jobs| base.clone().inputs(large()).jobs(jobs).link().unwrap());
        assert!(!one.plan().is_split());
        assert_eq!(code_and_data(one.bytes()), code_and_data(two.bytes()));
        let [warning] = one.warnings() else { panic!("{one:?}") };
        assert!(
            warning.contains(cause) && warning.contains("nvidia-cuda-nvcc-cu12==12.9.*"),
            "{warning}"
        );
        let relocatable = base.input(answer_ptx()[0].clone()).emit(Emit::Relocatable).link();
        refused(relocatable, ErrorKind::MissingLibrary, &[cause, "nvidia-cuda-nvcc-cu12"]);
    }
}

#[test]
fn a_large_whole_program_compiles_on_threads_that_leave_its_code_alone() {
    let release = need!(release("13.0"));
    let base =
        linker(&release).input(need!(tests::compile_cuda_file("whole-program/registers.cu", &[])));
    let [one, all] = [1, 0].map(|jobs| base.clone().jobs(jobs).link().unwrap().into_bytes());
    // CUDA 13 records the compiler's options in the cubin.
    let has_threads = |cubin| String::from_utf8_lossy(cubin).contains("split-compile");
    let plain = base.split(false).link().unwrap().into_bytes();
    assert_eq!([has_threads(&all), has_threads(&plain)], [true, false]);
    assert!(one == all && without_symbol_numbers(&all) == without_symbol_numbers(&plain));
}

/// The threads of `ptxas` number its helper functions in the order in which they get to them.
fn without_symbol_numbers(cubin: &[u8]) -> impl PartialEq + use<> {
    let mut sections = code_and_data(cubin);
    sections.retain(|name, _| ![".strtab", ".symtab", ".nv.info"].contains(&&**name));
    (sections, tests::kernel_shapes(cubin))
}

#[test]
fn large_lto_links_use_threads_whose_count_does_not_change_the_code() {
    let release = need!(release("13.0"));
    let kernel = |n| format!("__global__ void k{n}(double* v) {{ *v = pow(v[{n}], tan(*v)); }}");
    let table = format!(
        "__device__ int table[] = {{{}}};",
        String::from_iter(
            (0..12_000_u32).map(|n| format!("{},", n.wrapping_mul(2_654_435_761) >> 1))
        )
    );
    let source = String::from_iter((0..4).map(kernel)) + &table;
    let base = linker(&release).input(need!(tests::compile_cuda("large.cu", &source, &["-dlto"])));
    let by_default = base.link().unwrap();
    assert!(String::from_utf8_lossy(by_default.bytes()).contains("split-compile"));
    let on_eight = base.ptxas_option("--split-compile=8").link().unwrap();
    assert!(without_symbol_numbers(by_default.bytes()) == without_symbol_numbers(on_eight.bytes()));
}

#[test]
fn a_ptxas_on_the_path_is_never_run_and_no_temporary_folder_is_no_failure() {
    let release = need!(release("12.9"));
    let scratch = Scratch::new();
    let _ = scratch.toolkit_with(&release.nvjitlink());
    scratch.script("path/ptxas", &format!("echo > {}", scratch.path("ran").display()));
    let inputs = large().map(|input| scratch.save(&input));
    for (root, temporary, cause) in
        [(scratch.path("toolkit"), "", "has no ptxas"), (release.root, "absent", "could not write")]
    {
        let mut link = command();
        link.env("CUDA_DYN_ROOT", root)
            .env("PATH", scratch.path("path"))
            .env("TMPDIR", scratch.path(temporary));
        let (report, _) = json(
            link.args(["link", "--no-cache", "--arch=90", "-o"])
                .arg(scratch.path("out"))
                .args(&inputs),
        );
        assert_eq!(report["split"], false, "{report}");
        assert!(report["warnings"][0].as_str().unwrap().contains(cause), "{report}");
    }
    assert!(!scratch.path("ran").exists());
}

#[test]
fn a_link_made_while_ptxas_could_not_start_is_not_stored() {
    let (release, scratch) = (need!(release("12.9")), Scratch::new());
    let (shell, ptxas) = (scratch.path("shell"), scratch.script("ptxas", ""));
    let script = format!("#!{}\nexec {} \"$@\"\n", shell.display(), release.ptxas().display());
    std::fs::write(&ptxas, script).unwrap();
    // SAFETY: the script is ours.
    let search = unsafe { scratch.toolkit_with(&release.nvjitlink()).file(&catalog::PTXAS, ptxas) };
    let linker = Linker::new(Arch::SM_90).toolchain(&Toolchain::new(&search));
    let linker = linker.cache(&cuda_link::Cache::in_memory()).inputs(large());
    assert!(!linker.link().unwrap().plan().is_split());
    std::os::unix::fs::symlink("/bin/sh", shell).unwrap();
    assert!(linker.link().unwrap().plan().is_split());
}

#[test]
fn an_error_in_one_module_names_it_and_its_line() {
    let [kernel, twice] = answer_ptx();
    let broken = edited(&twice, "add.s32", "addle.s32");
    for release in ["12.0", "13.5"].into_iter().filter_map(release) {
        for split in [false, true] {
            let result =
                linker(&release).inputs([kernel.clone(), broken.clone()]).split(split).link();
            let error = refused(
                result,
                ErrorKind::Rejected,
                &["twice.ptx:10", "addle", release.root.to_str().unwrap()],
            );
            assert_eq!((error.input(), error.line()), (Some("twice.ptx"), Some(10)));
            assert_eq!(error.release(), Some(release.version));
        }
    }
}

#[test]
fn a_ptxas_that_crashes_hangs_or_lies_is_an_error() {
    let release = need!(release("12.9"));
    for (body, kind) in [
        ("echo last words; kill -SEGV $$", ErrorKind::Crashed),
        ("exec sleep 600", ErrorKind::TimedOut),
        ("echo cut > module.cubin", ErrorKind::Io),
    ] {
        let scratch = Scratch::new();
        let version = "[ \"$1\" = --version ] && exec echo tools, release 12.9, V12.9.1";
        let ptxas = scratch.script("ptxas", &format!("{version}\n{body}"));
        // SAFETY: the script is ours.
        let search =
            unsafe { scratch.toolkit_with(&release.nvjitlink()).file(&catalog::PTXAS, ptxas) };
        let linker =
            Linker::new(Arch::SM_90).toolchain(&Toolchain::new(&search)).worker(&tests::worker());
        let linker =
            linker.inputs(answer_ptx()).split(true).timeout(std::time::Duration::from_secs(3));
        refused(linker.link(), kind, &["kernel.ptx"]);
    }
}

#[test]
fn a_module_compiled_once_joins_many_links() {
    let release = need!(release("13.5"));
    let [kernel, twice] = answer_ptx();
    let compiled = linker(&release).input(kernel).emit(Emit::Relocatable).link().unwrap();
    assert_eq!(kernel_names(&compiled), ["answer"]);
    let kernel = compiled.into_input("kernel");
    let [first, second] = [twice.clone(), edited(&twice, "add.s32", "mul.lo.s32")]
        .map(|twice| linker(&release).inputs([kernel.clone(), twice]).link().unwrap());
    assert_eq!(kernel_names(&second), ["answer"]);
    assert_ne!(first.bytes(), second.bytes());
}
