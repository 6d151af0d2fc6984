//! Each failure says where, why and what to do.

use std::time::Duration;

use cuda_link::{CancelToken, ErrorKind, Input, Limits};
use tests::{release, some_releases};

use super::{compiler, linker, source, storing};
use crate::support::{Scratch, need, refused};

#[test]
fn a_fault_inside_a_header_has_its_file_line_column_and_text() {
    let scratch = Scratch::new();
    let header = scratch.write("a.h", "\n__device__ int f() { return nope; } // \x1b[2J\n");
    let file = scratch.write("k.cu", "#include \"a.h\"\n");
    for release in some_releases() {
        let result = linker(&release).input(Input::read(&file).unwrap()).link();
        let error =
            refused(result, ErrorKind::Rejected, &["\"nope\" is undefined", "return nope;", "^"]);
        assert_eq!(
            (error.input(), error.line(), error.column()),
            (header.to_str(), Some(2), Some(29))
        );
        assert!(!error.to_string().contains('\x1b'));

        let error = compiler(&release).input(source("")).compile().unwrap_err();
        assert_eq!(
            (error.input(), error.line(), error.column()),
            (Some("store.cu"), Some(2), Some(60))
        );
    }
}

#[test]
fn host_code_is_named_as_that() {
    for release in some_releases() {
        for text in [
            "int main() { return 0; }",
            "#include <iostream>\nvoid show() { std::cout << 1; }",
            "#include <vector>\nusing namespace std;\nvector<int> all;",
            "#include <map>\nstd::map<int, int> all;",
            "void clear(void* a) { cudaMemset(a, 0, 4); }",
            "#include <stdio.h>\nvoid fail() { fprintf(stderr, \"no\"); }",
            "__host__ void on_the_host() {}",
            "void copy(void* a) { cudaMemcpy(a, a, 4, cudaMemcpyHostToDevice); }",
            "__global__ void k() {}\nvoid go() { k<<<1, 1>>>(); }",
        ] {
            let result = compiler(&release).define("VALUE", "1").input(source(text)).compile();
            refused(
                result,
                ErrorKind::Rejected,
                &["host code", "cuda-link nvcc", "__CUDACC_RTC__"],
            );
        }
        let launcher = "extern \"C\" void go(int* p)\n{\n    store<<<1, 1>>>(p);\n}\n";
        let link = |tail: &str| {
            linker(&release)
                .define("VALUE", "1")
                .input(Input::cuda_cpp("k.cu", storing("") + tail))
                .link()
        };
        refused(link(launcher), ErrorKind::Rejected, &["host code", "`go` launches"]);
        let generic = "namespace n {\ntemplate <class T>\nint go(T* p) {\n  store<<<1, 1>>>(p);\n  return 0;\n}\n}";
        refused(link(generic), ErrorKind::Rejected, &["host code", "`go` launches"]);
        let on_the_device = "void helper(int);\n  __global__ void parent() { store<<<1, 1>>>(0); }";
        assert!(link(on_the_device).err().is_none_or(|error| !error.message().contains("helper")));
        assert!(link(&format!("/* As in:\n{launcher}*/")).is_ok());
        assert!(link(&format!("#ifndef __CUDACC_RTC__\n{launcher}#endif")).is_ok());
    }
}

#[test]
fn cycles_depth_and_size_have_limits() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let base = compiler(&release).include_folder(scratch.path("")).define("VALUE", "1");
    scratch.write("a.h", "#include \"b.h\"\n");
    scratch.write("b.h", "#include \"a.h\"\n");
    let cycle = base.clone().input(source("#include <a.h>")).compile();
    refused(cycle, ErrorKind::Rejected, &["includes itself", "#pragma once"]);

    for n in 0..201 {
        scratch
            .write(&format!("{n}.h"), format!("#if {n} < 200\n#include \"{}.h\"\n#endif\n", n + 1));
    }
    let deep = base.clone().input(source("#include <0.h>"));
    refused(deep.compile(), ErrorKind::LimitExceeded, &["201 nested headers", "max_include_depth"]);
    assert!(deep.limits(Limits::new().max_include_depth(201)).compile().is_ok());

    let (small, long) = (base.limits(Limits::new().max_input_size(200)), "// long\n".repeat(30));
    scratch.write("long.h", &long);
    for (compiler, name) in [
        (small.clone().input(source(&long)), "store.cu"),
        (small.clone().input(source("#include <long.h>")), "long.h"),
        (small.header("held.h", &long).input(source("")), "held.h"),
    ] {
        refused(compiler.compile(), ErrorKind::LimitExceeded, &[name]);
    }
}

#[test]
fn a_compile_that_never_ends_or_crashes_is_an_error() {
    let release = need!(release("13.0"));
    let doubling = String::from_iter((0..60).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)));
    let endless = compiler(&release).input(source(&format!("#define M0\n{doubling}M60")));
    let result = endless.clone().timeout(Duration::from_millis(500)).compile();
    refused(result, ErrorKind::TimedOut, &["store.cu", "never ends"]);

    let token = CancelToken::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(200));
            token.cancel();
        });
        refused(endless.cancel_on(&token).compile(), ErrorKind::Cancelled, &[]);
    });

    let nested = format!("#define VALUE {}1{}", "(".repeat(2_000_000), ")".repeat(2_000_000));
    refused(
        compiler(&release).input(source(&nested)).compile(),
        ErrorKind::Crashed,
        &["store.cu", "fault in NVRTC"],
    );
}

#[test]
fn a_wrong_request_is_refused() {
    let release = need!(release("13.0"));
    let base = compiler(&release).define("VALUE", "1").input(source(""));
    for (compiler, kind, word) in [
        (base.clone().input(source("")), ErrorKind::InvalidArgument, "one source"),
        (base.clone().raw_option("-I/usr/include"), ErrorKind::InvalidArgument, "include_folder"),
        (base.clone().raw_option("-arch=sm_80"), ErrorKind::InvalidArgument, "architecture"),
        (base.clone().define("A", "1\n#error"), ErrorKind::InvalidArgument, "line break"),
        (base.clone().define("A=B", "1"), ErrorKind::InvalidArgument, "macro"),
        (base.clone().pre_include("a>\n#error"), ErrorKind::InvalidArgument, "line break"),
        (base.clone().max_registers(32), ErrorKind::InvalidArgument, "cubin"),
        (base.clone().raw_option("-nonsense"), ErrorKind::NotSupported, "-nonsense"),
        (base.clone().instantiate("absent<int>"), ErrorKind::Rejected, "absent"),
        (compiler(&release).input(tests::sample("kernel.ptx")), ErrorKind::InvalidInput, ".cu"),
    ] {
        refused(compiler.compile(), kind, &[word]);
    }
    let base = linker(&release).define("VALUE", "1").input(source(""));
    refused(
        base.clone().nvrtc_option("--fmad=false").link(),
        ErrorKind::InvalidArgument,
        &["set float"],
    );
    let vectorised = base.nvrtc_option("-extra-device-vectorization");
    assert!(!vectorised.link().unwrap().plan().is_lto());
    refused(vectorised.lto(true).link(), ErrorKind::InvalidArgument, &["leave lto unset"]);
    let result = linker(&release).inputs(tests::answer_ptx()).define("A", "1").link();
    refused(result, ErrorKind::InvalidArgument, &["define", "no input is CUDA C++"]);
}

#[test]
fn an_unknown_architecture_and_a_flag_of_nvccs_have_a_fix() {
    let Some(release) = tests::release("13.0") else { return };
    let source = cuda_link::Input::cuda_cpp("k.cu", "__global__ void k() {}");
    let compiler = |arch: &str| {
        let compiler = cuda_link::nvrtc::Compiler::new(arch.parse().unwrap());
        compiler.toolchain(&release.toolchain()).input(source.clone())
    };
    let said = compiler("sm_107a").compile().unwrap_err().to_string();
    assert!(said.contains("107a") && said.contains("sm_90, sm_100"), "{said}");
    refused(compiler("sm_70").compile(), ErrorKind::NotSupported, &["CUDA 13 dropped sm_70"]);
    let error = compiler("sm_90").raw_option("-O3").compile().unwrap_err();
    assert!(error.fix().unwrap().contains("nvcc's -O3"), "{error}");
}

#[test]
fn an_unrecognized_character_that_cant_be_seen_is_named() {
    for release in some_releases() {
        let fix_for = |token: &str| {
            // The comment's own odd character is harmless, and must not be blamed.
            let text = format!("/* \u{e9} */ __global__ void k(int* x) {{ *x = {token}1; }}");
            let result = compiler(&release).input(Input::cuda_cpp("k.cu", text)).compile();
            refused(result, ErrorKind::Rejected, &["unrecognized token"]).fix().map(String::from)
        };
        for (token, name) in [("\u{a0}", "U+00A0"), ("\x1b[0m", "U+001B")] {
            let fix = fix_for(token).unwrap_or_default();
            assert!(fix.contains(name) && fix.contains("retype or remove"), "{name}: {fix}");
        }
        assert_eq!(fix_for("@"), None);
    }
}
