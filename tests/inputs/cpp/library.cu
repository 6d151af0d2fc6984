// What kernels take from the standard library beyond our small headers. Each value is checked as it
// is compiled, by nvcc too.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <iostream>
#include <iterator>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

using namespace std;

struct Sample { int count; complex<float> mean; };
static_assert(sizeof(Sample) == 12 && alignof(complex<double>) == 8, "");
static_assert(complex<float>(1, 2).imag() == 2, "");
inline ostream& operator<<(ostream& out, const Sample& sample) { return out << sample.count << endl; }

struct Wide { int low, high; };
namespace std {
template <> struct numeric_limits<Wide> { static constexpr int digits = 64; };
template <> struct hash<Wide> {};
template <> struct tuple_size<Wide> : integral_constant<size_t, 2> {};
}
static_assert(numeric_limits<Wide>::digits == 64 && tuple_size_v<Wide> == 2, "");
static_assert(!numeric_limits<Sample>::is_specialized, "");

constexpr tuple<int, float> both{1, 2.5f};
static_assert(get<1>(both) == 2.5f && tuple_size<tuple<int, char>>::value == 2, "");
static_assert(is_same_v<tuple_element_t<1, tuple<int, char>>, char>, "");
static_assert(is_base_of_v<true_type, is_standard_layout<Wide>> && rank_v<int[2][3]> == 2, "");
static_assert(is_same_v<common_type_t<char, long, float>, float>, "");
static_assert(make_pair(1, 2) < make_pair(1, 3) && get<1>(array<int, 2>{3, 4}) == 4, "");
static_assert(std::max({1, 5, 3}) == 5 && std::min({4, 2, 3}, greater<int>()) == 4, "");
static_assert(min(make_pair(2, 1), make_pair(1, 2)).second == 2 && get<0>(move(both)) == 1, "");
static_assert(sizeof(aligned_storage_t<4>) == 16, "");
static_assert(optional<int>().value_or(6) == 6 && gcd(12, 18) == 6, "");
static_assert(is_same_v<iterator_traits<const int*>::value_type, int>, "");

__device__ tuple<int, float> split(float value) { return {int(value), value - int(value)}; }

extern "C" __global__ void library(float* values) {
    auto [whole, part] = split(values[0]);
    float three[] = {1, 2, part};
    optional<float> found = whole > 0 ? optional<float>(*std::next(std::begin(three), 2)) : nullopt;
    values[0] = plus<float>()(found.value_or(-1), sqrt(values[1])) + std::size(three);
}
