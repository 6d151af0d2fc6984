//! What we take from CCCL: the other traits, and the values and layouts of its containers.

use std::collections::BTreeSet;

use super::types::{NUMBERS, OTHER_TYPES, PAIRED_TYPES};
use super::{Case, assert_none, by_nvcc, by_us, differences, including, judges};

const HEADERS: &str = "algorithm array complex functional iterator numeric optional tuple type_traits utility variant";

const TESTS: &str = "alignment_of extent rank has_unique_object_representations \
    has_virtual_destructor is_abstract is_aggregate is_array is_compound is_copy_assignable \
    is_copy_constructible is_default_constructible is_destructible is_final is_function \
    is_fundamental is_lvalue_reference is_member_pointer is_move_assignable is_move_constructible \
    is_nothrow_copy_constructible is_nothrow_default_constructible is_nothrow_destructible \
    is_nothrow_move_assignable is_null_pointer is_object is_pod is_polymorphic is_rvalue_reference \
    is_scalar is_standard_layout is_swappable is_trivial is_trivially_copy_assignable \
    is_trivially_copy_constructible is_trivially_default_constructible is_trivially_destructible \
    is_union is_volatile";

const CHANGES: &str = "add_const add_cv add_lvalue_reference add_pointer add_rvalue_reference \
    add_volatile remove_all_extents remove_extent";

const OF_TWO: &str = "is_assignable is_constructible is_invocable is_nothrow_assignable \
    is_nothrow_constructible is_trivially_assignable is_trivially_constructible";

/// `@` stands for a type.
const OF_A_NUMBER: &str = "sizeof(std::optional<@>); alignof(std::optional<@>); \
    sizeof(std::array<@, 3>); sizeof(std::pair<char, @>); sizeof(std::tuple<char, @>); \
    std::get<1>(std::tuple<char, @>(1, 1)); std::get<0>(std::tuple_cat(std::tuple<@>(1))); \
    std::apply(std::plus<>(), std::tuple<@, int>(1, 2)); std::optional<@>().value_or(1); \
    std::variant<Empty, @>(std::in_place_index<1>, 1).index(); std::max<@>({0, 1, 0}); \
    std::min<@>({1, 0}, std::greater<>()); std::minmax<@>({1, 0}).first; std::clamp<@>(1, 0, 1); \
    std::less<@>()(0, 1); std::multiplies<@>()(1, 1); std::gcd<@, int>(1, 6); std::lcm<@, long>(1, 6); \
    std::size(std::array<@, 3>{}); std::array<@, 2>{0, 1}.back(); \
    std::tuple<@, int>(1, 2) < std::tuple<@, int>(1, 3); sizeof(std::complex<@>); \
    alignof(std::complex<@>); std::complex<@>(0, 1).imag()";

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for argument in NUMBERS.split(", ").chain(OTHER_TYPES.split(", ")) {
        let of_test = |test| Case::of_value("", &format!("std::{test}_v<{argument}>"));
        let of_change = |change| Case::of_type("", &format!("std::{change}_t<{argument}>"));
        cases.extend(TESTS.split_whitespace().map(of_test));
        cases.extend(CHANGES.split_whitespace().map(of_change));
    }
    for (first, second) in PAIRED_TYPES.split(", ").zip(PAIRED_TYPES.split(", ").skip(1)) {
        let of_test = |test| Case::of_value("", &format!("std::{test}_v<{first}, {second}>"));
        cases.extend(OF_TWO.split_whitespace().map(of_test));
    }
    for number in ["signed char", "unsigned short", "int", "long", "float", "double"] {
        let of_value = |value: &str| Case::of_value("", &value.replace('@', number));
        cases.extend(OF_A_NUMBER.split("; ").map(of_value));
    }
    // GCC alone gives a function an alignment.
    cases.retain(|case| !case.text.contains("alignment_of_v<int(int)>"));
    cases
}

#[test]
fn every_trait_and_container_from_cccl_is_nvccs() {
    let (cases, head) = (cases(), including(HEADERS));
    for release in judges() {
        let theirs = by_nvcc(&release, &head, &cases, &BTreeSet::new());
        assert!(theirs.compiled.len() > 2000, "{:?}", theirs.errors);
        let ours = by_us(&release, &head, &cases, &theirs.refused());
        let lacking = ours.errors.iter().map(|(&at, error)| format!("{}: {error}", cases[at].text));
        let faults = Vec::from_iter(differences(&cases, &theirs, &ours).into_iter().chain(lacking));
        assert_none(&faults, &format!("with CUDA {}", release.name));
    }
}
