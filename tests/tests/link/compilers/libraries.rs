//! libdevice for any input, and libraries of which only what is used is compiled.

use cuda_link::cuda_dyn::{Search, catalog};
use cuda_link::link::{Backend, Compression, Emit};
use cuda_link::{Cache, FloatOptions, Toolchain};

use super::*;

const CALLS_SINF: &str = r#"extern "C" __device__ float __nv_sinf(float);
    extern "C" __global__ void k(float* x) { *x = __nv_sinf(*x); }"#;
const CALLS_TWICE: &str = r#"extern "C" { __device__ int twice(int); extern __device__ int total;
    __global__ void other(int* x) { *x = twice(*x) + total; } }"#;

#[test]
fn a_cubin_and_lto_ir_get_just_what_they_call_of_libdevice() {
    let ir = need!(tests::compile_cuda("k.ltoir", CALLS_SINF, &["-dlto"]));
    for release in tests::some_releases() {
        let cubin = relocatable(&release, Arch::SM_90, &case("from_rustc.ptx"));
        let linked = linker(&release).input(cubin).link().unwrap();
        let mut supplied = symbols(&linked);
        supplied.retain(|name| name.starts_with("__nv_"));
        assert_eq!(supplied, ["__nv_sinf"], "{}", release.name);
        assert_eq!(kernel_names(&linker(&release).input(ir.clone()).link().unwrap()), ["k"]);
    }
}

#[test]
fn ptx_from_lto_ir_has_what_it_calls_of_libraries_and_of_weak_functions() {
    let base = linker(&need!(release("13.0")));
    let ir = |text| tests::compile_cuda("k.ltoir", text, &["-dlto"]);
    let calls_weak =
        "extern \"C\" { __device__ int twice(int); __global__ void k(int* x) { *x = twice(*x); } }";
    let weak = edited(&sample("nvvm/twice.ll"), "define ", "define linkonce_odr ");
    for linker in [
        base.clone().input(need!(ir(CALLS_TWICE))).library(case("tally.bc")),
        base.clone().input(need!(ir(CALLS_SINF))),
        base.clone().inputs([need!(ir(calls_weak)), weak]),
    ] {
        let fatbin = linker.clone().emit(Emit::Fatbin).also_for([Arch::SM_90.to_virtual()]);
        for linker in [linker.emit(Emit::Ptx), fatbin.compression(Compression::None)] {
            let text = String::from_utf8_lossy(linker.link().unwrap().bytes()).into_owned();
            assert!(text.contains(".entry") && !text.contains(".extern"), "{text}");
        }
    }

    // The library would not get the float options that the LTO-IR has.
    let flushing = cuda_link::nvrtc::Compiler::new(Arch::SM_90)
        .toolchain(&need!(release("13.0")).toolchain())
        .input(Input::cuda_cpp("k.cu", CALLS_TWICE))
        .float(FloatOptions::new().ftz(true));
    let flushing = flushing.emit(cuda_link::nvrtc::Emit::LtoIr).compile().unwrap().into_input("k");
    let linker = base.input(flushing).library(case("tally.bc")).emit(Emit::Ptx);
    refused(linker.link(), ErrorKind::InvalidArgument, &["float options", "--ftz=true"]);
    linker.float(FloatOptions::new().ftz(true)).link().unwrap();
}

#[test]
fn libdevice_follows_the_links_floating_point_options() {
    let release = need!(release("12.9"));
    let linker = linker(&release).input(edited(&case("from_rustc.ptx"), "sinf", "sqrtf"));
    let bytes = |float| {
        let linked = linker.clone().float(float).link().unwrap();
        assert_eq!(linked.warnings(), [""; 0]);
        linked.bytes().len()
    };
    assert!(bytes(FloatOptions::fast()) < bytes(FloatOptions::new()));
}

#[test]
fn an_inputs_own_definition_wins_and_an_unknown_name_stays_undefined() {
    let (release, caller) = (need!(release("13.0")), case("from_rustc.ptx"));
    let own = edited(&sample("twice.ptx"), "twice", "__nv_sinf");
    let linked = linker(&release).inputs([caller.clone(), own]).link().unwrap();
    assert_eq!(module_names(&linked).len(), 2);
    assert!(!module_names(&linked).contains(&"libdevice"));
    let unknown = linker(&release).input(edited(&caller, "sinf", "nothing")).link();
    refused(unknown, ErrorKind::UndefinedSymbol, &["__nv_nothing"]);
}

#[test]
fn libdevice_may_be_an_input() {
    let release = need!(release("12.6"));
    let libdevice = Input::read(release.libdevice()).unwrap();
    for input in [case("from_rustc.ptx"), sample("unpinned-kernel.ll")] {
        let linker = linker(&release).input(input);
        let [without, with] =
            [linker.clone(), linker.input(libdevice.clone())].map(|it| it.link().unwrap());
        assert_eq!(tests::kernel_shapes(with.bytes()), tests::kernel_shapes(without.bytes()));
        assert_eq!((with.info_log(), with.warnings()), (without.info_log(), without.warnings()));
    }
}

#[test]
fn a_hit_needs_the_libdevice_that_made_it_and_its_absence_is_named() {
    let (release, scratch, cache) = (need!(release("12.0")), Scratch::new(), Cache::in_memory());
    let link = |search: &Search| {
        let linker = Linker::new(Arch::SM_90).toolchain(&Toolchain::new(search)).cache(&cache);
        linker.backend(Backend::NvJitLink).input(case("from_rustc.ptx")).link()
    };
    let with = |file: &std::path::Path| {
        // SAFETY: these are NVIDIA's files.
        link(&unsafe { Search::new().root(&release.root).file(&catalog::LIBDEVICE, file) })
    };
    let whole = release.libdevice();
    let cut = scratch.write("libdevice.10.bc", &std::fs::read(&whole).unwrap()[..5000]);
    assert_eq!([with(&whole), with(&whole)].map(|it| it.unwrap().is_cached()), [false, true]);
    refused(with(&cut), ErrorKind::InvalidInput, &["libdevice", "cut"]);
    let bare = link(&scratch.toolkit_with(&release.nvjitlink()));
    refused(bare, ErrorKind::UndefinedSymbol, &["__nv_sinf", "libdevice has such", "nvvm"]);
}

#[test]
fn every_kind_of_caller_shares_one_copy_of_a_library() {
    let release = need!(release("13.0"));
    let opaque = need!(tests::compile_cuda("other.ltoir", CALLS_TWICE, &["-dlto"]));
    let ir = edited(&case("align.ll"), "align 2 {", "{ call i32 @twice(i32 1)");
    let ir = edited(&ir, "define", "declare i32 @twice(i32) define");
    let (ptx, cpp) = (sample("kernel.ptx"), Input::cuda_cpp("other.cu", CALLS_TWICE));
    let linker = linker(&release).library(case("tally.bc"));
    let callers = [
        (vec![ptx.clone()], false),
        (vec![ir.clone()], false),
        (vec![ir.clone()], true),
        (vec![cpp.clone()], false),
        (vec![opaque], true),
        (vec![ptx, ir, cpp], false),
    ];
    for (inputs, lto) in callers {
        let linked = linker.clone().inputs(inputs.clone()).lto(lto).link().unwrap();
        assert_eq!(linked.kernels().len(), inputs.len());
        let symbols = symbols(&linked);
        let count = |name: &str| symbols.iter().filter(|it| it.contains(name)).count();
        assert_eq!([count("total"), count("unused")], [1, 0], "{inputs:?} {symbols:?}");
    }
}

#[test]
fn a_library_is_in_the_key_and_must_be_bitcode() {
    let linker =
        linker(&need!(release("13.0"))).cache(&Cache::in_memory()).input(sample("kernel.ptx"));
    let with = |library: Input| linker.clone().library(library).link();
    let hits = [
        case("tally.bc"),
        Input::new("padded", [case("tally.bc").bytes(), &[0; 4]].concat()),
        case("tally.bc"),
    ];
    assert_eq!(hits.map(|it| with(it).unwrap().is_cached()), [false, false, true]);
    refused(with(sample("twice.ptx")), ErrorKind::InvalidInput, &["twice.ptx", "as an input"]);
    refused(with(sample("nvvm/twice.ll")), ErrorKind::InvalidInput, &["twice.ll", "llvm-as"]);
    let later = linker.clone().library(case("tally.bc")).emit(Emit::Relocatable).link();
    refused(later, ErrorKind::InvalidArgument, &["library", "relocatable"]);
}

#[test]
fn nvshmem_links_and_a_release_that_cannot_read_it_does_not_abort() {
    let (new, old) = (need!(release("13.5")), need!(release("13.0")));
    let nvshmem = Input::read(new.nvshmem()).unwrap();
    let linked = linker(&new).input(case("shmem.ll")).library(nvshmem.clone()).link().unwrap();
    assert_eq!(kernel_names(&linked), ["put"]);
    assert!(symbols(&linked).contains(&"nvshmemi_device_state_d".into()));

    let caller = edited(&case("from_rustc.ptx"), "__nv_sinf", "nvshmem_team_my_pe");
    let result = linker(&old).input(caller).library(nvshmem).link();
    refused(result, ErrorKind::Rejected, &["libnvshmem_device.bc", "LLVM 18 wrote it", "13.5"]);
}

#[test]
fn newer_code_in_versionless_bitcode_never_aborts() {
    let (old, new) = (need!(release("13.0")), need!(release("13.5")));
    for is_library in [true, false] {
        let with = |release| {
            let (linker, bitcode) = (linker(release).input(sample("kernel.ptx")), case("newer.bc"));
            if is_library { linker.library(bitcode) } else { linker.input(bitcode) }
        };
        refused(with(&old).link(), ErrorKind::Rejected, &["newer.bc: ", "LLVM 14 wrote it"]);
        assert_eq!(kernel_names(&with(&new).link().unwrap()), ["answer"]);
    }
}

#[test]
fn a_variable_that_only_the_host_sets_stays() {
    let ir = edited(
        &case("align.ll"),
        "align 2 {",
        "{ %y = call i32 @twice(i32 1) store i32 %y, i32* %p",
    );
    let ir = edited(&ir, "define", "declare i32 @twice(i32) define");
    for release in ["12.0", "13.5"].into_iter().filter_map(release) {
        for (caller, lto) in
            [(sample("kernel.ptx"), false), (ir.clone(), false), (ir.clone(), true)]
        {
            let linked = linker(&release).input(caller).library(case("hooked.bc")).lto(lto).link();
            assert!(symbols(&linked.unwrap()).contains(&"factor".into()), "{} {lto}", release.name);
        }
    }
}

#[test]
fn a_weak_symbol_that_bitcode_cannot_share_is_refused_and_text_shares_it() {
    let linker = linker(&need!(release("13.0")));
    let overrides = vec![sample("kernel.ptx"), edited(&sample("twice.ptx"), "twice", "hook")];
    for inputs in [overrides, vec![edited(&sample("kernel.ptx"), "twice", "hook")]] {
        let linker = linker.clone().inputs(inputs);
        for with_bitcode in [Linker::input, Linker::library] {
            let result = with_bitcode(linker.clone(), case("hooked.bc")).link();
            refused(
                result,
                ErrorKind::NotSupported,
                &["hooked.bc: ", "weak symbol `hook`", "text IR"],
            );
        }
        assert_eq!(kernel_names(&linker.input(case("hooked.ll")).link().unwrap()), ["answer"]);
    }
}

#[test]
fn a_wrong_declaration_of_libdevices_function_is_refused() {
    let wrong = edited(&sample("unpinned-kernel.ll"), "__nv_exp", "__nv_expf");
    for lto in [false, true] {
        let result = linker(&need!(release("13.0"))).input(wrong.clone()).lto(lto).link();
        refused(
            result,
            ErrorKind::Rejected,
            &["double (double)", "libdevice defines it as float (float)"],
        );
    }
}
