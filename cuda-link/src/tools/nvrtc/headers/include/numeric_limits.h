#ifndef __CUDA_LINK_NUMERIC_LIMITS
#define __CUDA_LINK_NUMERIC_LIMITS
#if __cplusplus >= 201103L
#define __CUDA_LINK_CONSTANT static constexpr
#else
#define __CUDA_LINK_CONSTANT static const
#endif
#define __CUDA_LINK_LIMIT(type, name, value) \
    static __CUDA_LINK_CONSTEXPR type name() __CUDA_LINK_NOEXCEPT { return value; }
namespace std {
enum float_denorm_style { denorm_indeterminate = -1, denorm_absent, denorm_present };
enum float_round_style {
    round_indeterminate = -1, round_toward_zero, round_to_nearest, round_toward_infinity, round_toward_neg_infinity
};

// The standard gives zeros for a type that is no number.
template <class _Tp> struct __no_limits {
    __CUDA_LINK_CONSTANT bool is_specialized = false, is_integer = false, is_exact = false, is_bounded = false;
    __CUDA_LINK_CONSTANT bool is_signed = false, is_modulo = false, is_iec559 = false, traps = false;
    __CUDA_LINK_CONSTANT bool has_infinity = false, has_quiet_NaN = false, has_signaling_NaN = false;
    __CUDA_LINK_CONSTANT bool has_denorm_loss = false, tinyness_before = false;
    __CUDA_LINK_CONSTANT int radix = 0, digits = 0, digits10 = 0, max_digits10 = 0;
    __CUDA_LINK_CONSTANT int min_exponent = 0, min_exponent10 = 0, max_exponent = 0, max_exponent10 = 0;
    __CUDA_LINK_CONSTANT float_denorm_style has_denorm = denorm_absent;
    __CUDA_LINK_CONSTANT float_round_style round_style = round_toward_zero;
    __CUDA_LINK_LIMIT(_Tp, max, _Tp()) __CUDA_LINK_LIMIT(_Tp, min, _Tp()) __CUDA_LINK_LIMIT(_Tp, lowest, _Tp())
    __CUDA_LINK_LIMIT(_Tp, denorm_min, _Tp()) __CUDA_LINK_LIMIT(_Tp, epsilon, _Tp())
    __CUDA_LINK_LIMIT(_Tp, round_error, _Tp()) __CUDA_LINK_LIMIT(_Tp, infinity, _Tp())
    __CUDA_LINK_LIMIT(_Tp, quiet_NaN, _Tp()) __CUDA_LINK_LIMIT(_Tp, signaling_NaN, _Tp())
};
template <class _Tp> struct numeric_limits : __no_limits<_Tp> {};
template <class _Tp> struct numeric_limits<const _Tp> : numeric_limits<_Tp> {};
template <class _Tp> struct numeric_limits<volatile _Tp> : numeric_limits<_Tp> {};
template <class _Tp> struct numeric_limits<const volatile _Tp> : numeric_limits<_Tp> {};

template <class _Tp, int _Bits = sizeof(_Tp) * 8> struct __integer_limits : __no_limits<_Tp> {
    __CUDA_LINK_CONSTANT bool is_specialized = true, is_integer = true, is_exact = true, is_bounded = true;
    __CUDA_LINK_CONSTANT bool is_signed = _Tp(-1) < _Tp(1), is_modulo = !is_signed && _Bits > 1;
    __CUDA_LINK_CONSTANT bool traps = true;
    __CUDA_LINK_CONSTANT int radix = 2, digits = _Bits - is_signed, digits10 = digits * 30103 / 100000;
    __CUDA_LINK_LIMIT(_Tp, max, _Tp(((_Tp(1) << (digits - 1)) - 1) * 2 + 1))
    __CUDA_LINK_LIMIT(_Tp, min, is_signed ? _Tp(-1 - max()) : _Tp(0))
    __CUDA_LINK_LIMIT(_Tp, lowest, min())
};
#define __CUDA_LINK_LIMITS_OF(type) template <> struct numeric_limits<type> : __integer_limits<type> {};
#define __CUDA_LINK_LIMITS_OF_WIDTH(width) __CUDA_LINK_LIMITS_OF(signed width) __CUDA_LINK_LIMITS_OF(unsigned width)
__CUDA_LINK_LIMITS_OF_WIDTH(char) __CUDA_LINK_LIMITS_OF_WIDTH(short) __CUDA_LINK_LIMITS_OF_WIDTH(int)
__CUDA_LINK_LIMITS_OF_WIDTH(long) __CUDA_LINK_LIMITS_OF_WIDTH(long long)
__CUDA_LINK_LIMITS_OF(char) __CUDA_LINK_LIMITS_OF(wchar_t)
#if __cplusplus >= 201103L
__CUDA_LINK_LIMITS_OF(char16_t) __CUDA_LINK_LIMITS_OF(char32_t)
#endif
#ifdef __cpp_char8_t
__CUDA_LINK_LIMITS_OF(char8_t)
#endif
#ifdef __SIZEOF_INT128__
__CUDA_LINK_LIMITS_OF_WIDTH(__int128)
#endif
template <> struct numeric_limits<bool> : __integer_limits<bool, 1> {};

// The NaN's bits are those that GCC gives it.
#define __CUDA_LINK_LIMITS_OF_REAL(type, prefix, signaling) \
    template <> struct numeric_limits<type> : __no_limits<type> { \
        __CUDA_LINK_CONSTANT bool is_specialized = true, is_bounded = true, is_signed = true, is_iec559 = true; \
        __CUDA_LINK_CONSTANT float_denorm_style has_denorm = denorm_present; \
        __CUDA_LINK_CONSTANT float_round_style round_style = round_to_nearest; \
        __CUDA_LINK_CONSTANT bool has_infinity = true, has_quiet_NaN = true, has_signaling_NaN = true; \
        __CUDA_LINK_CONSTANT int radix = 2, digits = prefix##_MANT_DIG__; \
        __CUDA_LINK_CONSTANT int digits10 = prefix##_DIG__, max_digits10 = prefix##_DECIMAL_DIG__; \
        __CUDA_LINK_CONSTANT int min_exponent = prefix##_MIN_EXP__, min_exponent10 = prefix##_MIN_10_EXP__; \
        __CUDA_LINK_CONSTANT int max_exponent = prefix##_MAX_EXP__, max_exponent10 = prefix##_MAX_10_EXP__; \
        __CUDA_LINK_LIMIT(type, max, prefix##_MAX__) \
        __CUDA_LINK_LIMIT(type, min, prefix##_MIN__) \
        __CUDA_LINK_LIMIT(type, lowest, -prefix##_MAX__) \
        __CUDA_LINK_LIMIT(type, denorm_min, prefix##_DENORM_MIN__) \
        __CUDA_LINK_LIMIT(type, epsilon, prefix##_EPSILON__) \
        __CUDA_LINK_LIMIT(type, round_error, 0.5) \
        __CUDA_LINK_LIMIT(type, infinity, __INFINITY__) \
        __CUDA_LINK_LIMIT(type, quiet_NaN, __NAN__) \
        static type signaling_NaN() __CUDA_LINK_NOEXCEPT { return signaling; } \
    };
__CUDA_LINK_LIMITS_OF_REAL(float, __FLT, __int_as_float(0x7fa00000))
__CUDA_LINK_LIMITS_OF_REAL(double, __DBL, __longlong_as_double(0x7ff4000000000000))
// NVRTC can't read another machine's limits for it, so a use is an error and not a zero.
template <> struct numeric_limits<long double>;
}
#endif
