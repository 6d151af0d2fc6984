//! Links that NVIDIA's tools end with a wrong value, a lost symbol or no word, on every release.

use std::collections::HashSet;

use cuda_link::link::{Emit, Feature, Linked, Linker};
use cuda_link::nvvm::Compiler;
use cuda_link::{Arch, ErrorKind, Input, Version};
use tests::{
    Release, answer_ptx, compile_cuda, compile_cuda_file, ptx_module, releases, sample,
    some_releases,
};

use crate::support::{edited, kernel_names, need, refused, whole_answer};

/// In a worker: one process has too few thread-local keys for every nvJitLink and every libNVVM.
fn linker(release: &Release) -> Linker {
    linker_for(release, Arch::SM_90)
}

fn linker_for(release: &Release, arch: Arch) -> Linker {
    Linker::new(arch).toolchain(&release.toolchain()).worker(&tests::worker())
}

fn compiler(release: &Release) -> Compiler {
    Compiler::new(Arch::SM_90).toolchain(&release.toolchain()).worker(&tests::worker())
}

fn relocatable(release: &Release, ir: &Input) -> Input {
    linker(release).input(ir.clone()).emit(Emit::Relocatable).link().unwrap().into_input(ir.name())
}

fn case(name: &str) -> Input {
    Input::new(name, sample(&format!("wrong-values/{name}")).bytes())
}

fn compiled(name: &str, options: &[&str]) -> Option<Input> {
    compile_cuda_file(&format!("wrong-values/{name}.cu"), options)
}

fn symbols(linked: &Linked) -> HashSet<String> {
    let found = linked.clone().into_input("result").inspect(&Default::default()).unwrap();
    found.symbols().iter().map(|symbol| symbol.name().to_owned()).collect()
}

/// The PTX that LTO makes, in which a test can see what a kernel does.
fn lto_ptx(linker: Linker) -> String {
    String::from_utf8(linker.emit(Emit::Ptx).link().unwrap().into_bytes()).unwrap()
}

/// `weak_variable.ll` as a module with just its variable, of another linkage, and one that uses it.
fn variable_and_user(linkage: &str) -> [Input; 2] {
    let whole = case("weak_variable.ll");
    let text = str::from_utf8(whole.bytes()).unwrap();
    let is_kept = |line: &&str| {
        ["target", "@m", "!nvvmir", "!99"].iter().any(|prefix| line.starts_with(prefix))
    };
    let variable = Vec::from_iter(text.lines().filter(is_kept)).join("\n").replace("weak", linkage);
    let variable = if linkage == "common" { variable.replace("i32 7", "i32 0") } else { variable };
    let user = edited(&whole, "weak addrspace(1) global i32 7", "external addrspace(1) global i32");
    [Input::new("variable.ll", variable), user]
}

#[test]
fn trimming_keeps_each_variable_that_a_kernel_reads() {
    let source = std::fs::read_to_string(tests::input("wrong-values/host_constant.cu")).unwrap();
    let source = source + "__device__ int idle, spare;";
    let ir = need!(compile_cuda("host_constant.cu", &source, &["-dlto"]));
    for release in releases() {
        let base = linker(&release).input(ir.clone());
        let can_trim = base.plan().unwrap().supports(Feature::TrimmingWithLto);
        let mut cases = vec![(base.clone().remove_unused_variables(true), [!can_trim; 2])];
        if can_trim {
            cases.push((base.clone().kernel_used("get"), [true; 2]));
            cases.push((base.variable_used("spare"), [false, true]));
        }
        for (linker, survives) in cases {
            let linked = linker.link().unwrap();
            let found = ["scale", "idle", "spare"].map(|name| symbols(&linked).contains(name));
            assert_eq!(found, [true, survives[0], survives[1]], "{}", release.name);
            assert_eq!(linked.warnings().len(), usize::from(!can_trim), "{linked:?}");
            assert!(lto_ptx(linker).contains("[scale]"), "{}", release.name);
        }
    }
}

#[test]
fn weak_functions_of_ir_reach_their_callers_in_every_form() {
    let caller = case("linkonce_caller.ll");
    let opaque = need!(tests::answer_lto_ir())[0].clone();
    for release in releases() {
        for (linkage, lto) in [("linkonce_odr", false), ("linkonce_odr", true), ("weak", true)] {
            let callee = edited(&case("linkonce_callee.ll"), "linkonce_odr", linkage);
            let callers = [caller.clone(), answer_ptx()[0].clone()].into_iter();
            for caller in callers.chain(lto.then(|| opaque.clone())) {
                let linked = linker(&release).inputs([callee.clone(), caller]).lto(lto).link();
                assert_eq!(linked.unwrap().kernels().len(), 1);
            }
        }
    }
}

#[test]
fn weak_functions_outlast_a_compile_of_their_own_or_of_several_modules() {
    let (caller, callee) = (case("linkonce_caller.ll"), case("linkonce_callee.ll"));
    for release in some_releases() {
        let compiler = compiler(&release);
        for emit in [cuda_link::nvvm::Emit::Ptx, cuda_link::nvvm::Emit::LtoIr] {
            let compile = |inputs: &[&Input]| {
                let compiler = compiler.clone().emit(emit).inputs(inputs.iter().copied().cloned());
                compiler.compile().unwrap().into_input("compiled")
            };
            for inputs in
                [vec![compile(&[&callee]), caller.clone()], vec![compile(&[&callee, &caller])]]
            {
                assert_eq!(kernel_names(&linker(&release).inputs(inputs).link().unwrap()), ["k"]);
            }
        }
        let cubin = relocatable(&release, &callee);
        linker(&release).inputs([cubin, caller.clone()]).link().unwrap();
    }
}

#[test]
fn weak_variables_of_ir_stay_and_are_read() {
    for release in releases() {
        let pairs =
            ["linkonce", "weak_odr", "common"].map(|linkage| variable_and_user(linkage).to_vec());
        for inputs in pairs.into_iter().chain([vec![case("weak_variable.ll")]]) {
            let linker = linker(&release).inputs(inputs);
            for lto in [false, true] {
                assert!(symbols(&linker.clone().lto(lto).link().unwrap()).contains("m"));
            }
            assert!(lto_ptx(linker).contains("[m]"), "{}", release.name);
        }
    }
}

#[test]
fn the_compilers_own_used_list_keeps_an_internal_kernel() {
    for release in releases() {
        for lto in [false, true] {
            let linked = linker(&release).input(case("compiler_used.ll")).lto(lto).link().unwrap();
            assert_eq!(kernel_names(&linked), ["k"]);
        }
    }
}

#[test]
fn an_undefined_variable_is_an_error_with_lto_too() {
    let ir = need!(compiled("undefined_variable", &["-dlto"]));
    let [_, user] = variable_and_user("weak");
    for release in releases() {
        let linker = linker(&release).lto(true);
        refused(linker.clone().input(ir.clone()).link(), ErrorKind::UndefinedSymbol, &["`v`"]);
        let mixed = linker.clone().inputs([ir.clone(), answer_ptx()[1].clone()]).link();
        refused(mixed, ErrorKind::UndefinedSymbol, &["`v`"]);
        let named = linker.clone().input(user.clone()).link();
        refused(named, ErrorKind::UndefinedSymbol, &["weak_variable.ll: ", "`m`"]);
        let unused = edited(
            &case("weak_variable.ll"),
            "define",
            "@idle = external addrspace(1) global i32\ndefine",
        );
        linker.input(unused).opt_level(0).link().unwrap();
    }
}

#[test]
fn a_call_with_the_wrong_signature_names_both_sides() {
    let (caller, callee) = (case("signature_caller.ll"), case("signature_callee.ll"));
    let names = ["signature_caller.ll calls `pick`", "signature_callee.ll defines it"];
    for release in releases() {
        let both = linker(&release).inputs([caller.clone(), callee.clone()]);
        let error = refused(both.clone().lto(true).link(), ErrorKind::Rejected, &names);
        assert!(
            error.message().contains("i32 (ptr, i32), but")
                && error.message().ends_with("i32 (i32)")
        );
        refused(both.link(), ErrorKind::Rejected, &[names[0], names[1], ".b32 (.b64, .b32)"]);
    }
    for release in some_releases() {
        let cubins = [&caller, &callee].map(|ir| relocatable(&release, ir));
        refused(linker(&release).inputs(cubins).link(), ErrorKind::Rejected, &names);
        let compiler = compiler(&release);
        let together = compiler.clone().inputs([callee.clone(), caller.clone()]).compile();
        refused(together, ErrorKind::Rejected, &["signature_caller.ll calls pick", names[1]]);
        let ptx =
            compiler.clone().input(callee.clone()).compile().unwrap().into_input(callee.name());
        refused(
            linker(&release).inputs([caller.clone(), ptx]).lto(true).link(),
            ErrorKind::Rejected,
            &names,
        );

        let ignores_result = edited(&case("linkonce_caller.ll"), "declare i32", "declare void");
        let ignores_result = edited(
            &ignores_result,
            "%b = call i32 @twice(i32 %a)",
            "call void @twice(i32 %a)\n%b = add i32 %a, 1",
        );
        linker(&release)
            .inputs([ignores_result, case("linkonce_callee.ll")])
            .lto(true)
            .link()
            .unwrap();

        let only_declared = edited(&caller, "call i32 @pick(i32* %r, i32 %x)", "add i32 %x, 1");
        let inputs = [only_declared, callee.clone()];
        linker(&release).inputs(inputs.clone()).lto(true).link().unwrap();
        compiler.inputs(inputs).compile().unwrap();
    }
}

#[test]
fn two_kernels_of_one_name_are_a_warning_unless_they_merge() {
    let twins = ["twin0.ptx", "twin1.ptx"].map(case);
    for release in releases() {
        let linked = linker(&release).inputs(twins.clone()).link().unwrap();
        assert!(
            linked.warnings()[0]
                .starts_with("twin0.ptx and twin1.ptx each have a kernel called `k`")
        );
        let weak = twins.each_ref().map(|twin| edited(twin, ".entry", ".weak .entry"));
        let linked = linker(&release).inputs(weak).link().unwrap();
        assert_eq!(kernel_names(&linked), ["k"]);
        assert!(!linked.warnings().iter().any(|warning| warning.contains("each have")));
    }
}

#[test]
fn recursion_leaves_the_stack_unknown_and_says_so() {
    let (ptx, ir) = need!(compiled("recursion", &[]).zip(compiled("recursion", &["-dlto"])));
    let source = r#"__device__ __noinline__ int leaf(int x) { volatile int t[64]; t[x] = 1; return t[2]; }
        __device__ int (*pointer)(int) = leaf;
        extern "C" __global__ void k(int* p) { volatile int t[16]; t[*p] = 1; *p = pointer(*p) + t[3]; }"#;
    let bounded = need!(compile_cuda("bounded.cu", source, &[]));
    for release in releases() {
        for arch in [Arch::SM_80, Arch::SM_90] {
            let base = linker_for(&release, arch);
            let whole = base.clone().input(ptx.clone());
            for linker in
                [whole.clone(), whole.relocatable_code(true), base.clone().input(ir.clone())]
            {
                let linked = linker.link().unwrap();
                assert!(!linked.kernels()[0].is_stack_known(), "{linked:?}");
                assert!(
                    matches!(linked.warnings(), [warning] if warning.contains("stack size of `k` is unknown"))
                );
            }
            let linked = base.input(bounded.clone()).link().unwrap();
            assert!(linked.kernels()[0].stack_bytes() >= 320);
            // These releases state a size that leaves out what a pointer calls.
            let is_known = !["12.4", "12.5"].contains(&release.name);
            assert_eq!(
                [linked.kernels()[0].is_stack_known(), linked.warnings().is_empty()],
                [is_known; 2],
                "{linked:?}"
            );
        }
    }
}

#[test]
fn the_stack_protector_takes_effect_or_is_refused() {
    for release in releases().iter().filter(|release| release.version >= Version::new(12, 6)) {
        for lto in [false, true] {
            let base = linker_for(release, Arch::SM_80);
            let base = base.input(case("canary.ll")).lto(lto);
            let protected = base.clone().stack_protector(true).link();
            if lto && release.version < Version::new(13, 2) {
                refused(protected, ErrorKind::InvalidArgument, &["stack_protector", "13.2"]);
                continue;
            }
            let protected = protected.unwrap();
            let is_relocatable = !lto && protected.plan().ptxas().is_none();
            let bare = base.relocatable_code(is_relocatable).link().unwrap();
            let has_effect = protected.kernels()[0].stack_bytes() > bare.kernels()[0].stack_bytes();
            assert!(has_effect, "{}", release.name);
        }
    }
}

#[test]
fn a_debug_target_and_nvidias_own_warnings_are_warnings() {
    let debug = need!(compiled("host_constant", &["-G"]));
    let bounded = edited(&whole_answer(), "u64 v)", "u64 v) .maxntid 1024 .minnctapersm 64");
    for release in releases() {
        let linked = linker(&release).input(debug.clone()).link().unwrap();
        assert!(
            matches!(linked.warnings(), [warning] if warning.contains("turns optimisation off in wrong-values/"))
        );
        assert_eq!(
            linker(&release).input(debug.clone()).debug(true).link().unwrap().warnings(),
            [""; 0]
        );
        for relocatable in [false, true] {
            let linked = linker(&release)
                .input(bounded.clone())
                .relocatable_code(relocatable)
                .link()
                .unwrap();
            assert!(
                matches!(linked.warnings(), [warning] if warning.contains("minnctapersm")),
                "{linked:?}"
            );
        }
    }
}

#[test]
fn the_device_runtime_joins_only_for_a_call_that_it_defines() {
    let unused = case("unused_extern.ptx");
    let real_name = edited(&unused, "cudaHelper", "cudaGetLastError");
    let caller = ptx_module(
        "caller",
        ".extern .func cudaHelper();\n.visible .entry k() { call cudaHelper; ret; }",
    );
    let helper = r#"extern "C" __device__ void cudaHelper() { __threadfence(); }"#;
    let helper = need!(compile_cuda("helper.cu", helper, &["-dlto"]));
    let declared =
        edited(&case("weak_variable.ll"), "define", "declare i32 @cudaGetLastError()\ndefine");
    for release in some_releases() {
        for inputs in
            [vec![unused.clone()], vec![real_name.clone()], vec![caller.clone(), helper.clone()]]
        {
            let plan = linker(&release).inputs(inputs.clone()).plan().unwrap();
            assert_eq!(plan.modules().len(), inputs.len(), "{plan:?}");
        }
        assert_eq!(kernel_names(&linker(&release).input(unused.clone()).link().unwrap()), ["k"]);
        assert_eq!(
            kernel_names(&linker(&release).input(declared.clone()).lto(true).link().unwrap()),
            ["k"]
        );
    }
}
