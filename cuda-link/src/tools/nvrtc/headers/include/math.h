// `pow` and the tests such as `isnan` are in mistyped.h, which is the second part of this header.
#ifndef __CUDA_LINK_MATH
#define __CUDA_LINK_MATH
#define INFINITY (__INFINITY__)
#define NAN (__NAN__)
#define HUGE_VALF (__INFINITY__)
#define HUGE_VAL ((double)__INFINITY__)
#define HUGE_VALL ((long double)__INFINITY__)
#define MAXFLOAT __FLT_MAX__
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#if __CUDA_LINK_ARM
#define FP_ILOGB0 (-2147483647)
#define FP_ILOGBNAN 2147483647
#else
#define FP_ILOGB0 (-2147483647 - 1)
#define FP_ILOGBNAN (-2147483647 - 1)
#endif
#define MATH_ERRNO 1
#define MATH_ERREXCEPT 2
#define math_errhandling 3
// These have the customary digits, so that a source can repeat one without a warning.
#define M_E 2.7182818284590452354
#define M_Ef 2.7182818284590452354f
#define M_El 2.718281828459045235360287471352662498L
#define M_LOG2E 1.4426950408889634074
#define M_LOG2Ef 1.4426950408889634074f
#define M_LOG2El 1.442695040888963407359924681001892137L
#define M_LOG10E 0.43429448190325182765
#define M_LOG10Ef 0.43429448190325182765f
#define M_LOG10El 0.434294481903251827651128918916605082L
#define M_LN2 0.69314718055994530942
#define M_LN2f 0.69314718055994530942f
#define M_LN2l 0.693147180559945309417232121458176568L
#define M_LN10 2.30258509299404568402
#define M_LN10f 2.30258509299404568402f
#define M_LN10l 2.302585092994045684017991454684364208L
#define M_PI 3.14159265358979323846
#define M_PIf 3.14159265358979323846f
#define M_PIl 3.141592653589793238462643383279502884L
#define M_PI_2 1.57079632679489661923
#define M_PI_2f 1.57079632679489661923f
#define M_PI_2l 1.570796326794896619231321691639751442L
#define M_PI_4 0.78539816339744830962
#define M_PI_4f 0.78539816339744830962f
#define M_PI_4l 0.785398163397448309615660845819875721L
#define M_1_PI 0.31830988618379067154
#define M_1_PIf 0.31830988618379067154f
#define M_1_PIl 0.318309886183790671537767526745028724L
#define M_2_PI 0.63661977236758134308
#define M_2_PIf 0.63661977236758134308f
#define M_2_PIl 0.636619772367581343075535053490057448L
#define M_2_SQRTPI 1.12837916709551257390
#define M_2_SQRTPIf 1.12837916709551257390f
#define M_2_SQRTPIl 1.128379167095512573896158903121545172L
#define M_SQRT2 1.41421356237309504880
#define M_SQRT2f 1.41421356237309504880f
#define M_SQRT2l 1.414213562373095048801688724209698079L
#define M_SQRT1_2 0.70710678118654752440
#define M_SQRT1_2f 0.70710678118654752440f
#define M_SQRT1_2l 0.707106781186547524400844362104849039L
typedef float float_t;
typedef double double_t;

namespace __cuda_link {
// These have a `__type` if each argument is an integer, or else a number.
template <class _Tp, class _Result = double> struct __integer {};
template <class _Tp, class _Result = double> struct __number : __integer<_Tp, _Result> {};
#define __CUDA_LINK_MEMBER(set, member) \
    template <class _Result> struct set<member, _Result> { typedef _Result __type; };
#define __CUDA_LINK_INTEGERS(width) \
    __CUDA_LINK_MEMBER(__integer, signed width) __CUDA_LINK_MEMBER(__integer, unsigned width)
__CUDA_LINK_INTEGERS(char) __CUDA_LINK_INTEGERS(short) __CUDA_LINK_INTEGERS(int)
__CUDA_LINK_INTEGERS(long) __CUDA_LINK_INTEGERS(long long)
__CUDA_LINK_MEMBER(__integer, bool) __CUDA_LINK_MEMBER(__integer, char)
__CUDA_LINK_MEMBER(__integer, wchar_t)
#if __cplusplus >= 201103L
__CUDA_LINK_MEMBER(__integer, char16_t) __CUDA_LINK_MEMBER(__integer, char32_t)
#endif
#ifdef __cpp_char8_t
__CUDA_LINK_MEMBER(__integer, char8_t)
#endif
#ifdef __SIZEOF_INT128__
__CUDA_LINK_INTEGERS(__int128)
#endif
__CUDA_LINK_MEMBER(__number, float) __CUDA_LINK_MEMBER(__number, double)
__CUDA_LINK_MEMBER(__number, long double)
// The device computes it as a double, but it has its own type.
template <> struct __number<long double, double> { typedef long double __type; };
}

// An integer argument, or a mix of types, makes a function work on doubles.
#define __CUDA_LINK_IF_INTEGER(result) \
    template <class _Tp> inline typename __cuda_link::__integer<_Tp, result>::__type
#define __CUDA_LINK_IF_NUMBERS(result) \
    template <class _Tp, class _Up> \
    inline typename __cuda_link::__number<_Tp, typename __cuda_link::__number<_Up, result>::__type>::__type
#define __CUDA_LINK_GIVING(result, name) \
    __CUDA_LINK_IF_INTEGER(result) name(_Tp __x) { return ::name(double(__x)); }
#define __CUDA_LINK_UNARY(name) __CUDA_LINK_GIVING(double, name)
#define __CUDA_LINK_BINARY(name) \
    __CUDA_LINK_IF_NUMBERS(double) name(_Tp __x, _Up __y) { return ::name(double(__x), double(__y)); }
#define __CUDA_LINK_SCALING(name, second) \
    __CUDA_LINK_IF_INTEGER(double) name(_Tp __x, second __y) { return ::name(double(__x), __y); }
__CUDA_LINK_UNARY(acos) __CUDA_LINK_UNARY(acosh) __CUDA_LINK_UNARY(asin) __CUDA_LINK_UNARY(asinh)
__CUDA_LINK_UNARY(atan) __CUDA_LINK_UNARY(atanh) __CUDA_LINK_UNARY(cbrt) __CUDA_LINK_UNARY(ceil)
__CUDA_LINK_UNARY(cos) __CUDA_LINK_UNARY(cosh) __CUDA_LINK_UNARY(erf) __CUDA_LINK_UNARY(erfc)
__CUDA_LINK_UNARY(exp) __CUDA_LINK_UNARY(exp2) __CUDA_LINK_UNARY(expm1) __CUDA_LINK_UNARY(fabs)
__CUDA_LINK_UNARY(floor) __CUDA_LINK_UNARY(lgamma) __CUDA_LINK_UNARY(log) __CUDA_LINK_UNARY(log10)
__CUDA_LINK_UNARY(log1p) __CUDA_LINK_UNARY(log2) __CUDA_LINK_UNARY(logb) __CUDA_LINK_UNARY(nearbyint)
__CUDA_LINK_UNARY(rint) __CUDA_LINK_UNARY(round) __CUDA_LINK_UNARY(sin) __CUDA_LINK_UNARY(sinh)
__CUDA_LINK_UNARY(sqrt) __CUDA_LINK_UNARY(tan) __CUDA_LINK_UNARY(tanh) __CUDA_LINK_UNARY(tgamma)
__CUDA_LINK_UNARY(trunc)
__CUDA_LINK_BINARY(atan2) __CUDA_LINK_BINARY(copysign) __CUDA_LINK_BINARY(fdim)
__CUDA_LINK_BINARY(fmax) __CUDA_LINK_BINARY(fmin) __CUDA_LINK_BINARY(fmod)
__CUDA_LINK_BINARY(hypot) __CUDA_LINK_BINARY(nextafter) __CUDA_LINK_BINARY(remainder)
__CUDA_LINK_GIVING(int, ilogb) __CUDA_LINK_GIVING(long, lrint) __CUDA_LINK_GIVING(long, lround)
__CUDA_LINK_GIVING(long long, llrint) __CUDA_LINK_GIVING(long long, llround)
__CUDA_LINK_SCALING(frexp, int*) __CUDA_LINK_SCALING(ldexp, int)
__CUDA_LINK_SCALING(scalbn, int) __CUDA_LINK_SCALING(scalbln, long)
__CUDA_LINK_IF_NUMBERS(double) remquo(_Tp __x, _Up __y, int* __quotient) {
    return ::remquo(double(__x), double(__y), __quotient);
}
template <class _Tp, class _Up, class _Vp>
inline typename __cuda_link::__number<_Tp, typename __cuda_link::__number<_Up,
    typename __cuda_link::__number<_Vp>::__type>::__type>::__type fma(_Tp __x, _Up __y, _Vp __z) {
    return ::fma(double(__x), double(__y), double(__z));
}
#ifdef __SIZEOF_INT128__
namespace __cuda_link {
template <class _Tp> struct __wide {};
template <> struct __wide<__int128> { typedef __int128 __type; };
}
template <class _Tp> inline typename __cuda_link::__wide<_Tp>::__type abs(_Tp __x) { return __x < 0 ? -__x : __x; }
#endif

namespace std {
using ::abs; using ::double_t; using ::float_t; using ::powf;
using ::acos; using ::acosf; using ::acosh; using ::acoshf; using ::asin; using ::asinf;
using ::asinh; using ::asinhf; using ::atan; using ::atanf; using ::atan2; using ::atan2f;
using ::atanh; using ::atanhf; using ::cbrt; using ::cbrtf; using ::ceil; using ::ceilf;
using ::copysign; using ::copysignf; using ::cos; using ::cosf; using ::cosh; using ::coshf;
using ::erf; using ::erff; using ::erfc; using ::erfcf; using ::exp; using ::expf;
using ::exp2; using ::exp2f; using ::expm1; using ::expm1f; using ::fabs; using ::fabsf;
using ::fdim; using ::fdimf; using ::floor; using ::floorf; using ::fma; using ::fmaf;
using ::fmax; using ::fmaxf; using ::fmin; using ::fminf; using ::fmod; using ::fmodf;
using ::frexp; using ::frexpf; using ::hypot; using ::hypotf; using ::ilogb; using ::ilogbf;
using ::ldexp; using ::ldexpf; using ::lgamma; using ::lgammaf; using ::llrint; using ::llrintf;
using ::llround; using ::llroundf; using ::log; using ::logf; using ::log10; using ::log10f;
using ::log1p; using ::log1pf; using ::log2; using ::log2f; using ::logb; using ::logbf;
using ::lrint; using ::lrintf; using ::lround; using ::lroundf; using ::modf; using ::modff;
using ::nan; using ::nanf; using ::nearbyint; using ::nearbyintf; using ::nextafter; using ::nextafterf;
using ::remainder; using ::remainderf; using ::remquo; using ::remquof; using ::rint; using ::rintf;
using ::round; using ::roundf; using ::scalbln; using ::scalblnf; using ::scalbn; using ::scalbnf;
using ::sin; using ::sinf; using ::sinh; using ::sinhf; using ::sqrt; using ::sqrtf;
using ::tan; using ::tanf; using ::tanh; using ::tanhf; using ::tgamma; using ::tgammaf;
using ::trunc; using ::truncf;
}
#endif
