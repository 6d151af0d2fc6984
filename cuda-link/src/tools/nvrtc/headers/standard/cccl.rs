//! The rest of the standard library, which is CCCL's `cuda::std` under its usual names.
//!
//! CCCL takes most of a second to read, so the prelude gets it only once a source has failed
//! without it. Each name has a declaration of its own: after `using namespace cuda::std`, a source's
//! `using namespace std` would make `sqrt` ambiguous.

use super::super::Toolkit;

/// What one standard header takes from CCCL.
pub(super) struct Part {
    pub(super) header: &'static str,
    /// `a+v` stands for `a` and `a_v`. The names after a `|` are from C++20.
    names: &'static str,
    /// What a `using` can't give.
    rest: &'static str,
}

const fn part(header: &'static str, names: &'static str) -> Part {
    Part { header, names, rest: "" }
}

/// This many at the start of [`PARTS`] replace our small headers, and so come with any other.
pub(super) const REPLACING: usize = 3;

pub(super) const PARTS: &[Part] = &[
    Part {
        header: "type_traits",
        names: "integral_constant bool_constant true_type false_type void_t add_const+t add_cv+t \
            add_lvalue_reference+t add_pointer+t add_rvalue_reference+t add_volatile+t \
            aligned_union+t alignment_of+v common_type+t conditional+t \
            conjunction+v decay+t disjunction+v enable_if+t extent+v \
            has_unique_object_representations+v has_virtual_destructor+v invoke_result+t \
            is_abstract+v is_aggregate+v is_arithmetic+v is_array+v is_assignable+v is_base_of+v \
            is_class+v is_compound+v is_const+v is_constructible+v is_convertible+v \
            is_copy_assignable+v is_copy_constructible+v is_default_constructible+v \
            is_destructible+v is_empty+v is_enum+v is_final+v is_floating_point+v is_function+v \
            is_fundamental+v is_integral+v is_invocable+v is_invocable_r+v is_literal_type+v \
            is_lvalue_reference+v is_member_function_pointer+v is_member_object_pointer+v \
            is_member_pointer+v is_move_assignable+v is_move_constructible+v \
            is_nothrow_assignable+v is_nothrow_constructible+v is_nothrow_copy_assignable+v \
            is_nothrow_copy_constructible+v is_nothrow_default_constructible+v \
            is_nothrow_destructible+v is_nothrow_invocable+v is_nothrow_invocable_r+v \
            is_nothrow_move_assignable+v is_nothrow_move_constructible+v is_nothrow_swappable+v \
            is_nothrow_swappable_with+v is_null_pointer+v is_object+v is_pod+v is_pointer+v \
            is_polymorphic+v is_reference+v is_rvalue_reference+v is_same+v is_scalar+v \
            is_signed+v is_standard_layout+v is_swappable+v is_swappable_with+v is_trivial+v \
            is_trivially_assignable+v is_trivially_constructible+v is_trivially_copy_assignable+v \
            is_trivially_copy_constructible+v is_trivially_copyable+v \
            is_trivially_default_constructible+v is_trivially_destructible+v \
            is_trivially_move_assignable+v is_trivially_move_constructible+v is_union+v \
            is_unsigned+v is_void+v is_volatile+v make_signed+t make_unsigned+t negation+v rank+v \
            remove_all_extents+t remove_const+t remove_cv+t remove_extent+t remove_pointer+t \
            remove_reference+t remove_volatile+t declval \
            | common_reference+t is_bounded_array+v is_constant_evaluated is_nothrow_convertible+v \
            is_unbounded_array+v remove_cvref+t type_identity+t",
        rest: include_str!("../include/cccl_type_traits.h"),
    },
    Part {
        header: "utility",
        names: "pair make_pair piecewise_construct piecewise_construct_t swap exchange as_const get \
            move_if_noexcept integer_sequence make_integer_sequence index_sequence \
            make_index_sequence index_sequence_for in_place in_place_t in_place_index \
            in_place_index_t in_place_type in_place_type_t addressof \
            | cmp_equal cmp_not_equal cmp_less cmp_less_equal cmp_greater cmp_greater_equal in_range",
        rest: include_str!("../include/cccl_utility.h"),
    },
    part("array", "array get swap | to_array"),
    part("cstddef", "byte to_integer max_align_t"),
    part(
        "tuple",
        "tuple make_tuple tie forward_as_tuple tuple_cat ignore apply make_from_tuple get swap",
    ),
    part(
        "functional",
        "plus minus multiplies divides modulus negate equal_to not_equal_to less greater less_equal \
         greater_equal logical_and logical_or logical_not bit_and bit_or bit_xor bit_not invoke \
         mem_fn not_fn ref cref reference_wrapper | identity bind_front",
    ),
    part(
        "iterator",
        "iterator_traits input_iterator_tag output_iterator_tag forward_iterator_tag \
         bidirectional_iterator_tag random_access_iterator_tag advance distance next prev begin end \
         cbegin cend rbegin rend crbegin crend size empty data reverse_iterator \
         make_reverse_iterator move_iterator make_move_iterator | ssize",
    ),
    part(
        "numeric",
        "accumulate adjacent_difference exclusive_scan gcd inclusive_scan inner_product iota lcm \
         partial_sum reduce transform_exclusive_scan transform_inclusive_scan transform_reduce \
         | midpoint",
    ),
    Part {
        header: "algorithm",
        names: "adjacent_find all_of any_of binary_search copy copy_backward copy_if copy_n count \
            count_if equal equal_range fill fill_n find find_end find_first_of find_if find_if_not \
            for_each for_each_n generate generate_n includes is_heap is_heap_until is_partitioned \
            is_permutation is_sorted is_sorted_until iter_swap lexicographical_compare lower_bound \
            make_heap max_element merge min_element minmax minmax_element mismatch move_backward \
            next_permutation none_of partial_sort partial_sort_copy partition partition_copy \
            partition_point pop_heap prev_permutation push_heap remove remove_copy remove_copy_if \
            remove_if replace replace_copy replace_copy_if replace_if reverse reverse_copy rotate \
            rotate_copy search search_n set_difference set_intersection set_symmetric_difference \
            set_union sort_heap swap_ranges transform unique unique_copy upper_bound \
            | shift_left shift_right",
        rest: include_str!("../include/cccl_algorithm.h"),
    },
    part("optional", "optional make_optional nullopt nullopt_t swap"),
    part(
        "variant",
        "variant variant_alternative+t variant_size+v variant_npos monostate holds_alternative \
         get_if visit get swap",
    ),
    part(
        "ratio",
        "ratio ratio_add ratio_subtract ratio_multiply ratio_divide ratio_equal+v ratio_less+v \
         ratio_greater+v nano micro milli kilo mega giga",
    ),
    part(
        "bit",
        "| bit_cast bit_ceil bit_floor bit_width countl_one countl_zero countr_one countr_zero \
         has_single_bit popcount rotl rotr",
    ),
    part("span", "| span dynamic_extent as_bytes as_writable_bytes"),
    Part { header: "complex", names: "", rest: include_str!("../include/cccl_complex.h") },
];

/// The names that [`Part::rest`] declares, each with its header.
const OF_THE_REST: [(&str, &str); 3] = [
    ("type_traits", "aligned_storage+t result_of+t"),
    ("utility", "tuple_size+v tuple_element+t"),
    ("complex", "complex"),
];

fn spelled_out(names: &'static str) -> impl Iterator<Item = String> {
    names.split_whitespace().filter(|name| *name != "|").flat_map(|name| {
        let (base, ending) = name.split_once('+').unzip();
        let longer = base.zip(ending).map(|(base, ending)| format!("{base}_{ending}"));
        [base.unwrap_or(name).into()].into_iter().chain(longer)
    })
}

/// The line of the prelude that gives `name`. It is taken out where a release of CCCL lacks that.
pub(super) fn declaration(name: &str) -> String {
    format!("using ::cuda::std::{name};\n")
}

impl Part {
    /// The first that has `name`.
    pub(super) fn having(name: &str) -> Option<&'static Self> {
        PARTS.iter().find(|part| {
            let others = OF_THE_REST.iter().filter(|(header, _)| *header == part.header);
            let mut lists = others.map(|(_, names)| *names).chain([part.names]);
            lists.any(|names| spelled_out(names).any(|known| known == name))
        })
    }

    /// CCCL's header, if this toolkit has it. `algorithm` had another name before CUDA 13.2.
    pub(super) fn file_in(&self, toolkit: &Toolkit) -> Option<String> {
        let names = [format!("cuda/std/{}", self.header), format!("cuda/std/__{}_", self.header)];
        names.into_iter().find(|name| toolkit.has(name))
    }

    pub(super) fn first_line(&self) -> String {
        format!("// This is <{}>, from CCCL.\n", self.header)
    }

    pub(super) fn text(&self, file: &str) -> String {
        let (early, late) = self.names.split_once('|').unwrap_or((self.names, ""));
        let [early, late] = [early, late]
            .map(|names| String::from_iter(spelled_out(names).map(|name| declaration(&name))));
        format!(
            "{}#include <{file}>\nnamespace std {{\n{early}#if __cplusplus >= 202002L\n{late}#endif\n}}\n{}",
            self.first_line(),
            self.rest
        )
    }
}
