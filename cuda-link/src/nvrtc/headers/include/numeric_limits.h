#ifndef __CUDA_LINK_NUMERIC_LIMITS
#define __CUDA_LINK_NUMERIC_LIMITS
#include <float.h>
namespace std {
// Left undefined, so that an unknown type is an error and not a zero.
template <class T> struct numeric_limits;
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};

template <class T> struct __integer_limits {
    static constexpr bool is_specialized = true, is_integer = true, is_exact = true;
    static constexpr bool has_infinity = false, has_quiet_NaN = false, is_signed = T(-1) < T(1);
    static constexpr int radix = 2, digits = sizeof(T) * 8 - is_signed;
    static constexpr T max() noexcept { return T(~0ULL >> (64 - digits)); }
    static constexpr T min() noexcept { return T(~max()); }
    static constexpr T lowest() noexcept { return min(); }
    static constexpr T epsilon() noexcept { return 0; }
    static constexpr T infinity() noexcept { return 0; }
    static constexpr T quiet_NaN() noexcept { return 0; }
};
#define __CUDA_LINK_LIMITS(T) \
    template <> struct numeric_limits<signed T> : __integer_limits<signed T> {}; \
    template <> struct numeric_limits<unsigned T> : __integer_limits<unsigned T> {};
__CUDA_LINK_LIMITS(char) __CUDA_LINK_LIMITS(short) __CUDA_LINK_LIMITS(int)
__CUDA_LINK_LIMITS(long) __CUDA_LINK_LIMITS(long long)
template <> struct numeric_limits<char> : __integer_limits<char> {};

#define __CUDA_LINK_REAL_LIMITS(T, P) \
    template <> struct numeric_limits<T> { \
        static constexpr bool is_specialized = true, is_integer = false, is_exact = false; \
        static constexpr bool has_infinity = true, has_quiet_NaN = true, is_signed = true; \
        static constexpr int radix = 2, digits = P##_MANT_DIG, digits10 = P##_DIG; \
        static constexpr int min_exponent = P##_MIN_EXP, max_exponent = P##_MAX_EXP; \
        static constexpr T max() noexcept { return P##_MAX; } \
        static constexpr T min() noexcept { return P##_MIN; } \
        static constexpr T lowest() noexcept { return -P##_MAX; } \
        static constexpr T denorm_min() noexcept { return P##_TRUE_MIN; } \
        static constexpr T epsilon() noexcept { return P##_EPSILON; } \
        static constexpr T infinity() noexcept { return __INFINITY__; } \
        static constexpr T quiet_NaN() noexcept { return __NAN__; } \
    };
__CUDA_LINK_REAL_LIMITS(float, FLT) __CUDA_LINK_REAL_LIMITS(double, DBL)
}
#endif
