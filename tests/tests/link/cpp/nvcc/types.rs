//! Every type, limit and trait of our standard headers.

use std::collections::BTreeSet;

use super::{
    Case, HEADERS, assert_none, by, by_nvcc, differences, heads, including, judges, preprocessed,
    words,
};
use crate::cpp::{compiler, headers::only};
use crate::support::Scratch;

pub(super) const NUMBERS: &str = "bool, char, signed char, unsigned char, short, unsigned short, int, unsigned, \
    long, unsigned long, long long, unsigned long long, wchar_t, char16_t, char32_t, __int128, \
    unsigned __int128, float, double, const int, volatile float";

pub(super) const OTHER_TYPES: &str = "void, long double, int*, const int* const, int* volatile, int&, const int&, \
    int&&, int[2], const int[2], int(int), int(*)(int), decltype(nullptr), Unscoped, Negative, Fixed, \
    Scoped, Empty, Derived, Either, Real";

pub(super) const PAIRED_TYPES: &str = "void, char, unsigned, long, float, const int&, int*, void*, int[2], Scoped, Empty, Derived, Real";

const LIMITS: &str = "is_specialized is_integer is_exact is_bounded is_signed is_modulo is_iec559 \
    has_infinity has_quiet_NaN has_signaling_NaN radix digits digits10 max_digits10 min_exponent \
    min_exponent10 max_exponent max_exponent10 min() max() lowest() epsilon() round_error() \
    denorm_min() infinity() quiet_NaN() has_denorm has_denorm_loss traps tinyness_before round_style";

const TESTS: &str = "is_void is_floating_point is_signed is_unsigned is_arithmetic is_integral is_const \
    is_reference is_pointer is_enum is_class is_empty is_trivially_copyable";

const CHANGES: &str = "remove_const remove_volatile remove_cv remove_reference remove_pointer decay \
    make_signed make_unsigned underlying_type";

/// How the names of the types start that we must have. Any other of the host's may be an error.
const REQUIRED: &str =
    "int uint ushort ulong size_t ssize_t ptrdiff_t nullptr_t float_t double_t clock_t time_t";

/// The host's headers' names for types, such as `uint_fast32_t`.
fn type_names(release: &tests::Release) -> BTreeSet<String> {
    let lines = preprocessed(release, &including(HEADERS));
    let of_the_host =
        lines.iter().filter(|(file, line)| !file.contains("/nvidia/") && line.contains("typedef "));
    let names = of_the_host.flat_map(|(_, line)| words(line).last());
    let is_public =
        |name: &&str| name.ends_with("_t") || ["ushort", "uint", "ulong"].contains(name);
    names.filter(|name| !name.starts_with('_')).filter(is_public).map(String::from).collect()
}

fn of_traits() -> Vec<Case> {
    let mut cases = Vec::new();
    for number in NUMBERS.split(", ").chain(["Scoped"]) {
        let of_limit = |limit| {
            let sign = if ["has_denorm", "round_style"].contains(&limit) { "+" } else { "" };
            Case::of_value(
                "numeric_limits",
                &format!("{sign}std::numeric_limits<{number}>::{limit}"),
            )
        };
        cases.extend(LIMITS.split_whitespace().map(of_limit));
    }
    for argument in NUMBERS.split(", ").chain(OTHER_TYPES.split(", ")) {
        let of_test = |test| Case::of_value(test, &format!("std::{test}_v<{argument}>"));
        let of_change = |change| Case::of_type(change, &format!("std::{change}<{argument}>::type"));
        cases.extend(TESTS.split_whitespace().map(of_test));
        cases.extend(CHANGES.split_whitespace().map(of_change));
    }
    for first in PAIRED_TYPES.split(", ") {
        for second in PAIRED_TYPES.split(", ") {
            let of_test = |test| Case::of_value(test, &format!("std::{test}_v<{first}, {second}>"));
            cases.extend(["is_same", "is_base_of", "is_convertible"].map(of_test));
            cases.push(Case::of_type("", &format!("std::common_type<{first}, {second}>::type")));
        }
    }
    cases
}

#[test]
fn every_type_limit_and_trait_is_nvccs_or_an_error() {
    for release in judges() {
        let mut cases = of_traits();
        for name in type_names(&release) {
            cases.extend(
                ["::", "std::"].map(|scope| Case::of_type(&name, &format!(" {scope}{name}"))),
            );
        }
        let is_required = |case: &Case| {
            case.subject == "numeric_limits"
                || case.subject.starts_with("is_")
                || REQUIRED.split(' ').any(|start| case.subject.starts_with(start))
        };
        // With nvcc, CCCL changes nothing of the host's library.
        let theirs = by_nvcc(&release, &including(HEADERS), &cases, &BTreeSet::new());
        assert!(theirs.compiled.len() > 1500, "{:?}", theirs.errors);
        let mut skipped = theirs.refused();
        // CCCL takes over from our small traits once a case needs it, unless NVRTC is alone.
        let (scratch, usual) = (Scratch::new(), compiler(&release));
        let files = ["cu13/lib/libnvrtc.so.13", "cu13/lib/libnvrtc-builtins.so.13.0"];
        let alone = (release.name == "13.0").then(|| {
            let compiler = usual.clone().toolchain(&only(&release, &scratch, &files));
            ("with NVRTC alone", including(HEADERS), compiler)
        });
        let with_cccl = heads().map(|(setting, head)| (setting, head, usual.clone()));
        for (setting, head, compiler) in with_cccl.into_iter().chain(alone) {
            let ours = by(compiler, &head, &cases, &skipped);
            skipped.extend(ours.refused());
            let differing = differences(&cases, &theirs, &ours).into_iter();
            let lacking = ours.errors.iter().filter(|(number, _)| is_required(&cases[**number]));
            let faults = Vec::from_iter(differing.chain(lacking.map(|(_, error)| error.clone())));
            assert_none(&faults, &format!("{setting} with CUDA {}", release.name));
        }
    }
}
