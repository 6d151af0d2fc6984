//! An `#include` means the file that it means to nvcc.

use std::os::unix::fs::symlink;
use std::process::Command;

use cuda_link::nvrtc::Compiler;
use cuda_link::{Cache, ErrorKind, Input};
use tests::release;

use super::{compiler, source, storing, text, value};
use crate::support::{Scratch, json, need, refused};

/// Each header that is read adds its number to `v`, so the sum tells which were, and in what order.
const TREE: &[(&str, &str)] = &[
    // One name, made by a macro, that means another file in each folder.
    ("one/all.h", "#define CONFIG \"config.h\"\n#include CONFIG"),
    ("one/config.h", "ADD(1)"),
    ("two/all.h", "#include CONFIG"),
    ("two/config.h", "ADD(2)"),
    ("first/config.h", "ADD(3)"),
    // One condition, whose macro names another header each time.
    ("src/try.h", "#if __has_include(TRIED)\n#include TRIED\n#else\nADD(4)\n#endif\n#undef TRIED"),
    ("src/near.h", "ADD(5)"),
    // One question, with another answer in each folder.
    ("one/asks.h", "#if HAS(\"only.h\")\nADD(6)\n#elif HAS_ONLY\nADD(7)\n#else\nADD(8)\n#endif"),
    ("two/asks.h", "#if HAS(\"only.h\") && HAS_ONLY\nADD(9)\n#else\nADD(10)\n#endif"),
    ("two/only.h", ""),
    ("first/next.h", "ADD(11)\n#if __has_include_next(<next.h>)\n#include_next <next.h>\n#endif"),
    ("second/next.h", "ADD(12)\n#if __has_include_next(<next.h>)\nADD(13)\n#endif"),
    ("second/once.h", "#pragma once\nADD(14)"),
    (
        "second/round.h",
        "#pragma once\nADD(15)\n#include \"loop/round.h\"\n#include \"../second/round.h\"",
    ),
    ("one/math.h", "ADD(16)"),
    ("one/own.h", "#include \"math.h\"\n#define MATH \"math.h\"\n#include MATH"),
    ("far/deep/up.h", "#include \"../beside.h\""),
    ("far/beside.h", "#pragma once\nADD(17)"),
    ("second/beside.h", "#pragma once\nADD(18)"),
    ("second/é ü/a.h", "ADD(19)"),
    // Names that NVRTC would take for one file, by their text or by the working directory.
    ("cfg.h", "#pragma once\nADD(22)"),
    ("one/cfg.h", "#pragma once\nADD(23)"),
    ("one/made.h", "#define CFG \"cfg.h\"\n#include CFG\n#define DOT \"./cfg.h\"\n#include DOT"),
    ("first/twice.h", "ADD(25)\n#ifndef TWICE\n#define TWICE\n#include __FILE__\n#endif"),
    ("src/wrap.h", "#include_next <wrap.h>"),
    ("first/wrap.h", "ADD(24)"),
    ("second/v3/kernel_3.h", "ADD(20)"),
];

const SOURCE: &str = r#"
#ifdef ADD
ADD(21)
#else
#define ADD(n) v = (v * 31 + n) % 1000003;
#define HAS(x) __has_include(x)
#define HAS_ONLY __has_include("only.h")
#define TEXT(x) #x
#define QUOTED(x) TEXT(x)
#define JOIN(a, b) a##b
#define KERNEL(n) QUOTED(JOIN(v, n)/JOIN(kernel_, n).h)
extern "C" __global__ void store(int* out) {
int v = 0;
#include "../one/all.h"
#include "../two/all.h"
#include CONFIG
#include "../one/all.h"
#define TRIED "near.h"
#include "try.h"
#define TRIED <near.h>
#include "try.h"
#define TRIED <config.h>
#include "try.h"
#include "../one/asks.h"
#include "../two/asks.h"
#include <next.h>
#include <once.h>
#include <linked.h>
#include <hard.h>
#include "../second/once.h"
#include <round.h>
#include "../one/own.h"
#include <beside.h>
#include <deep/up.h>
#include "../cfg.h"
#include "../one/made.h"
#include "wrap.h"
#include <twice.h>
#include <é ü//a.h>
#define MINUS -1
#if 1-MINUS && HAS(KERNEL(3)) && !HAS(KERNEL(4)) && __has_include(<stdint.h>)
#include KERNEL(3)
#endif
/* A comment
*/ %: include \
    "near.h" // Another.
ADD(sizeof(R"(
#include "near.h"
)"))
ADD(__LINE__)
#if 0
#include "absent.h" it's left out
#endif
#include "k.cu"
*out = 70000000 + v;
}
#endif
"#;

#[test]
fn every_way_to_name_a_header_finds_what_nvcc_finds() {
    let (judge, scratch) = (need!(release("13.0")), Scratch::new());
    TREE.iter().for_each(|(name, text)| _ = scratch.write(name, text));
    let file = scratch.write("src/k.cu", SOURCE);
    for (target, link) in
        [("once.h", "second/linked.h"), (".", "second/loop"), ("../far/deep", "second/deep")]
    {
        symlink(target, scratch.path(link)).unwrap();
    }
    std::fs::hard_link(scratch.path("second/once.h"), scratch.path("first/hard.h")).unwrap();
    let mut nvcc = Command::new(judge.root.join("nvidia/cu13/bin/nvcc"));
    nvcc.current_dir(scratch.path("")).args("-ptx src/k.cu -o k.ptx".split(' '));
    let folders = ["first", "second", "src"].map(|folder| scratch.path(folder));
    folders.iter().for_each(|folder| _ = nvcc.arg("-I").arg(folder));
    let output = nvcc.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let ptx = std::fs::read_to_string(scratch.path("k.ptx")).unwrap();
    let expected = ptx.split_once(", 7").unwrap().1.split_once(';').unwrap().0.parse().unwrap();

    for release in ["12.0", "12.9", "13.5"].into_iter().filter_map(release) {
        let compiler = compiler(&release).cache(&Cache::in_memory());
        let compiler = folders
            .iter()
            .fold(compiler, Compiler::include_folder)
            .input(Input::read(&file).unwrap());
        let compiled = compiler.compile().unwrap();
        assert_eq!((value(&compiled), compiled.log()), (expected, ""), "{}", release.name);
        assert!(compiler.compile().unwrap().is_cached(), "{:?}", compiled.warnings());
    }
    json(&mut command(
        &scratch,
        &judge,
        "compile --arch sm_90 -Ifirst -Isecond -Isrc src/k.cu -o k.ptx",
    ));
    assert!(
        std::fs::read_to_string(scratch.path("k.ptx"))
            .unwrap()
            .contains(&format!("{};", 70000000 + expected))
    );
}

#[test]
fn names_that_no_guess_finds_cost_few_runs_however_many_they_are() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let mut head = String::from("constexpr int VALUE = 0\n");
    for number in 0..600 {
        scratch.write(&format!("{number}.h"), "+ 1");
        head += &format!("#undef NAME\n#define NAME \"{number}.h\"\n#include NAME\n");
    }
    scratch.write("k.cu", storing(&format!("{head};")));
    let mut command = command(&scratch, &release, "compile --arch sm_90 k.cu -o k.ptx");
    let trace = command.env("CUDA_LINK_LOG", "trace").output().unwrap().stderr;
    assert_eq!(String::from_utf8_lossy(&trace).matches("nvrtc-compile").count(), 4);
    assert!(std::fs::read_to_string(scratch.path("k.ptx")).unwrap().contains(", 7600;"));
}

#[test]
fn a_large_header_and_a_macro_that_an_option_undefines_count() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    scratch.write("large.h", format!("/*{}*/\n#include \"small.h\"", " ".repeat(9 << 20)));
    scratch.write(
        "small.h",
        "#if GONE && __has_include(NAME)\n#define VALUE 1\n#else\n#define VALUE 2\n#endif",
    );
    let compiler = compiler(&release).include_folder(scratch.path("")).define("NAME", "<small.h>");
    let compiler = compiler.define("GONE", "1").input(source("#include <large.h>"));
    assert_eq!(value(&compiler.clone().raw_option("-UGONE").compile().unwrap()), 2);
    assert_eq!(value(&compiler.compile().unwrap()), 1);
}

#[test]
fn a_source_in_memory_takes_nothing_from_the_working_directory() {
    let release = need!(release("13.0"));
    let manifest = std::path::absolute("Cargo.toml").unwrap();
    assert!(manifest.is_file());
    let base = compiler(&release);
    let base = base.header("a.h", "#include \"Cargo.toml\"").define("NAME", "\"Cargo.toml\"");
    for head in ["#include \"Cargo.toml\"", "#include <a.h>", "#include NAME"] {
        let result = base.clone().input(source(head)).compile();
        refused(result, ErrorKind::Rejected, &["header Cargo.toml was not found", "-I"]);
    }
    let asks = |name| {
        source(&format!(
            "#if __has_include({name})\n#define VALUE 1\n#else\n#define VALUE 2\n#endif"
        ))
    };
    for (name, expected) in [("\"Cargo.toml\"", 2), ("NAME", 2), (&format!("{manifest:?}"), 1)] {
        assert_eq!(value(&base.clone().input(asks(name)).compile().unwrap()), expected, "{name}");
    }
}

fn command(scratch: &Scratch, release: &tests::Release, words: &str) -> Command {
    let mut command = tests::command();
    command.current_dir(scratch.path("")).env("CUDA_DYN_ROOT", &release.root);
    command.env("CUDA_LINK_CACHE_DIR", scratch.path("cache")).args(words.split(' '));
    command
}

#[test]
fn headers_are_used_and_cached_with_no_temporary_folder() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    scratch.write("math.h", "#define OWN 40\n");
    scratch.write("old.h", "// Saved with returns.\r#define OLD 2\r");
    let head = "#include \"math.h\"\n#include \"old.h\"\n#if OWN && OLD\n#define VALUE OWN + OLD";
    scratch.write("k.cu", storing(&format!("{head}\n#else\n#define VALUE 0\n#endif")));
    for is_cached in [false, true] {
        let mut command = command(&scratch, &release, "compile --arch sm_90 k.cu -o k.ptx");
        let (report, _) = json(command.env("TMPDIR", scratch.path("absent")));
        assert_eq!(report["cached"], is_cached, "{report}");
        assert!(std::fs::read_to_string(scratch.path("k.ptx")).unwrap().contains(", 7042;"));
    }
}

#[test]
fn a_byte_order_mark_does_not_change_a_headers_own_name() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    scratch.write("k.cu", "#include \"sub/a.h\"");
    let [plain, marked] = ["", "\u{feff}"].map(|mark| {
        scratch
            .write("sub/a.h", format!("{mark}__device__ char name[sizeof __FILE__] = __FILE__;"));
        json(&mut command(&scratch, &release, "compile --arch sm_90 k.cu -o k.ptx"));
        std::fs::read_to_string(scratch.path("k.ptx")).unwrap()
    });
    assert!(plain.contains(&format!("name[{}]", "./sub/a.h\0".len())), "{plain}");
    assert_eq!(plain, marked);
}

#[test]
fn the_host_compilers_own_folder_does_not_hide_our_standard_headers() {
    let release = need!(release("13.0"));
    assert!(std::path::Path::new("/usr/include/stdint.h").is_file());
    let head = "#include <stdint.h>\n#include <stdio.h>\n#include <sysexits.h>\n#define VALUE INT8_MAX + EX_USAGE";
    let compiled = compiler(&release).include_folder("/usr/include").input(source(head)).compile();
    assert_eq!(value(&compiled.unwrap()), 127 + 64);

    // A library that is installed there keeps its own.
    let scratch = Scratch::new();
    for (name, text) in [
        ("stdc-predef.h", ""),
        ("lib/a.h", "#include \"limits.h\""),
        ("lib/limits.h", "#define VALUE 3"),
    ] {
        scratch.write(name, text);
    }
    let compiler = compiler(&release).include_folder(scratch.path(""));
    assert_eq!(value(&compiler.input(source("#include <lib/a.h>")).compile().unwrap()), 3);
}

#[test]
fn a_header_that_cannot_be_read_is_refused_unread_and_only_where_it_is_included() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    // The file has no blocks, and reading it would stop at its first NUL with another error.
    std::fs::File::create(scratch.path("huge.h")).unwrap().set_len(3 << 30).unwrap();
    assert!(Command::new("mkfifo").arg(scratch.path("pipe.h")).status().unwrap().success());
    let base = compiler(&release).include_folder(scratch.path("")).define("VALUE", "1");
    for (name, kind, cause) in [
        ("huge.h", ErrorKind::LimitExceeded, "max_input_size"),
        ("pipe.h", ErrorKind::InvalidInput, "regular file"),
    ] {
        let result = base.clone().input(source(&format!("#include <{name}>"))).compile();
        refused(result, kind, &[name, cause]);
        let left_out = source(&format!("#if 0\n#include <{name}>\n#endif"));
        assert!(text(&base.clone().input(left_out).compile().unwrap()).contains(", 7001;"));
    }
}

#[test]
fn an_include_folder_that_does_not_exist_gets_a_warning_until_it_does() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    scratch.write("k.cu", storing("#define VALUE 1"));
    let warnings = || {
        let (report, _) =
            json(&mut command(&scratch, &release, "link --arch sm_90 k.cu -I inclde -o k.cubin"));
        report["warnings"].to_string()
    };
    for told in [warnings(), warnings()] {
        assert!(told.contains("inclde does not exist"), "{told}");
    }
    std::fs::create_dir(scratch.path("inclde")).unwrap();
    assert_eq!(warnings(), "[]");
}

#[test]
fn what_is_kept_of_a_search_grows_in_step_with_the_folders() {
    let release = need!(release("13.0"));
    let [few, many] = [100, 1000].map(|count| {
        let scratch = Scratch::new();
        let cache = Cache::at(scratch.path("cache"));
        let (mut compiler, mut head) = (compiler(&release).cache(&cache), String::new());
        for number in 0..count {
            scratch.write(
                &format!("{number}/h{number}.h"),
                format!("#undef VALUE\n#define VALUE {number}"),
            );
            compiler = compiler.include_folder(scratch.path(&number.to_string()));
            head += &format!("#include <h{number}.h>\n");
        }
        let compiler = compiler.input(source(&head));
        assert_eq!(value(&compiler.compile().unwrap()), count - 1);
        let bytes = cache.usage().unwrap().bytes;
        assert!(compiler.compile().unwrap().is_cached());
        scratch.write(&format!("7/h{}.h", count - 1), "#undef VALUE\n#define VALUE 7");
        assert_eq!(value(&compiler.compile().unwrap()), 7);
        bytes
    });
    assert!(many < 12 * few, "{few} bytes, and then {many}");
}
