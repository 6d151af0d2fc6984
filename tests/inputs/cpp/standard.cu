// What device code commonly takes from the standard headers, or gets from nvcc without asking.
__device__ float implied = INFINITY + M_PI + INT_MAX + sizeof(std::size_t);
static_assert(sizeof(uint) + sizeof(ushort) + sizeof(int32_t) == 10, "");
static_assert(__BYTE_ORDER__ != __ORDER_BIG_ENDIAN__, "");
__device__ double mixed(int n, float x) { __asm__ __volatile__(""); return sqrt(n) + pow(x, 2.0) + pow(2, n); }

#include <algorithm>
#include <array>
#include <assert.h>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cuda.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>
#include <limits>
#include <stdint.h>
#include <string.h>
#include <type_traits>
#include <utility>

struct Pair { char tag; int value; };
template <class T> using Limits = std::numeric_limits<T>;

static_assert(sizeof(int8_t) == 1 && sizeof(std::uint16_t) == 2 && sizeof(uintptr_t) == 8, "");
static_assert(INT32_MIN == -2147483648LL && UINT64_MAX == ~UINT64_C(0) && UINT32_MAX == ~0U, "");
static_assert(ULONG_MAX == ~0UL && SHRT_MIN == -32768 && offsetof(Pair, value) == 4, "");
static_assert(Limits<int>::min() == INT_MIN && Limits<int64_t>::max() == INT64_MAX, "");
static_assert(Limits<uint8_t>::max() == 255 && Limits<short>::lowest() == SHRT_MIN, "");
static_assert(Limits<unsigned>::min() == 0 && Limits<float>::lowest() == -FLT_MAX, "");
static_assert(FLT_MAX == 0x1.fffffep127f && FLT_MIN == 0x1p-126f && FLT_EPSILON == 0x1p-23f, "");
static_assert(DBL_MAX == 0x1.fffffffffffffp1023 && DBL_MIN == 0x1p-1022 && DBL_EPSILON == 0x1p-52, "");
static_assert(M_PI == 0x1.921fb54442d18p1 && M_SQRT1_2 * 2 == M_SQRT2 && M_1_PI * 2 == M_2_PI, "");
static_assert(std::is_same_v<std::decay_t<const int&>, int> && !std::is_same_v<int, long>, "");
static_assert(std::is_same_v<std::make_unsigned_t<short>, uint16_t> && std::is_pointer_v<int* const>, "");
static_assert(std::is_signed_v<float> && std::is_unsigned_v<const bool> && !std::is_signed_v<Pair>, "");
static_assert(std::is_integral_v<char> && !std::is_integral_v<double> && std::is_class_v<Pair>, "");
static_assert(std::is_convertible_v<int, float> && !std::is_convertible_v<Pair, int>, "");
static_assert(std::is_same_v<std::remove_pointer_t<char* volatile>, char> && std::is_integral_v<wchar_t>, "");
static_assert(std::is_same_v<std::decay_t<const int (&)[2]>, const int*>, "");
static_assert(std::is_same_v<decltype(pow(1.0f, 1.0f) + sqrt(1.0f) + fmax(1.0f, 1.0f)), float>, "");
static_assert(std::make_index_sequence<3>::size() == 3, "");

extern "C" __global__ void standard(float* values) {
    std::array<float, 2> both{{values[0], NAN}};
    float low = Limits<float>::infinity();
    low = std::min(low, std::max(both[0], 1.0f));
    assert(!std::isnan(both[0]));
    values[0] = std::sqrt(std::abs(both[0])) + std::fmaxf(low, both[1]) + std::pow(values[1], 2.0f);
}
