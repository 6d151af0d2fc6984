//! A module that is cut by kernel gives what the whole gives.

use cuda_link::link::{Linked, Linker};
use cuda_link::{Arch, Cache, ErrorKind, Input, Version};
use tests::{
    Release, answer_ptx, heavy_kernels, kernel_images, ptx_module, release, releases, variables,
    workload,
};

use crate::support::{Scratch, assert_shapes_of, edited, linker, need, observed, refused};

const RESERVED_SHARED_BYTES: u64 = 1024;
const STACK_SIZES: [u8; 3] = [0x11, 0x12, 0x1e];
const WORKAROUND_FLAGS: u8 = 0x36;

/// The result, and how many runs of `ptxas` it was planned with.
fn link_in_pieces(linker: Linker) -> (Linked, usize) {
    let (linked, reports) = observed(linker, |linker| linker.link().unwrap());
    (linked, reports.last().unwrap().total - 1)
}

/// A kernel as LLVM writes one, with its `number` in the file in its labels and comments.
fn kernel(name: &str, number: usize, steps: usize) -> String {
    let body = String::from_iter((0..steps).map(|n| format!("\tmad.lo.s32 %r, %r, %r, {n};\n")));
    format!(
        "\t// .globl {name}\n.visible .entry {name}(.param .u64 p)\n{{\n\
         \t.local .align 4 .b8 __local_depot{number}[4];\n\t.reg .b32 %r; .reg .b64 %a; .reg .pred %p;\n\
         \tld.param.u64 %a, [p]; ld.u32 %r, [%a]; st.local.u32 [__local_depot{number}], %r;\n\
         $L__BB{number}_1: // callseq {number}\n{body}\tsetp.eq.s32 %p, %r, 7; @%p bra $L__BB{number}_1;\n\
         \tst.u32 [%a], %r; ret;\n}}\n"
    )
}

fn module<'a>(kernels: impl IntoIterator<Item = (&'a str, usize)>) -> Input {
    let kernels = kernels.into_iter().enumerate();
    let text = kernels.map(|(number, (name, steps))| kernel(name, number, steps));
    ptx_module("module.ptx", &String::from_iter(text))
}

fn three_heavy() -> Input {
    module([("a", 600), ("add", 500), ("c", 400)])
}

#[track_caller]
fn assert_same_kernels(release: &Release, arch: Arch, ptx: &Input) -> usize {
    let linker = Linker::new(arch).toolchain(&release.toolchain()).input(ptx.clone());
    let (cut, pieces) = link_in_pieces(linker);
    let whole = release.run_ptxas(&[&format!("-arch={arch}")], ptx);
    let [ours, plain] = [cut.bytes(), &whole].map(|cubin| {
        let mut images = kernel_images(cubin);
        // The linker calls its stacks unknown, where some releases of `ptxas` call them empty.
        let recursive = images.get_mut("recursion").into_iter();
        recursive.for_each(|image| image.attributes.retain(|(key, _)| !STACK_SIZES.contains(key)));
        // A kernel gets what the system reserves, whether or not its cubin says so.
        let only_reserved =
            images.values_mut().filter(|image| image.shared_bytes == RESERVED_SHARED_BYTES);
        only_reserved.for_each(|image| image.shared_bytes = 0);
        // The pinned `ptxas` of 13.5 is an earlier build than its linker, which adds a flag.
        let flagged = images.values_mut().filter(|_| release.name == "13.5");
        flagged.for_each(|image| image.attributes.retain(|(key, _)| *key != WORKAROUND_FLAGS));
        images
    });
    assert!(ours.keys().eq(plain.keys()) && !ours.is_empty());
    for (name, plain) in &plain {
        let (ours, at) = (&ours[name], format!("{name} for {arch} with {}", release.name));
        assert!(ours.code == plain.code && ours.banks == plain.banks, "{at}");
        assert_eq!(
            (&ours.attributes, ours.shared_bytes),
            (&plain.attributes, plain.shared_bytes),
            "{at}"
        );
    }
    assert_eq!(variables(cut.bytes()), variables(&whole));
    let bank = |cubin| tests::code_and_data(cubin).remove(".nv.constant3");
    assert_eq!(bank(cut.bytes()), bank(&whole));
    pieces
}

#[test]
fn each_kernel_has_the_code_banks_and_attributes_of_the_whole_on_each_architecture() {
    let ptx = need!(heavy_kernels("stateless", &[]));
    for release in ["12.9", "13.0", "13.5"].into_iter().filter_map(release) {
        for number in [75, 80, 90, 100, 120] {
            let pieces = assert_same_kernels(&release, Arch::sm(number), &ptx);
            assert!(pieces >= 12, "{pieces} pieces for sm_{number} with {}", release.name);
        }
    }
}

#[test]
fn so_it_has_on_every_release_and_for_candle() {
    for release in releases() {
        let expected = if release.version >= Version::new(12, 3) { 3 } else { 1 };
        assert_eq!(assert_same_kernels(&release, Arch::SM_90, &three_heavy()), expected);
    }
    let (release, conv) = need!(release("13.0").zip(workload::candle_ptx("conv")));
    for arch in [Arch::SM_90, Arch::SM_100] {
        assert!(assert_same_kernels(&release, arch, &conv) > 4);
    }
}

#[test]
fn kernels_that_need_addresses_are_cut_only_where_that_costs_them_nothing_or_on_request() {
    let (release, ptx) = need!(release("13.0").zip(heavy_kernels("stateful", &[])));
    let (alone, whole) =
        (linker(&release).input(ptx.clone()), release.run_ptxas(&["-arch=sm_90"], &ptx));
    let (by_default, pieces) = link_in_pieces(alone.clone());
    assert_shapes_of(&whole, &by_default);
    assert_eq!(pieces, 1);

    // Five groups share state, six kernels share none, and one variable is for the host alone.
    let (asked, pieces) = link_in_pieces(alone.split(true));
    assert_eq!((pieces, asked.kernels().len()), (12, 18));
    assert_eq!(variables(asked.bytes()), variables(&whole));

    let with_variable =
        edited(&three_heavy(), ".address_size 64", ".address_size 64 .global .u32 v;");
    let with_variable =
        edited(&with_variable, "mad.lo.s32 %r, %r, %r, 450", "red.global.add.u32 [v], %r");
    let (beside, pieces) =
        link_in_pieces(linker(&release).inputs(answer_ptx()).input(with_variable));
    assert_eq!((pieces, variables(beside.bytes())), (2, vec![("v".into(), vec![0; 4])]));
}

#[test]
fn an_edit_costs_one_piece_although_the_whole_file_is_renumbered() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let cache = Cache::at(scratch.path("cache"));
    let new_pieces = |kernels: &[(&str, usize)]| {
        let (base, before) =
            (linker(&release).input(module(kernels.to_vec())), cache.usage().unwrap());
        let linked = base.clone().cache(&cache).link().unwrap();
        assert!(linked.bytes() == base.jobs(1).link().unwrap().bytes());
        // One entry is the whole link.
        cache.usage().unwrap().entries - before.entries - 1
    };
    assert_eq!(new_pieces(&[("a", 600), ("b", 500), ("c", 400)]), 3);
    assert_eq!(new_pieces(&[("new", 450), ("a", 600), ("b", 500), ("c", 400)]), 1);
    assert_eq!(new_pieces(&[("a", 600), ("b", 501), ("c", 400)]), 1);
    assert_eq!(new_pieces(&[("b", 500), ("c", 400), ("a", 600)]), 0);

    let names = Vec::from_iter((0..300).map(|n| format!("small{n}")));
    let mut small = Vec::from_iter(names.iter().map(|name| (&**name, 4)));
    let runs = new_pieces(&small);
    assert!((4..=20).contains(&runs), "{runs}");
    small.insert(10, ("one_more", 4));
    assert_eq!(new_pieces(&small), 1);
    small.remove(200);
    assert_eq!(new_pieces(&small), 1);
}

#[test]
fn the_bytes_do_not_depend_on_the_jobs_or_the_worker() {
    let inputs =
        [("stateless", ""), ("stateful", ""), ("stateful", "-dlto"), ("stateless", "-lineinfo")];
    for (name, option) in inputs {
        let input = need!(heavy_kernels(
            name,
            &Vec::from_iter(Some(option).filter(|option| !option.is_empty()))
        ));
        for release in ["12.9", "13.5"].into_iter().filter_map(release) {
            let base = linker(&release).input(input.clone());
            let one = base.clone().jobs(1).link().unwrap();
            let all = base.worker(&tests::worker()).link().unwrap();
            assert!(one.bytes() == all.bytes(), "{name} {option} with {}", release.name);
        }
    }
}

#[test]
fn errors_and_warnings_keep_their_lines() {
    let release = need!(release("13.0"));
    let with =
        |instruction| edited(&three_heavy(), "mad.lo.s32 %r, %r, %r, 399;\n\tsetp", instruction);
    let line_of = |ptx: &Input| {
        let mut lines = std::str::from_utf8(ptx.bytes()).unwrap().lines();
        u32::try_from(lines.position(|line| line.contains("here")).unwrap() + 1).unwrap()
    };
    let broken = with("/* a\ncomment */ mud.s32 %r; // here\n\tsetp");
    let error =
        refused(linker(&release).input(broken.clone()).link(), ErrorKind::Rejected, &["mud"]);
    assert_eq!((error.input(), error.line()), (Some("module.ptx"), Some(line_of(&broken))));
    let program = linker(&release).input(broken.clone()).program().unwrap();
    assert_eq!(program.kernel("c").unwrap_err().line(), Some(line_of(&broken)));
    assert_eq!(program.kernel("a").unwrap().kernels().len(), 1);

    for unused in [".extern .func f(.param .b33 x);", ".global .b8 $str[1] = {1, 2 3};"] {
        let wrong = edited(
            &three_heavy(),
            ".address_size 64",
            &format!(".address_size 64\n{unused} // here"),
        );
        assert_eq!(
            linker(&release).input(wrong.clone()).link().unwrap_err().line(),
            Some(line_of(&wrong))
        );
    }

    let odd = with("/* a\ncomment */ setp");
    let odd = edited(&odd, "c(.param .u64 p)", "c(.param .u64 p) .minnctapersm 2");
    let moved = edited(&odd, ".address_size 64", ".address_size 64\n\n\n");
    let base = linker(&release).cache(&Cache::in_memory());
    for ptx in [odd, moved] {
        let base = base.clone().input(ptx);
        let (whole, (cut, pieces)) =
            (base.clone().split(false).link().unwrap(), link_in_pieces(base.clone()));
        assert!(pieces == 3 && whole.warnings()[0].contains("line 15"), "{whole:?}");
        for linked in [cut, base.program().unwrap().kernel("c").unwrap()] {
            assert_eq!(linked.warnings(), whole.warnings());
        }
    }
}

#[test]
fn any_layout_is_cut_and_what_is_not_understood_is_left_whole() {
    let release = need!(release("13.0"));
    let text = String::from_utf8(three_heavy().bytes().into()).unwrap();
    let bare = Vec::from_iter(text.lines().map(|line| line.split("//").next().unwrap()));
    let top = |more: &str| text.replace(".address_size 64", &format!(".address_size 64\n{more}\n"));
    for (text, expected) in [
        (bare.join(" "), 3),
        (bare.join(" /* } .entry x { \" */\r\n"), 3),
        (
            text.replace(".visible .entry", ".entry").replace("p)\n", "p) .pragma \"nounroll\";\n"),
            3,
        ),
        (top(".pragma \"nounroll\";\n.func dead(); .func dead() { ret; }"), 4),
        (top("# 7 \"source.cu\""), 1),
        (top(".global .u32 many<4>;"), 1),
        (top(".file 1 \"source.cu\""), 3),
        (top(".global .texref picture;"), 1),
        (top(".func f() { ret; } .func g(); .alias g, f;"), 1),
    ] {
        let ptx = Input::new("module.ptx", text);
        let (linked, pieces) = link_in_pieces(linker(&release).input(ptx.clone()));
        assert_shapes_of(&release.run_ptxas(&["-arch=sm_90"], &ptx), &linked);
        assert_eq!(
            (pieces, linked.kernels().len()),
            (expected, 3),
            "{}",
            String::from_utf8_lossy(&ptx.bytes()[..150])
        );
    }
    let base = linker(&release).input(three_heavy());
    for whole in [base.clone().split(false), base.clone().debug(true), base.ptxas_option("-v")] {
        assert_eq!(link_in_pieces(whole).1, 1);
    }
}

#[test]
fn a_linker_that_fails_leaves_the_module_to_ptxas_alone() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let library = need!(scratch.faulty_nvjitlink(&["-DLACKS_DEPENDENCY"]));
    // SAFETY: these are NVIDIA's ptxas and our stand-in.
    let search = unsafe {
        use cuda_link::cuda_dyn::{Search, catalog};
        Search::new().file(&catalog::NVJITLINK, library).file(&catalog::PTXAS, release.ptxas())
    };
    let linker = Linker::new(Arch::SM_90).toolchain(&cuda_link::Toolchain::new(&search));
    let linker = linker.input(three_heavy());
    assert!(linker.plan().unwrap().is_split());
    let (linked, pieces) = link_in_pieces(linker);
    assert_eq!((pieces, linked.kernels().len(), linked.plan().is_split()), (1, 3, false));
}

#[test]
fn progress_counts_kernels() {
    for options in [&[][..], &["-dlto"]] {
        let (release, input) = need!(release("13.0").zip(heavy_kernels("stateless", options)));
        let (_, reports) = observed(linker(&release).input(input), |linker| linker.link().unwrap());
        let done = Vec::from_iter(reports.iter().map(|report| report.kernels_done));
        assert!(
            reports.iter().all(|report| report.kernels_total == 15) && done.is_sorted(),
            "{reports:?}"
        );
        assert_eq!((done[0], done[done.len() - 2]), (0, 15));
        assert!(done.len() > 4, "{done:?}");
    }
}

#[test]
fn a_word_between_colons_in_an_instruction_is_neither_a_label_nor_a_name() {
    let kernel = |name: &str| {
        let work = "mad.lo.s32 %r, %r, %r, 3;\n".repeat(1000);
        format!(
            ".visible .entry {name}(.param .u64 p) {{ .reg .b32 %r; .reg .b64 %a; .reg .pred %p;
            ld.param.u64 %a, [p]; ld.global.L2::128B.u32 %r, [%a]; {work} setp.eq.s32 %p, %r, 7;
            tcgen05.mma.ws.cta_group::1.kind::f16.collector::b0::fill [%r], %a, %a, %r, %p;
            tcgen05.mma.ws.cta_group::1.kind::f16.collector::b0::lastuse [%r], %a, %a, %r, %p;
            ret; }}\n"
        )
    };
    let kernels = ["fill", "b0", "f16"].map(kernel).concat();
    let ptx = Input::new(
        "mma.ptx",
        format!(".version 8.8\n.target sm_100a\n.address_size 64\n{kernels}"),
    );
    let toolchain = need!(release("13.0")).toolchain();
    let linker = Linker::new("sm_100a".parse().unwrap()).toolchain(&toolchain).input(ptx);
    assert_eq!(linker.program().unwrap().groups().len(), 3);
    let (linked, pieces) = link_in_pieces(linker.split(true));
    assert!(pieces > 1 && linked.plan().is_split(), "{linked:?}");
    assert_eq!((linked.kernels().len(), linked.warnings()), (3, &[][..]));
}

#[test]
fn a_cut_never_adds_code_for_warps_that_diverge() {
    let release = need!(release("13.0"));
    let source = Input::read(tests::input("by-kernel/shuffles.cu")).unwrap();
    let compiler = cuda_link::nvrtc::Compiler::new(Arch::SM_80).toolchain(&release.toolchain());
    let ptx = compiler.input(source.clone()).compile().unwrap().into_input("k.ptx");
    let expected = tests::kernel_shapes(&release.run_ptxas(&["-arch=sm_80"], &ptx));
    for input in [ptx, source] {
        let linked = Linker::new(Arch::SM_80).toolchain(&release.toolchain()).input(input).link();
        assert_eq!(tests::kernel_shapes(linked.unwrap().bytes()), expected);
    }
}
