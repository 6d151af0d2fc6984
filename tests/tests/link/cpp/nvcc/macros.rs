//! Every macro that nvcc defines, by itself or in a standard header.

use std::collections::{BTreeMap, BTreeSet};

use tests::Release;

use super::{
    Case, HEADERS, assert_none, by_nvcc, by_us, differences, heads, including, judges, preprocessed,
};

/// Macros that we leave undefined on purpose.
struct LeftOut {
    /// How the paths of the files that define them end. An empty text stands for any file.
    files: &'static str,
    /// How their names start. An empty text stands for any name.
    names: &'static str,
}

const LEFT_OUT: &[LeftOut] = &[
    // They name the host's compiler, and promise its extensions, built-in functions and options.
    LeftOut {
        files: "<built-in> <command-line>",
        names: "__GNU __GXX_ __GCC_ __GLIBCXX_ __VERSION__ __NVCC__ __ATOMIC_ __DEPRECATED __NO_INLINE__ \
            __HAVE_SPECULATION __PIC__ __pic__ __PIE__ __pie__ __SSP_ __CET__ __cpp_runtime_arrays",
    },
    // They name the host's system or processor, whose headers and instructions a GPU lacks.
    LeftOut {
        files: "<built-in> <command-line>",
        names: "linux unix __linux __unix __gnu_linux __ELF__ _GNU_SOURCE __USER_LABEL __REGISTER_PREFIX \
            __x86_64 __amd64 __k8 __code_model __MMX __SSE __FXSR __SEG_ __aarch64 __AARCH64 __ARM_ __FP_FAST",
    },
    // They describe types that NVRTC lacks.
    LeftOut {
        files: "",
        names: "__FLT16 __FLT32 __FLT64 __FLT128 __BFLT16 __DEC32 __DEC64 __DEC128 __DEC_EVAL __DECIMAL_BID __SIZEOF_FLOAT80 \
            __SIZEOF_FLOAT128 __FLT_EVAL_METHOD_TS HUGE_VAL_F",
    },
    // They promise the rounding modes, flags and signalling NaNs of IEC 60559, which a GPU lacks.
    LeftOut {
        files: "",
        names: "__STDC_IEC_ __FLT_IS_IEC __DBL_IS_IEC __LDBL_IS_IEC SNAN FP_INT_ FP_LLOGB issubnormal",
    },
    // They promise parts of the host's C++ library. Ours is smaller.
    LeftOut { files: "", names: "__cpp_lib_" },
    // They are about the host's files, clocks, processes and locale.
    LeftOut {
        files: "/linux/limits.h /bits/local_lim.h /bits/posix2_lim.h /bits/xopen_lim.h /bits/stdio_lim.h \
            /bits/pthread_stack_min-dynamic.h /bits/waitflags.h /bits/time.h /bits/timex.h /sys/select.h /ctype.h",
        names: "",
    },
    LeftOut {
        files: "/stdio.h /stdlib.h /limits.h /time.h /inttypes.h",
        names: "BUFSIZ FILENAME_MAX FOPEN_MAX L_ P_tmpdir RENAME_ SEEK_ TMP_MAX std W MB_ TIME_ SCN",
    },
    // They stand for functions of the host's C library.
    LeftOut {
        files: "/alloca.h /assert.h /endian.h /string.h",
        names: "alloca assert_perror be16 be32 be64 le16 le32 le64 htobe htole strdupa strndupa",
    },
    // These streams come with the device runtime, for a source that launches a kernel.
    LeftOut { files: "/cuda_device_runtime_api.h", names: "cudaStream" },
];

/// Reserved names of the host's library that programs rely on all the same.
const OF_THE_DATA_MODEL: &str =
    "__WORDSIZE __BYTE_ORDER __FLOAT_WORD_ORDER __LITTLE_ENDIAN __BIG_ENDIAN __PDP_ENDIAN";

/// These describe NVRTC itself. It has its own build, gives the alignment the type that the standard
/// asks for, and has the Unicode characters of C++11.
const OF_NVRTC: [&str; 3] =
    ["__CUDACC_VER_BUILD__", "__STDCPP_DEFAULT_NEW_ALIGNMENT__", "__cpp_unicode_characters"];

struct Macro {
    file: String,
    /// Its parameters, if it has any, and its body.
    rest: String,
}

/// Whether it is the private business of a header.
fn is_internal(name: &str, Macro { file, .. }: &Macro) -> bool {
    name.starts_with('_')
        && !file.starts_with('<')
        && !name.starts_with("__cpp_lib_")
        && !OF_THE_DATA_MODEL.split(' ').any(|public| public == name)
}

fn is_left_out(name: &str, Macro { file, .. }: &Macro) -> bool {
    let any = |list: &str, fits: &dyn Fn(&str) -> bool| {
        list.is_empty() || list.split_whitespace().any(fits)
    };
    let is_for_float_n =
        name.starts_with("M_") && ["f32", "f64", "f128"].iter().any(|end| name.contains(end));
    is_for_float_n
        || LEFT_OUT.iter().any(|class| {
            any(class.files, &|end| file.ends_with(end))
                && any(class.names, &|start| name.starts_with(start))
        })
}

/// The macros that nvcc has after `head`.
fn macros(release: &Release, head: &str) -> BTreeMap<String, Macro> {
    let mut macros = BTreeMap::new();
    for (file, line) in preprocessed(release, head) {
        if let Some(name) = line.strip_prefix("#undef ") {
            macros.remove(name.trim());
        } else if let Some(definition) = line.strip_prefix("#define ") {
            let (name, rest) =
                definition.split_at(definition.find([' ', '(']).unwrap_or(definition.len()));
            macros.insert(name.to_owned(), Macro { file, rest: rest.into() });
        }
    }
    macros.retain(|name, definition| !is_internal(name, definition));
    macros
}

fn of_presence(name: &str) -> Case {
    Case::new(name, format!("#ifdef {name}\n__device__ int defined_$ = 1;\n#endif"))
}

/// What can be asked of a macro that we define.
fn of_meaning(name: &str, Macro { rest, .. }: &Macro) -> Vec<Case> {
    let value = match rest.starts_with('(') {
        true if name.ends_with("_C") => format!("{name}(100)"),
        false if name.ends_with("_TYPE__") => return vec![Case::of_type(name, name)],
        false if !rest.trim().is_empty() => name.into(),
        _ => return Vec::new(),
    };
    let sign = format!(
        "#if {value} > 0x7fffffff\n__device__ int large_$;\n#elif {value} > 0\n__device__ int small_$;\n\
         #elif {value} < 0\n__device__ int negative_$;\n#endif"
    );
    vec![Case::of_value(name, &value), Case::new(name, sign)]
}

/// Checks that just those of `all` are defined after `head` that nvcc has there. Gives their names.
fn assert_same_are_defined<'a>(
    release: &Release,
    (setting, head): (&str, &str),
    all: &'a BTreeMap<String, Macro>,
) -> BTreeSet<&'a String> {
    let (theirs, cases) =
        (macros(release, head), Vec::from_iter(all.keys().map(|name| of_presence(name))));
    let ours = by_us(release, head, &cases, &BTreeSet::new()).variables();
    let mut faults = Vec::new();
    for (number, (name, definition)) in all.iter().enumerate() {
        match (theirs.contains_key(name), ours.contains_key(&number)) {
            (true, false) if !is_left_out(name, definition) => {
                faults.push(format!("we lack {name} of {}", definition.file));
            }
            (false, true) => faults.push(format!("nvcc lacks {name}")),
            _ => {}
        }
    }
    assert_none(&faults, &format!("{setting} with CUDA {}", release.name));
    all.keys()
        .enumerate()
        .filter(|(number, _)| ours.contains_key(number))
        .map(|(_, name)| name)
        .collect()
}

#[test]
fn every_macro_has_nvccs_type_and_value_or_is_left_out_for_a_reason() {
    for release in judges() {
        let all = macros(&release, &including(HEADERS));
        let is_ours = |(name, definition): &(&String, &Macro)| {
            !OF_NVRTC.contains(&name.as_str()) && !is_left_out(name, definition)
        };
        let cases = Vec::from_iter(
            all.iter().filter(is_ours).flat_map(|(name, definition)| of_meaning(name, definition)),
        );
        // With nvcc, CCCL changes nothing of the host's library.
        let theirs = by_nvcc(&release, &including(HEADERS), &cases, &BTreeSet::new());
        assert!(theirs.compiled.len() > 1000, "{:?}", theirs.errors);
        for (setting, head) in heads().into_iter().chain([("with no header", String::new())]) {
            let defined = assert_same_are_defined(&release, (setting, &head), &all);
            let mut skipped = theirs.refused();
            skipped.extend(
                (0..cases.len()).filter(|&number| !defined.contains(&cases[number].subject)),
            );
            let ours = by_us(&release, &head, &cases, &skipped);
            let mut faults = differences(&cases, &theirs, &ours);
            faults.extend(ours.errors.into_values());
            assert_none(&faults, &format!("{setting} with CUDA {}", release.name));
        }
    }
}

#[test]
fn each_header_alone_defines_the_macros_that_it_does_with_nvcc() {
    let Some(release) = judges().last() else { return };
    let all = macros(&release, &including(HEADERS));
    for header in HEADERS.split_whitespace() {
        assert_same_are_defined(&release, (header, &including(header)), &all);
    }
}
