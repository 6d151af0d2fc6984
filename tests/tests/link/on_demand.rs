//! `Linker::program`, and `--kernel`.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};

use cuda_link::link::{Emit, Linker, Program};
use cuda_link::{Arch, Cache, ErrorKind, Input, Toolchain, Version};
use tests::{
    answer_lto_ir, answer_ptx, compile_cuda, heavy_kernels, ptx_module, release, releases,
};

use crate::support::{
    Scratch, assert_shapes_of, edited, json, kernel_names, linker, need, refused, relocatable,
    whole_answer,
};

/// The groups, sorted, as in `a b, c`.
fn groups(program: &Program) -> String {
    let sorted = |mut items: Vec<String>, between| {
        items.sort();
        items.join(between)
    };
    sorted(program.groups().map(|group| sorted(group.to_vec(), " ")).collect(), ", ")
}

/// Also gives the count of links that have started.
fn counting(linker: Linker) -> (Program, impl Fn() -> usize) {
    let count = Arc::new(AtomicUsize::new(0));
    let counter = count.clone();
    let linker = linker.on_progress(move |progress| {
        _ = counter.fetch_add(usize::from(progress.done == 0), SeqCst)
    });
    (linker.program().unwrap(), move || count.load(SeqCst))
}

fn small(names: &[&str]) -> Input {
    let kernels = names.iter().map(|name| format!(".visible .entry {name}() {{ ret; }}\n"));
    ptx_module("small.ptx", &String::from_iter(kernels))
}

#[test]
fn kernels_that_share_state_come_together_and_no_others_do() {
    for options in [&[][..], &["-dlto"]] {
        let input = need!(heavy_kernels("stateful", options));
        for release in tests::some_releases() {
            let base = linker(&release).input(input.clone());
            let (program, whole) = (base.program().unwrap(), base.split(false).link().unwrap());
            assert_eq!(
                groups(&program),
                "allocate, call_address compare_address take_address, cosine, \
                 count read_count read_through_pointer, first_ticket second_ticket, print, \
                 print_too, read_constant, read_managed write_managed, read_static write_static, sine",
                "{options:?} with {}",
                release.name
            );
            for group in program.groups() {
                let linked = program.kernel(&group[0]).unwrap();
                assert_eq!(linked.kernels().len(), group.len(), "{linked:?}");
                assert!(
                    group
                        .iter()
                        .all(|name| program.kernel(name).unwrap().bytes() == linked.bytes())
                );
                assert_eq!(program.group_of(&group[0]).unwrap(), group);
                if !["take_address", "allocate", "print"]
                    .iter()
                    .any(|prefix| group[0].starts_with(prefix))
                {
                    assert_shapes_of(whole.bytes(), &linked);
                }
            }
            let constant = program.kernel("read_constant").unwrap();
            assert_eq!(tests::variables(constant.bytes()), [("scale".into(), vec![2, 0, 0, 0])]);
        }
    }
}

#[test]
fn names_are_exact_on_every_release() {
    for options in [&[][..], &["-dlto"]] {
        let input = need!(heavy_kernels("stateless", options));
        for release in releases() {
            let program = linker(&release).input(input.clone()).program().unwrap();
            let (one, set) = (
                program.kernel("call").unwrap(),
                program.kernels(["common_shared", "call"]).unwrap(),
            );
            if release.version == Version::new(12, 1) && !options.is_empty() {
                // This release crashes on any choice of kernels.
                assert_eq!(one.kernels().len(), 15);
                continue;
            }
            assert_eq!(kernel_names(&one), ["call"], "{options:?} with {}", release.name);
            assert_eq!(kernel_names(&set), ["call", "common_shared"]);
        }
    }
}

#[test]
fn it_takes_every_kind_of_input() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let ([kernel, twice], [ir_kernel, ir_twice]) = (answer_ptx(), need!(answer_lto_ir()));
    let cubin = |ptx: &Input| relocatable(&release, Arch::SM_90, ptx);
    let packed = |flag: &str| {
        let mut nvcc = std::process::Command::new(release.file("", "bin/nvcc"));
        let source = scratch
            .write("packed.cu", "extern \"C\" __global__ void answer() {} __global__ void k() {}");
        nvcc.args([flag, "-rdc=true", "-gencode=arch=compute_80,code=compute_80", "-o"]);
        assert!(nvcc.arg(scratch.path("packed")).arg(source).status().unwrap().success());
        Input::new(flag, std::fs::read(scratch.path("packed")).unwrap())
    };
    for (inputs, name) in [
        (vec![kernel.clone(), twice.clone()], "answer"),
        (vec![kernel.clone(), cubin(&twice)], "answer"),
        (vec![cubin(&kernel), twice.clone()], "answer"),
        (vec![ir_kernel.clone(), ir_twice.clone()], "answer"),
        (vec![ir_kernel, twice.clone()], "answer"),
        (vec![packed("-fatbin")], "answer"),
        (vec![packed("-c")], "answer"),
        (vec![packed("-lib")], "answer"),
        (
            ["callee", "caller"]
                .map(|role| tests::sample(&format!("wrong-values/linkonce_{role}.ll")))
                .into(),
            "k",
        ),
    ] {
        let base =
            linker(&release).inputs(inputs).input(small(&["x", "y"])).input(cubin(&small(&["z"])));
        let program = base.program().unwrap();
        for name in [name, "x", "z"] {
            assert_eq!(kernel_names(&program.kernel(name).unwrap()), [name], "{program:?}");
        }
    }
    let ir =
        ["callee", "caller"].map(|role| tests::sample(&format!("wrong-values/linkonce_{role}.ll")));
    let program = linker(&release).inputs(ir).lto(true).program().unwrap();
    assert!(program.kernel("k").unwrap().plan().is_lto());

    let without_ptxas = Toolchain::new(&scratch.toolkit_with(&release.nvjitlink()));
    for options in [&[][..], &["-dlto"]] {
        let base = linker(&release).input(need!(heavy_kernels("stateless", options)));
        let program = base.toolchain(&without_ptxas).program().unwrap();
        assert_eq!(kernel_names(&program.kernel("bounded").unwrap()), ["bounded"]);
    }
}

#[test]
fn state_is_followed_across_modules_and_into_code_that_is_seen_whole() {
    let release = need!(release("13.0"));
    let user = |name: &str, function: &str| {
        ptx_module(
            name,
            &format!(
                ".extern .func {function}();\n.visible .entry {name}() {{ call {function}; ret; }}"
            ),
        )
    };
    let pure = ptx_module("pure", ".visible .func pure() { ret; }");
    let bump = ptx_module(
        "bump",
        ".global .u32 v; .visible .func bump() { red.global.add.u32 [v], 1; ret; }",
    );
    let users = [user("a", "bump"), user("b", "bump"), user("c", "pure"), user("d", "pure")];
    let cubins = [&pure, &bump].map(|input| relocatable(&release, Arch::SM_90, input));
    for library in [[pure, bump], cubins] {
        let program = linker(&release).inputs(users.clone()).inputs(library).program().unwrap();
        assert_eq!(groups(&program), "a b, c, d");
        assert_eq!(kernel_names(&program.kernel("b").unwrap()), ["a", "b"]);
    }

    let pointers = [
        "static __device__ int f() { return 1; } extern \"C\" __global__ void take(int (**p)()) { *p = f; }",
        "extern \"C\" __global__ void use(int (**p)(), int* v) { *v = (*p)(); }",
    ];
    let cubins = pointers.map(|source| {
        Some(relocatable(&release, Arch::SM_90, &compile_cuda("p.ptx", source, &[])?))
    });
    let base = linker(&release).input(small(&["x"]));
    assert_eq!(
        groups(&base.inputs(cubins.into_iter().flatten()).program().unwrap()),
        "take use, x"
    );

    let launching =
        linker(&release).input(need!(heavy_kernels("launching", &[]))).program().unwrap();
    assert!(launching.group_of("parent").unwrap().contains(&"child".into()));
    assert_eq!(kernel_names(&launching.kernel("bystander").unwrap()), ["bystander"]);
    let groups = |options: &[&str]| {
        let linker = linker(&release).input(heavy_kernels("stateless", options)?);
        Some(linker.program().unwrap().groups().len())
    };
    assert_eq!([groups(&["-lineinfo"]), groups(&["-G"])], [groups(&[]), Some(1)]);
}

#[test]
fn nothing_is_compiled_until_it_is_asked_for_and_then_once() {
    let release = need!(release("13.0"));
    let (program, links) = counting(linker(&release).input(need!(heavy_kernels("stateless", &[]))));
    assert_eq!((program.kernel_names().count(), links()), (15, 0));
    let fresh = std::thread::scope(|scope| {
        let threads = [(); 8].map(|()| scope.spawn(|| program.kernel("call").unwrap()));
        threads
            .map(|thread| thread.join().unwrap())
            .iter()
            .filter(|linked| !linked.is_cached())
            .count()
    });
    assert_eq!((fresh, links()), (1, 1));

    program.warm().unwrap().wait().unwrap();
    assert_eq!(links(), 15);
    assert!(program.kernel_names().all(|name| program.kernel(name).unwrap().is_cached()));
    assert_eq!(links(), 15);
}

#[test]
fn warming_waits_for_requests_and_stops_when_it_is_dropped() {
    let release = need!(release("13.0"));
    let ((started, has_started), (go_on, may_go_on)) = (mpsc::channel(), mpsc::channel());
    let may_go_on = Mutex::new(may_go_on);
    let linker =
        linker(&release).input(small(&["a", "b", "c", "d"])).jobs(1).on_progress(move |progress| {
            if progress.done == 0 {
                started.send(()).unwrap();
                _ = may_go_on.lock().unwrap().recv();
            }
        });
    let program = linker.program().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| program.kernel("d").unwrap());
        has_started.recv().unwrap();
        let warming = program.warm().unwrap();
        assert!(has_started.recv_timeout(std::time::Duration::from_millis(300)).is_err());
        go_on.send(()).unwrap();
        has_started.recv().unwrap();
        // The kernel under way holds up the drop, so it goes on from another thread.
        scope.spawn(move || {
            std::thread::sleep(std::time::Duration::from_secs(1));
            drop(go_on);
        });
        drop(warming);
    });
    let is_ready = ["a", "b", "c", "d"].map(|name| program.kernel(name).unwrap().is_cached());
    assert_eq!(is_ready, [true, false, false, true]);
}

#[test]
fn warming_goes_on_past_a_kernel_that_fails() {
    let release = need!(release("13.0"));
    let broken = edited(&small(&["a", "b"]), "a() { ret", "a() { rot");
    let program = linker(&release).input(broken).program().unwrap();
    refused(program.warm().unwrap().wait(), ErrorKind::Rejected, &["small.ptx:4"]);
    assert!(program.kernel("b").unwrap().is_cached());
}

#[test]
fn a_kernel_stays_in_the_cache_while_others_change() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let cache = Cache::at(scratch.path("cache"));
    let source = |others: &str| {
        let unedited = "extern \"C\" __global__ void kept(int n) { while (n--) printf(\"a\"), printf(\"b %d\", n); }";
        compile_cuda("edited.cu", &format!("{others} {unedited}"), &[])
    };
    let entries =
        ["", "__global__ void k(int n) { while (n--) printf(\"b %d\", n), printf(\"c\"); }"].map(
            |others| {
                let program =
                    linker(&release).input(source(others)?).cache(&cache).program().unwrap();
                program.kernel("kept").unwrap();
                Some(cache.usage().unwrap().entries)
            },
        );
    // Each request is an entry, and the one run of ptxas is another.
    assert_eq!(entries.map(Option::unwrap), [2, 3]);
}

#[test]
fn an_unknown_name_gets_the_nearest_ones() {
    let release = need!(release("13.0"));
    let names = ["mul_mat_q4_K", "mul_mat_q5_0", "softmax", "_Z6reduceIfEvPT_", "a", "b", "c"];
    let program = linker(&release).input(small(&names)).program().unwrap();
    for (asked, first) in [
        ("mul_mat_q4_k", "`mul_mat_q4_K`, `mul_mat_q5_0`"),
        ("sofmax", "`softmax`"),
        ("reduce<float>", "`void reduce<float>(float*)` (_Z6reduceIfEvPT_)"),
    ] {
        refused(
            program.kernel(asked),
            ErrorKind::InvalidArgument,
            &[asked, &format!("names are {first}")],
        );
    }
    refused(program.kernels([""; 0]), ErrorKind::InvalidArgument, &["no kernel was asked for"]);
    let base = linker(&release).input(whole_answer());
    for wrong in [base.clone().emit(Emit::Relocatable), base.kernel_used("a"), linker(&release)] {
        refused(wrong.program(), ErrorKind::InvalidArgument, &[]);
    }
}

#[test]
fn the_command_compiles_the_named_kernels() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let input = scratch.save(&small(&["a", "ab", "b", "c"]));
    let link = |flags: &[&str]| {
        let mut link = tests::command();
        link.env("CUDA_DYN_ROOT", &release.root).env("CUDA_LINK_CACHE_DIR", scratch.path("cache"));
        json(
            link.args(["link", "--arch=90", "-o"]).arg(scratch.path("out")).arg(&input).args(flags),
        )
    };
    for is_cached in [false, true] {
        let (report, _) = link(&["--kernel", "a", "--kernel", "c"]);
        let kernels = report["kernels"].as_array().unwrap().iter();
        let mut names = Vec::from_iter(kernels.map(|kernel| kernel["name"].as_str().unwrap()));
        names.sort_unstable();
        assert_eq!((names, &report["cached"]), (vec!["a", "c"], &is_cached.into()));
    }
    let (report, output) = link(&["--kernel", "abb"]);
    assert!(!output.status.success() && report.to_string().contains("names are `ab`"), "{report}");
}

#[test]
fn a_variable_that_only_looks_like_a_literal_is_state() {
    let release = need!(release("13.0"));
    for (name, kind) in [("$stride", ".b8"), ("$str", ".u32"), ("__unnamed_1", ".b8")] {
        let user =
            |kernel| format!(".visible .entry {kernel}() {{ st.global.u8 [{name}], 1; ret; }}\n");
        let text = format!(".global {kind} {name}[2] = {{100, 100}};\n{}{}", user("a"), user("b"));
        let program = linker(&release).input(ptx_module("m.ptx", &text)).program().unwrap();
        assert_eq!(groups(&program), "a b", "{name}");
    }
}
