//! Each option takes effect, or is an error that names it.

use cuda_link::link::{Compilation, Emit, Linked, Linker};
use cuda_link::{Arch, ErrorKind, FastCompile, FloatOptions, Input, Result, Version};
use object::Object;
use tests::{answer_lto_ir, answer_ptx, code_and_data, module_pair, release, releases, sample};

use crate::support::{edited, kernel_names, linker, need, refused, relocatable};

type Setter = fn(Linker) -> Linker;

const fn since(major: u32, minor: u32) -> Version {
    Version::new(major, minor)
}

const ALWAYS: Version = since(12, 0);
const FLOAT: FloatOptions = FloatOptions::new();

/// Options that change the code of PTX and of LTO-IR.
const FOR_ALL_CODE: &[(&str, Version, Setter)] = &[
    ("max_registers", ALWAYS, |linker| linker.max_registers(32)),
    ("opt_level", ALWAYS, |linker| linker.opt_level(0)),
    ("opt_level", ALWAYS, |linker| linker.opt_level(1)),
    ("debug", ALWAYS, |linker| linker.debug(true)),
    ("ptxas_option", ALWAYS, |linker| linker.ptxas_option("-O1")),
    ("raw_option", ALWAYS, |linker| linker.raw_option("-maxrregcount=32")),
    ("fast_compile", since(12, 5), |linker| linker.fast_compile(FastCompile::Max)),
    ("fast_compile", since(12, 9), |linker| linker.fast_compile(FastCompile::Mid)),
];

/// Options that nvJitLink accepts without LTO, and then ignores.
const FOR_IR_ALONE: &[(&str, Version, Setter)] = &[
    ("ftz", ALWAYS, |linker| linker.float(FLOAT.ftz(true))),
    ("prec_div", ALWAYS, |linker| linker.float(FLOAT.prec_div(false))),
    ("remove_unused_variables", ALWAYS, |linker| linker.remove_unused_variables(true)),
    ("nvvm_option", ALWAYS, |linker| linker.nvvm_option("-ftz=1")),
    ("jump_table_density", since(12, 3), |linker| linker.jump_table_density(10)),
    ("nvvm_latest", since(13, 5), |linker| linker.nvvm_latest(true)),
];

fn differs(result: Result<Linked>, plain: &Linked) -> bool {
    code_and_data(result.unwrap().bytes()) != code_and_data(plain.bytes())
}

#[test]
fn options_change_the_code_from_the_release_that_brought_them() {
    let ptx = need!(module_pair("tunable", &[]));
    let lto_ir = need!(module_pair("tunable", &["-dlto"]));
    for release in releases() {
        for (inputs, is_lto) in [(&ptx, false), (&lto_ir, true)] {
            let base = linker(&release).inputs(inputs.clone());
            let plain = base.link().unwrap();
            let for_all = FOR_ALL_CODE.iter().map(|option| (option, true));
            for (&(name, first, set), applies) in
                for_all.chain(FOR_IR_ALONE.iter().map(|option| (option, is_lto)))
            {
                let result = set(base.clone()).link();
                if release.version < first {
                    refused(
                        result,
                        ErrorKind::NotSupported,
                        &[name, "nvJitLink", &first.to_string()],
                    );
                } else if applies {
                    assert!(differs(result, &plain), "{name} on {}, lto: {is_lto}", release.name);
                } else {
                    refused(result, ErrorKind::InvalidArgument, &[name, "nvJitLink", "LTO"]);
                }
            }
        }
    }
}

#[test]
fn options_that_need_not_change_code_are_accepted_from_their_release() {
    let (ptx, lto_ir) = (answer_ptx(), need!(answer_lto_ir()));
    let options: [(&str, Version, &[Input], Setter); 5] = [
        ("split_compile", since(12, 8), &ptx, |linker| linker.split_compile(2)),
        ("split_compile", since(12, 3), &lto_ir, |linker| linker.split_compile(2)),
        ("split_compile_extended", since(12, 3), &lto_ir, |linker| {
            linker.split_compile_extended(2).worker(&tests::worker())
        }),
        ("stack_protector", since(12, 6), &ptx, |linker| linker.stack_protector(true)),
        ("driver_cache", since(12, 5), &ptx, |linker| linker.driver_cache(false)),
    ];
    for release in releases() {
        for (name, first, inputs, set) in options {
            let result = set(linker(&release).inputs(inputs.to_vec())).link();
            if release.version < first {
                refused(result, ErrorKind::NotSupported, &[name, &first.to_string()]);
            } else {
                assert_eq!(
                    kernel_names(&result.unwrap()),
                    ["answer"],
                    "{name} on {}",
                    release.name
                );
            }
        }
    }
}

#[test]
fn fma_reaches_ptx_and_false_turns_nothing_on() {
    for release in ["12.0", "13.5"].into_iter().filter_map(release) {
        for split in [false, true] {
            let base = linker(&release).input(sample("link/fusable.ptx")).split(split);
            let plain = base.link().unwrap();
            assert!(differs(base.clone().float(FLOAT.fma(false)).link(), &plain));
            assert!(!differs(
                base.float(FLOAT.fma(true)).debug(false).line_info(false).link(),
                &plain
            ));
        }
        let base = linker(&release).inputs(need!(module_pair("tunable", &["-dlto"])));
        let plain = base.link().unwrap();
        assert!(!differs(base.clone().float(FLOAT.ftz(false).prec_div(true)).link(), &plain));
        assert!(differs(base.line_info(true).link(), &plain));
    }
}

#[test]
fn an_option_that_comes_too_late_is_an_error_or_for_some_inputs_a_warning() {
    let release = need!(release("12.9"));
    let [kernel, twice] = answer_ptx();
    let compiled = [&kernel, &twice].map(|ptx| relocatable(&release, Arch::SM_90, ptx));
    let limited = linker(&release).max_registers(32);
    refused(
        limited.clone().inputs(compiled.clone()).link(),
        ErrorKind::InvalidArgument,
        &["max_registers", "nvJitLink"],
    );
    let flushed = linker(&release).float(FLOAT.ftz(true));
    for (linker, words) in [
        (limited.inputs([kernel, compiled[1].clone()]), ["max_registers", "twice.cubin"]),
        (flushed.inputs([need!(answer_lto_ir())[0].clone(), twice]), ["ftz", "twice.ptx"]),
    ] {
        let linked = linker.link().unwrap();
        let [warning] = linked.warnings() else { panic!("{linked:?}") };
        assert!(words.iter().all(|word| warning.contains(word)), "{warning}");
    }
}

#[test]
fn ir_options_reach_nvvm_ir_without_lto() {
    let release = need!(release("12.9"));
    let ir = edited(&sample("unpinned-kernel.ll"), "@__nv_exp(double %x)", "@__nv_expf(float %x)");
    let ir = edited(&edited(&ir, "@__nv_exp(", "@__nv_expf("), "double", "float");
    let base = linker(&release).input(ir);
    for base in [base.clone().lto(false), base.emit(Emit::Relocatable)] {
        let plain = base.link().unwrap();
        assert!(!plain.plan().is_lto() && differs(base.float(FLOAT.ftz(true)).link(), &plain));
    }
}

#[test]
fn trimming_keeps_what_is_named() {
    let release = need!(release("12.9"));
    let variables = |linked: Linked| {
        let file = object::File::parse(linked.bytes()).unwrap();
        ["kept_variable", "unused_variable"].map(|name| file.symbol_by_name(name).is_some())
    };
    for options in [&[][..], &["-dlto"]] {
        let base = linker(&release).inputs(need!(module_pair("tunable", options)));
        let one_kernel = base.clone().kernel_used("sp*e").link().unwrap();
        assert_eq!(kernel_names(&one_kernel), ["spare"]);
        assert_eq!(variables(one_kernel), [true, true], "{options:?}");
    }
    let base = linker(&release).inputs(need!(module_pair("tunable", &["-dlto"])));
    let one_variable = base.variable_used("kept");
    assert_eq!(variables(one_variable.link().unwrap()), [true, false]);
    let mixed = one_variable.input(sample("link/fusable.ptx")).link().unwrap();
    assert_eq!(kernel_names(&mixed), ["busy", "fusable", "spare"]);
    let without_lto = linker(&release).inputs(answer_ptx()).variable_used("kept").link();
    refused(without_lto, ErrorKind::InvalidArgument, &["variable_used", "LTO"]);
    let nothing = linker(&release).inputs(answer_ptx()).kernel_used("misspelt").link().unwrap();
    assert_eq!(
        nothing.warnings(),
        ["kernel_used \"misspelt\" matches no kernel", "the result has no kernel"]
    );
}

#[test]
fn verbose_and_time_fill_the_log() {
    let release = need!(release("13.0"));
    for split in [false, true] {
        let base = linker(&release).inputs(answer_ptx()).split(split);
        assert_eq!(base.link().unwrap().info_log(), "");
        assert!(base.clone().verbose(true).link().unwrap().info_log().contains("registers"));
        assert!(base.time(true).link().unwrap().info_log().contains("time until Complete"));
    }
}

#[test]
fn contradictions_are_refused_before_any_library_is_needed() {
    let cases: [(&str, Setter); 15] = [
        ("needs a worker", |linker| linker.split_compile_extended(2)),
        ("max_registers", |linker| linker.emit(Emit::Ptx).max_registers(32)),
        ("the architecture", |linker| linker.ptxas_option("--gpu-name=sm_80")),
        ("the architecture", |linker| linker.raw_option("-Xptxas=-arch=sm_80")),
        ("max_registers", |linker| linker.max_registers(4000)),
        ("opt_level", |linker| linker.opt_level(4)),
        ("jump_table_density", |linker| linker.jump_table_density(102)),
        ("debug", |linker| linker.debug(true).opt_level(3)),
        ("NUL", |linker| linker.ptxas_option("-v\0")),
        ("emit", |linker| linker.raw_option("-r")),
        ("no input has LTO-IR", |linker| linker.lto(true)),
        ("every input must be", |linker| linker.emit(Emit::Ptx)),
        ("ptxas_option", |linker| linker.emit(Emit::Ptx).ptxas_option("-v")),
        ("kernel_used", |linker| linker.emit(Emit::Relocatable).kernel_used("answer")),
        ("child processes", |linker| linker.split(true).child_processes(false)),
    ];
    for (word, set) in cases {
        refused(
            set(Linker::new(Arch::SM_90).inputs(answer_ptx())).link(),
            ErrorKind::InvalidArgument,
            &[word],
        );
    }
    let virtual_arch = Linker::new(Arch::SM_90.to_virtual()).inputs(answer_ptx());
    refused(virtual_arch.link(), ErrorKind::InvalidArgument, &["compute_90", "sm_90"]);
    let lto_off = Linker::new(Arch::SM_90).inputs(need!(answer_lto_ir())).lto(false);
    refused(lto_off.link(), ErrorKind::InvalidArgument, &["lto is off"]);
}

#[test]
fn no_option_for_a_compiler_names_another_architecture() {
    let base = Linker::new(Arch::SM_90).input(tests::sample("unpinned-kernel.ll"));
    for linker in [
        base.clone().nvvm_option("-arch=compute_80"),
        base.clone().raw_option("-Xnvvm=-arch=compute_80"),
        base.clone().ptxas_option("-O3 --gpu-name sm_80"),
    ] {
        refused(linker.plan(), ErrorKind::InvalidArgument, &["set the architecture instead"]);
    }
}

/// nvJitLink crashes when it takes a kernel with a division out of whole-program code.
#[test]
fn trimming_works_on_whole_programs() {
    let release = need!(release("13.0"));
    let source = linker(&release).input(Input::read(tests::input("options/kernels.cu")).unwrap());
    let source = source.worker(&tests::worker()).lto(false).kernel_used("second");
    for has_lines in [false, true] {
        let linked = source.clone().line_info(has_lines).link().unwrap();
        assert_eq!(kernel_names(&linked), ["second"]);
        let is_whole = linked.plan().modules()[0].compilation() == Compilation::WholeProgram;
        assert!(is_whole && linked.warnings().is_empty(), "{linked:?}");
        assert_eq!(tests::variables(linked.bytes()).len(), 2);
    }
    let exports = "__device__ __noinline__ float idle(float x) { return 1 / x; }
        extern \"C\" __global__ void a(float* v) { *v = idle(*v); } extern \"C\" __global__ void b() {}";
    let exports = linker(&release).input(need!(tests::compile_cuda("exports.cu", exports, &[])));
    assert_eq!(
        kernel_names(&exports.worker(&tests::worker()).kernel_used("b").link().unwrap()),
        ["b"]
    );
}
