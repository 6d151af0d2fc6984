//! A source means what it does to nvcc, and our headers stay out of its way.

use std::collections::BTreeSet;

use cuda_link::nvrtc::{Compiled, Compiler, CppStandard};
use cuda_link::{ErrorKind, Input};
use tests::{release, some_releases};

use super::nvcc::{HEADERS, including, words as words_of};
use super::{compiler, linker, source, storing, text, value};
use crate::support::{Scratch, kernel_names, need, refused};

/// NVRTC's own macros use these keywords.
const KEYWORDS: &str = "char class const constexpr decltype inline sizeof static static_cast struct \
    template typename unsigned void volatile";

/// The PTX of `code`, which must compile without a warning.
#[track_caller]
fn quietly(compiler: &Compiler, code: &str) -> Compiled {
    let compiled = compiler.clone().input(Input::cuda_cpp("k.cu", code)).compile();
    let compiled = compiled.unwrap_or_else(|error| panic!("{code}\n{error}"));
    assert!(!compiled.log().contains("warning"), "{code}\n{}", compiled.log());
    compiled
}

/// Checks that a source that asserts `condition` after `head` compiles without a warning.
#[track_caller]
fn assert_holds(compiler: &Compiler, head: &str, condition: &str) {
    quietly(compiler, &format!("{head}\nstatic_assert({condition}, \"\");"));
}

#[test]
fn a_power_with_an_integer_exponent_is_a_double() {
    for release in some_releases() {
        for (head, call) in [
            ("#include <cmath>", "std::pow(10.f, 40)"),
            ("", "pow(10.f, 40)"),
            ("using namespace std;", "pow(10.f, 40)"),
            ("namespace own { using std::pow; using ::pow; }", "own::pow(10.f, 40)"),
            ("template <class T> auto square(T x) -> decltype(pow(x, 2));", "square(1.f)"),
        ] {
            assert_holds(&compiler(&release), head, &format!("sizeof({call}) == 8"));
        }
        assert_holds(&compiler(&release), "", "sizeof(isnan(1.f)) + sizeof(std::signbit(1.)) == 2");
    }
}

#[test]
fn the_name_pow_stays_the_sources_own() {
    let release = need!(release("13.0"));
    let code = "#define PASTE(a, b) a##b\n#define KERNEL(op) extern \"C\" __global__ void PASTE(op, _f32)\n\
        KERNEL(pow)(float* x) { *x = pow(*x, 3); }";
    let own = "namespace ops { __global__ void pow(float* x) { *x = ::pow(*x, 2.f) + std::pow(*x, 3); } }";
    for (code, name) in [(code, "pow_f32"), (own, "_ZN3ops3powEPf")] {
        let linked = linker(&release).input(Input::cuda_cpp("k.cu", code)).link().unwrap();
        assert_eq!(kernel_names(&linked), [name]);
    }
    // The macro would change these symbols.
    let kernel = "namespace ops { __global__ void pow(float* x) { *x = ::pow(*x, 2); } }";
    let caller = "namespace m { __device__ bool isnan(float); }
        __global__ void k(float* x) { *x = m::isnan(*x) + isnan(x[1]); }";
    let callee = Input::cuda_cpp(
        "m.cu",
        "namespace m { __device__ bool isnan(float x) { return x != x; } }",
    );
    let [kernel, caller] = [kernel, caller].map(|code| Input::cuda_cpp("k.cu", code));
    refused(
        compiler(&release).input(kernel.clone()).compile(),
        ErrorKind::NotSupported,
        &["std::pow"],
    );
    refused(linker(&release).input(kernel).link(), ErrorKind::NotSupported, &["std::pow"]);
    refused(
        linker(&release).inputs([caller, callee]).link(),
        ErrorKind::NotSupported,
        &["std::isnan"],
    );

    let undefining = source("#undef isnan\n#define VALUE sizeof(isnan(1.f))");
    let compiled = compiler(&release).input(undefining).compile().unwrap();
    assert!(compiled.log().contains("call std::isnan"), "{}", compiled.log());
}

#[test]
fn cccl_changes_no_type_of_the_standard_headers() {
    for release in ["12.9", "13.0", "13.5"].into_iter().filter_map(release) {
        let (cccl, ours) =
            (including("cuda/std/cmath cuda/std/cstdint"), including("cmath cstdint type_traits"));
        for head in [format!("{cccl}{ours}"), format!("{ours}{cccl}")] {
            let condition = "sizeof(std::fmax(1.f, 2)) + sizeof(atan2(1.f, 2.)) + sizeof(cuda::std::sqrt(2)) == 24 \
                && std::is_same_v<cuda::std::int64_t, long> && std::is_same_v<decltype(LONG_MAX), long>";
            assert_holds(&compiler(&release).precompiled_headers(false), &head, condition);
        }
    }
}

#[test]
fn the_preprocessor_knows_the_data_model() {
    for release in some_releases() {
        for (head, condition) in
            [("#include <stdlib.h>", "BYTE_ORDER != BIG_ENDIAN"), ("", "__SIZEOF_POINTER__ == 8")]
        {
            quietly(&compiler(&release), &format!("{head}\n#if !({condition})\n#error\n#endif"));
        }
    }
}

#[test]
fn each_inclusion_of_assert_h_looks_at_ndebug() {
    let asserts = |compiler: &Compiler, head: &str| {
        let code = format!("{head}\n__global__ void k(int* o) {{ assert(++*o); }}");
        let compiled = compiler.clone().input(Input::cuda_cpp("k.cu", code)).compile().unwrap();
        text(&compiled).contains("__assertfail")
    };
    for release in some_releases() {
        let (base, with_ndebug) = (compiler(&release), compiler(&release).define("NDEBUG", "1"));
        assert!(!asserts(&base, "#define NDEBUG\n#include <assert.h>"));
        assert!(asserts(&base, "#define NDEBUG"));
        assert!(asserts(
            &base,
            "#define NDEBUG\n#include <cassert>\n#undef NDEBUG\n#include <cassert>"
        ));
        assert!(!asserts(&with_ndebug, ""));
        assert!(asserts(&with_ndebug, "#undef NDEBUG\n#include <assert.h>"));
    }
    let release = need!(release("13.0"));
    assert!(!asserts(&compiler(&release), "#define NDEBUG\n#include <cuda/std/cassert>"));
}

#[test]
fn a_macro_that_is_defined_again_gives_a_warning() {
    for release in some_releases() {
        let again = source("#define TILE 16\n#define VALUE TILE");
        let compiled =
            compiler(&release).define("TILE", "32").input(again.clone()).compile().unwrap();
        assert_eq!(value(&compiled), 16);
        let linked = linker(&release).define("TILE", "32").input(again).link().unwrap();
        for said in [compiled.log(), &linked.warnings().concat()] {
            assert!(said.contains("redefinition of macro \"TILE\""), "{said}");
        }
        quietly(&compiler(&release), "#define M_PI 3.14159265358979323846");
    }
}

/// Each word of our headers that a program may use as a name, and each letter.
fn unreserved_words() -> BTreeSet<String> {
    let folder = tests::folder().join("../cuda-link/src/tools/nvrtc/headers/include");
    let texts = folder
        .read_dir()
        .unwrap()
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    let mut words = BTreeSet::from_iter(('A'..='Z').chain('a'..='z').map(String::from));
    for text in texts {
        let code = text.lines().filter_map(|line| line.split("//").next());
        let all = code.flat_map(words_of);
        words.extend(all.filter(|word| word.starts_with(char::is_alphabetic)).map(String::from));
    }
    words.remove("defined");
    words
}

#[test]
fn no_macro_of_the_sources_breaks_our_headers() {
    let definitions =
        unreserved_words().into_iter().map(|word| format!("#undef {word}\n#define {word} )\n"));
    let code = String::from_iter(definitions) + &including(HEADERS);
    for release in some_releases() {
        let compiled = compiler(&release).input(Input::cuda_cpp("k.cu", &code)).compile().unwrap();
        assert!(!compiled.log().contains("plain NVRTC"), "{}", compiled.log());
    }
}

#[test]
fn no_macro_of_the_command_line_breaks_our_headers() {
    let release = need!(release("13.5"));
    let base = compiler(&release).input(Input::cuda_cpp("k.cu", including(HEADERS)));
    let mut words = unreserved_words();
    words.retain(|word| !words_of(KEYWORDS).any(|keyword| keyword == word));
    // NVRTC's own declarations come first, and a macro for a word of theirs breaks plain NVRTC too.
    while let Err(error) =
        words.iter().fold(base.clone(), |base, word| base.define(word, "@")).compile()
    {
        let reports = error.log().split("\n\n").filter(|report| report.starts_with("__nv_"));
        let (quoted, count) = (reports.filter_map(|report| report.lines().nth(1)), words.len());
        quoted.flat_map(words_of).for_each(|word| _ = words.remove(word));
        assert!(words.len() < count, "{error}");
    }
    for word in ["uint", "int8_t", "sqrtf", "numeric_limits", "pair", "first", "A"] {
        assert!(words.contains(word), "{word} was not tried");
    }
}

#[test]
fn short_macros_of_the_command_line_have_their_values() {
    for release in some_releases() {
        let macros =
            [("real", "float"), ("N", "8"), ("A", "2"), ("B", "4"), ("uint", "unsigned char")];
        let base = macros
            .iter()
            .fold(compiler(&release), |base, (name, value)| base.define(*name, *value));
        assert_holds(&base, &including(HEADERS), "sizeof(real) + N + A + B + sizeof(uint) == 19");
    }
}

#[test]
fn a_source_may_declare_the_names_that_we_do() {
    let release = need!(release("13.0"));
    for (head, condition) in [
        ("constexpr float M_PI = 3.14f;", "sizeof(M_PI) == 4 && sizeof(M_E) == 8"),
        (
            "enum { EOF = 3, INT_MAX };\nconstexpr float INFINITY = 1;",
            "INT_MAX + INFINITY == 5 && BYTE_ORDER",
        ),
        (
            "typedef unsigned long long ulong;\nvoid f(ulong*) {}",
            "sizeof(f((unsigned long long*)0), uint()) == 4",
        ),
        ("struct uint { char held[3]; };", "sizeof(uint) + sizeof(ushort) == 5"),
        ("typedef long long int64_t;\ntypedef char int8_t;", "sizeof(int64_t) == 8"),
        (
            "typedef unsigned long long uint64_t;\n#include <cuda/std/cstdint>",
            "sizeof(cuda::std::uint64_t) == 8",
        ),
    ] {
        assert_holds(&compiler(&release).precompiled_headers(false), head, condition);
    }
}

#[test]
fn what_only_plain_nvrtc_takes_compiles_with_a_warning() {
    for release in some_releases() {
        for head in [
            "#define ALL(X) X(M_PI)\n#define ONE(name) constexpr int name = 5;\nALL(ONE)\n#define VALUE M_PI",
            "template <class T> constexpr T sqrt(T) { return 5; }\n#define VALUE sqrt(25)",
            "namespace std { constexpr float fabsf(float) { return 5; } }\n#define VALUE int(std::fabsf(1))",
            "template <class T> constexpr int both(T, T) { return 5; }\n#define VALUE both(pow(1.f, 2), 1.f)",
        ] {
            let compiled = compiler(&release).input(source(head)).compile().unwrap();
            assert_eq!(value(&compiled), 5);
            assert!(compiled.log().contains("as by plain NVRTC"), "{head}: {}", compiled.log());
        }
    }
}

#[test]
fn an_error_is_the_sources_own_whatever_was_tried() {
    let release = need!(release("13.0"));
    for (head, message) in [
        (
            "constexpr float M_PI = 3; uint a = pow(1.f, 2);\n#define VALUE absent",
            "\"absent\" is undefined",
        ),
        ("#if BYTE_ORDER\n#error as nvcc\n#endif\n#define VALUE 1", "as nvcc"),
        ("#define VALUE pow(1.f, 2) + pow(1, 2, 3)", "function \"pow\""),
    ] {
        let error =
            refused(compiler(&release).input(source(head)).compile(), ErrorKind::Rejected, &[]);
        assert!(
            error.message().contains(message) && error.log().matches("error: ").count() == 1,
            "{error}"
        );
    }
}

#[test]
fn fast_integers_integer_arguments_and_wide_integers_have_nvccs_types() {
    for release in some_releases() {
        let condition = "std::is_same_v<uint_fast32_t, unsigned long> \
            && std::is_same_v<decltype(std::tanh(1)), double> && sizeof(__int128) == 16";
        assert_holds(&compiler(&release), &including("cmath cstdint type_traits"), condition);
    }
}

#[test]
fn every_edition_compiles_and_an_option_of_ours_may_be_repeated() {
    let code = including(&HEADERS.replace("type_traits", ""))
        + "__global__ void k(float* x) { *x = std::min(sqrt(2) + pow(*x, 2), M_PI) + isnan(*x) \
           + std::numeric_limits<int64_t>::max(); assert(*x); }";
    for release in some_releases() {
        for edition in
            [CppStandard::Cpp03, CppStandard::Cpp11, CppStandard::Cpp14, CppStandard::Cpp20]
        {
            quietly(&compiler(&release).cpp_standard(edition), &code);
        }
        for option in ["-default-device", "--device-as-default-execution-space", "--device-int128"]
        {
            quietly(&compiler(&release).raw_option(option), &code);
        }
    }
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let file = scratch.write("k.cu", storing("#if __cplusplus < 201103L\n#define VALUE 1\n#endif"));
    let mut command = tests::command();
    command.env("CUDA_DYN_ROOT", &release.root).args(["link", "--arch", "sm_90", "--std", "c++03"]);
    let output = command.arg(file).arg("-o").arg(scratch.path("k.cubin")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
