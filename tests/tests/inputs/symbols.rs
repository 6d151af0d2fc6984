//! Duplicate, weak and undefined symbols.

use cuda_link::{ErrorKind, Input};

use crate::samples::*;

#[test]
fn a_duplicate_is_found_across_kinds() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    let release = &nvcc.release;
    let text = nvcc.file("callee.ptx");
    let machine_code = cubin(release, "-c -arch=sm_90", &text);
    let fatbin = nvcc.file("callee.fatbin");
    let windows = coff_object("callee.obj", &fatbin);
    let forms = [text, machine_code, fatbin, nvcc.file("callee.o"), windows];
    for (first, second) in forms.iter().flat_map(|a| forms.iter().map(move |b| (a, b))) {
        let both = format!("`offset` is defined in both {} and {}", first.name(), second.name());
        fails(link(release, &[first, second]), ErrorKind::DuplicateSymbol, second.name(), &[&both]);
    }
}

#[test]
fn a_duplicate_in_opaque_lto_ir_is_found_from_the_log() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    let (ir, caller) = (nvcc.file("callee.ltoir"), nvcc.file("caller.o"));
    for other in [Input::new("again.ltoir", ir.bytes()), nvcc.file("callee.ptx")] {
        let result = link(&nvcc.release, &[&caller, &ir, &other]);
        fails(result, ErrorKind::DuplicateSymbol, other.name(), &["is defined in both"]);
    }
}

#[test]
fn weak_common_and_local_symbols_may_repeat_on_every_release() {
    let body = ".weak .func f() { ret; } .common .global .u32 c; .weak .global .u32 w;
                .global .u32 own; .func helper() { ret; } .extern .shared .b8 dynamic[];
                .weak .entry k() { call f; call helper; ret; }";
    let strong = ".visible .func f() { ret; } .visible .global .u32 c; .entry hidden() { ret; }";
    let (weak, strong) = (ptx("weak.ptx", body), ptx("strong.ptx", strong));
    for release in tests::releases() {
        let compiled = cubin(&release, "-c -arch=sm_90", &weak);
        let linked = link(&release, &[&weak, &compiled, &compiled, &strong]).unwrap();
        assert_eq!(kernel_names(&linked), ["hidden", "k"], "{}", release.name);
    }
}

#[test]
fn an_unused_archive_member_may_define_a_symbol_again() {
    let (kernel, twice) = (stock("kernel.ptx"), stock("twice.ptx"));
    let Some(packer) = tests::release("13.0") else { return };
    let packed = fatbin(&packer, "twice.fatbin", "--compress-mode=speed", &[("75", &twice)]);
    let members = ["first.obj", "second.obj"].map(|name| coff_object(name, &packed));
    let library = archive("libtwice.a", &[&members[0], &members[1]]);
    for release in ["12.0", "12.5", "12.6", "13.5"].into_iter().filter_map(tests::release) {
        for (inputs, unused) in [
            (&[&kernel, &library][..], 1),
            (&[&library, &kernel], 1),
            (&[&library, &kernel, &twice], 2),
            (&[&kernel, &library, &library], 3),
        ] {
            let linked = link(&release, inputs).unwrap();
            assert_eq!(kernel_names(&linked), ["answer"]);
            let left_out =
                linked.warnings().iter().filter(|warning| warning.contains("was left out"));
            assert_eq!(left_out.count(), unused, "{} {inputs:?}", release.name);
        }
    }
}

#[test]
fn a_used_archive_member_may_not() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    let library = archive("libcallee.a", &[&nvcc.file("callee.o")]);
    let rival = ptx("rival.ptx", ".visible .global .u32 offset;");
    let result = link(&nvcc.release, &[&nvcc.file("caller.o"), &rival, &library]);
    fails(result, ErrorKind::DuplicateSymbol, "libcallee.a(callee.o)", &["`offset`", "rival.ptx"]);

    let [a, b] = ["a", "b"].map(|name| {
        ptx(
            &format!("{name}.ptx"),
            &format!(".visible .global .u32 v; .visible .entry {name}() {{ ret; }}"),
        )
    });
    let result = link(&nvcc.release, &[&archive("libkernels.a", &[&a, &b])]);
    fails(result, ErrorKind::DuplicateSymbol, "libkernels.a(b.ptx)", &["libkernels.a(a.ptx)"]);
}

#[test]
fn an_undefined_symbol_is_named_on_every_release() {
    let text = String::from_utf8(stock("kernel.ptx").bytes().into()).unwrap();
    let text = text.replace("twice", "_ZN4math5twiceEi") + ".extern .func never_called();\n";
    let source = Input::new("kernel.ptx", text);
    for release in tests::releases() {
        for input in [&source, &cubin(&release, "-c -arch=sm_90", &source)] {
            let result = link(&release, &[input]);
            let error =
                fails(result, ErrorKind::UndefinedSymbol, input.name(), &["math::twice(int)"]);
            assert!(!error.message().contains("never_called"), "{error}");
        }
    }
}

#[test]
fn a_function_that_lto_removed_is_not_called_missing() {
    let Some(nvcc) = Nvcc::of("13.0") else { return };
    let inputs = ["caller.o", "callee.o"].map(|name| nvcc.file(name));
    let result = linker(&nvcc.release).inputs(inputs).lto(true).link();
    let words = ["callee.o defines `twice(int)`", "LTO removed it"];
    fails(result, ErrorKind::UndefinedSymbol, "caller.o", &words);
}

#[test]
fn dead_code_and_the_driver_s_functions_may_stay_undefined() {
    let body = ".extern .func absent(); .visible .func dead() { call absent; ret; }
                .extern .func free(.param .b64 p);
                .visible .entry k() { .param .b64 p; st.param.b64 [p], 0; call free, (p); ret; }";
    for release in ["12.0", "13.5"].into_iter().filter_map(tests::release) {
        assert_eq!(kernel_names(&link(&release, &[&ptx("a.ptx", body)]).unwrap()), ["k"]);
    }
}
