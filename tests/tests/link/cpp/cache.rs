//! The cache never serves a result whose headers have changed.

use cuda_link::nvrtc::Compiler;
use cuda_link::{Cache, Input};
use tests::{release, releases};

use super::{compiler, linker, source, storing, value};
use crate::support::{Scratch, need};

/// The value, after checking that a second compile is a hit with the same one.
#[track_caller]
fn settled(compiler: &Compiler) -> u32 {
    let (first, second) = (compiler.compile().unwrap(), compiler.compile().unwrap());
    assert!(second.is_cached() && first.bytes() == second.bytes(), "{:?}", first.warnings());
    value(&second)
}

#[test]
fn an_edited_header_a_macros_header_and_a_new_one_earlier_on_the_path_on_every_release() {
    for release in releases() {
        let scratch = Scratch::new();
        let file = scratch.write(
            "src/k.cu",
            storing("#define TEXT(x) #x\n#define NAME(x) TEXT(x.h)\n#include NAME(STEM)"),
        );
        let compiler = compiler(&release)
            .cache(&Cache::at(scratch.path("cache")))
            .include_folder(scratch.path("first"))
            .include_folder(scratch.path("second"))
            .define("STEM", "value")
            .input(Input::read(file).unwrap());
        for (folder, number) in [("second", 1), ("second", 2), ("first", 3), ("src", 4)] {
            scratch.write(&format!("{folder}/value.h"), format!("#define VALUE {number}\n"));
            assert_eq!(settled(&compiler), number, "{}", release.name);
        }
        std::fs::remove_file(scratch.path("src/value.h")).unwrap();
        let earlier = compiler.compile().unwrap();
        assert_eq!((value(&earlier), earlier.is_cached()), (3, true));
        assert_eq!(earlier.included_files(), [scratch.path("first/value.h")]);
    }
}

#[test]
fn a_header_that_was_only_asked_about_or_skipped_for_its_guard_counts() {
    let release = need!(release("13.0"));
    for head in [
        "#if __has_include(<new.h>)",
        "#if 0\n#elif 1 && \\\n __has_include ( \"new.h\" )",
        "#define HAS(x) __has_include(x)\n#define HAS_NEW HAS(<new.h>)\n#if defined(__has_include) && HAS_NEW",
        "#if FROM_A_FLAG",
        "#define NAME <new.h>\n#if __has_include(NAME)",
        "#define HAS(x) __has_include(x)\n#define STEM new\n#if HAS(<STEM.h>)",
        "/* a */ #if /* is defined */ __has_include /* b\n# c */ (<new.h>)",
        "#define HAS /* a\n b */ __has_include(<new.h>)\n#if HAS",
        "#include <lib/new.h>\n#include <new.h>\n#include <lib/again.h>\n#ifdef NEW",
    ] {
        let scratch = Scratch::new();
        let is_guarded = head.starts_with("#include");
        if is_guarded {
            scratch.write("lib/new.h", "#pragma once\n");
            scratch.write("lib/again.h", "\n");
        }
        let compiler = compiler(&release)
            .cache(&Cache::in_memory())
            .include_folder(scratch.path(""))
            .include_folder(scratch.path("lib"))
            .define("FROM_A_FLAG", "__has_include(<new.h>)")
            .input(source(&format!("{head}\n#define VALUE 2\n#else\n#define VALUE 1\n#endif")));
        assert_eq!(settled(&compiler), 1, "{head}");
        scratch.write("new.h", "#define NEW\n");
        assert_eq!(settled(&compiler), 2, "{head}");
    }
}

#[test]
fn what_cannot_be_known_is_not_cached_and_says_why() {
    let release = need!(release("13.0"));
    let base = compiler(&release).cache(&Cache::in_memory()).define("VALUE", "1");
    for (compiler, why) in [
        (base.clone().input(source("__device__ char built[] = __DATE__;")), "__DATE__"),
        (
            base.clone().define("NOW", "__TIME__").input(source("__device__ char at[] = NOW;")),
            "__TIME__",
        ),
        (base.clone().raw_option("-Xcudafe=--no_wrap_diagnostics").input(source("")), "-Xcudafe"),
    ] {
        let again = compiler.compile().and_then(|_| compiler.compile()).unwrap();
        assert!(!again.is_cached() && again.warnings()[0].contains(why), "{:?}", again.warnings());
        assert!(again.warnings()[0].starts_with("store.cu is not cached"));
    }
    assert_eq!(settled(&base.input(source("// __DATE__\n#define UNUSED __TIME__"))), 1);
}

#[test]
fn a_link_follows_its_headers_and_a_hit_has_the_names_and_files() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let file = scratch
        .write("k.cu", "#include \"n.h\"\ntemplate <class T> __global__ void k(T* p) { *p = N; }");
    let link = || {
        let linker =
            linker(&release).cache(&Cache::at(scratch.path("cache"))).instantiate("k<int>");
        linker.input(Input::read(&file).unwrap()).link().unwrap()
    };
    let results = [1, 1, 2, 1].map(|number| {
        scratch.write("n.h", format!("#define N {number}"));
        link()
    });
    assert_eq!(results.each_ref().map(|result| result.is_cached()), [false, true, false, true]);
    assert_eq!(
        results.each_ref().map(|result| result.bytes() == results[0].bytes()),
        [true, true, false, true]
    );
    assert_eq!(results[1].real_name("k< int >"), Some("_Z1kIiEvPT_"));
    assert_eq!(results[1].included_files(), [scratch.path("n.h")]);

    scratch.write("n.h", "#define N __TIME__[7]");
    let again = [link(), link()];
    assert!(!again[1].is_cached() && again[1].warnings()[0].contains("not cached"));
}

#[test]
fn precompiled_headers_give_the_same_code_and_follow_edits() {
    for release in ["12.8", "13.5"].into_iter().filter_map(release) {
        let scratch = Scratch::new();
        let base = compiler(&release).include_folder(scratch.path("")).cache(&Cache::in_memory());
        // The folder's name makes it count as heavy.
        let source = |more| {
            source(&format!(
                "#include <cute/n.h>\n#include <cuda_fp16.h>\n#define VALUE N + {more}"
            ))
        };
        for number in [1, 2] {
            scratch.write("cute/n.h", format!("constexpr int N = {number}0;\n"));
            for more in [1, 2] {
                let with = base.clone().input(source(more));
                assert_eq!(settled(&with), number * 10 + more);
                let without = with.clone().cache(&Cache::in_memory()).precompiled_headers(false);
                let [with, without] = [with, without].map(|compiler| compiler.compile().unwrap());
                assert!(with.bytes() == without.bytes());
                assert_eq!(with.included_files(), without.included_files());
            }
        }
        let descriptors = std::fs::read_dir("/proc").unwrap().flatten();
        let descriptors =
            descriptors.filter_map(|process| std::fs::read_dir(process.path().join("fd")).ok());
        let mut targets = descriptors
            .flatten()
            .flatten()
            .filter_map(|descriptor| descriptor.path().read_link().ok());
        assert!(targets.any(|target| target.ends_with("headers.pch (deleted)")), "none was made");
    }
}

#[test]
fn sources_that_start_alike_share_one_precompiled_header_and_keep_their_own_names() {
    let Some(release) = release("13.0").filter(|_| tests::in_own_process(|_| {})) else { return };
    let scratch = Scratch::new();
    scratch.write("cute/n.h", "namespace { __device__ int hidden; }\n");
    let base =
        cuda_link::nvrtc::Compiler::new(cuda_link::Arch::SM_90).toolchain(&release.toolchain());
    let base = base.include_folder(scratch.path("")).relocatable_code(true);
    for number in 1..4 {
        let text =
            format!("#include <cute/n.h>\nstatic __global__ void k() {{ hidden = {number}; }}");
        let with = base.clone().input(cuda_link::Input::cuda_cpp("k.cu", text)).instantiate("k");
        let [with, without] = [with.clone(), with.precompiled_headers(false)]
            .map(|compiler| compiler.compile().unwrap());
        assert_eq!(str::from_utf8(with.bytes()), str::from_utf8(without.bytes()));
    }
    let targets = std::fs::read_dir("/proc/self/fd")
        .unwrap()
        .filter_map(|descriptor| descriptor.ok()?.path().read_link().ok());
    assert_eq!(targets.filter(|target| target.ends_with("headers.pch (deleted)")).count(), 1);
}

#[test]
fn sources_with_no_include_share_a_precompiled_prelude() {
    let Some(release) = release("13.0").filter(|_| tests::in_own_process(|_| {})) else { return };
    let base =
        cuda_link::nvrtc::Compiler::new(cuda_link::Arch::SM_90).toolchain(&release.toolchain());
    let starts = ["", "#define NDEBUG\n#include <cassert>", "#pragma once\n#include <limits>"];
    for (number, start) in (0..30).zip(starts.iter().cycle()) {
        let start = format!("// {number}\n#if 1\n#endif\n{start}");
        let with = base.clone().input(source(&format!("{start}\n#define VALUE {number}")));
        let [with, without] = [with.clone(), with.precompiled_headers(false)]
            .map(|compiler| compiler.compile().unwrap());
        assert_eq!((with.bytes(), with.log()), (without.bytes(), without.log()));
    }
    let mut targets = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
    let is_precompiled = |target: std::path::PathBuf| target.ends_with("headers.pch (deleted)");
    assert!(targets.any(|descriptor| descriptor.path().read_link().is_ok_and(is_precompiled)));
}
