#ifndef __CUDA_LINK_MATH
#define __CUDA_LINK_MATH
#define HUGE_VALF (__INFINITY__)
#define HUGE_VAL ((double)__INFINITY__)
#define INFINITY (__INFINITY__)
#define NAN (__NAN__)
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
// An integer argument makes the function work on doubles.
namespace __cuda_link {
template <class T> struct integer {};
#define __CUDA_LINK_INTEGERS(T) \
    template <> struct integer<T> { typedef double real; }; \
    template <> struct integer<unsigned T> { typedef double real; };
__CUDA_LINK_INTEGERS(char) __CUDA_LINK_INTEGERS(short) __CUDA_LINK_INTEGERS(int)
__CUDA_LINK_INTEGERS(long) __CUDA_LINK_INTEGERS(long long)
template <class T> struct number : integer<T> {};
template <> struct number<float> { typedef double real; };
template <> struct number<double> { typedef double real; };
}
#ifndef __CUDA_LINK_AS_CCCL
#define __CUDA_LINK_UNARY(name) \
    template <class T> __device__ typename __cuda_link::integer<T>::real name(T x) { return name(double(x)); }
#define __CUDA_LINK_BINARY(name) \
    template <class A, class B, class = typename __cuda_link::number<B>::real> \
    __device__ typename __cuda_link::number<A>::real name(A a, B b) { return name(double(a), double(b)); }
__CUDA_LINK_UNARY(ceil) __CUDA_LINK_UNARY(cos) __CUDA_LINK_UNARY(exp) __CUDA_LINK_UNARY(exp2)
__CUDA_LINK_UNARY(fabs) __CUDA_LINK_UNARY(floor) __CUDA_LINK_UNARY(log) __CUDA_LINK_UNARY(log10)
__CUDA_LINK_UNARY(log2) __CUDA_LINK_UNARY(sin) __CUDA_LINK_UNARY(sqrt)
__CUDA_LINK_BINARY(atan2) __CUDA_LINK_BINARY(fmax) __CUDA_LINK_BINARY(fmin)
__CUDA_LINK_BINARY(fmod) __CUDA_LINK_BINARY(pow)
#endif
#define __CUDA_LINK_BOTH(name) using ::name; using ::name##f;
namespace std {
using ::abs; using ::isfinite; using ::isinf; using ::isnan; using ::signbit;
__CUDA_LINK_BOTH(acos) __CUDA_LINK_BOTH(acosh) __CUDA_LINK_BOTH(asin) __CUDA_LINK_BOTH(asinh)
__CUDA_LINK_BOTH(atan) __CUDA_LINK_BOTH(atan2) __CUDA_LINK_BOTH(atanh) __CUDA_LINK_BOTH(cbrt)
__CUDA_LINK_BOTH(ceil) __CUDA_LINK_BOTH(copysign) __CUDA_LINK_BOTH(cos) __CUDA_LINK_BOTH(cosh)
__CUDA_LINK_BOTH(erf) __CUDA_LINK_BOTH(erfc) __CUDA_LINK_BOTH(exp) __CUDA_LINK_BOTH(exp2)
__CUDA_LINK_BOTH(expm1) __CUDA_LINK_BOTH(fabs) __CUDA_LINK_BOTH(fdim) __CUDA_LINK_BOTH(floor)
__CUDA_LINK_BOTH(fma) __CUDA_LINK_BOTH(fmax) __CUDA_LINK_BOTH(fmin) __CUDA_LINK_BOTH(fmod)
__CUDA_LINK_BOTH(frexp) __CUDA_LINK_BOTH(hypot) __CUDA_LINK_BOTH(ilogb) __CUDA_LINK_BOTH(ldexp)
__CUDA_LINK_BOTH(lgamma) __CUDA_LINK_BOTH(llrint) __CUDA_LINK_BOTH(llround) __CUDA_LINK_BOTH(log)
__CUDA_LINK_BOTH(log10) __CUDA_LINK_BOTH(log1p) __CUDA_LINK_BOTH(log2) __CUDA_LINK_BOTH(logb)
__CUDA_LINK_BOTH(lrint) __CUDA_LINK_BOTH(lround) __CUDA_LINK_BOTH(modf) __CUDA_LINK_BOTH(nearbyint)
__CUDA_LINK_BOTH(nextafter) __CUDA_LINK_BOTH(pow) __CUDA_LINK_BOTH(remainder)
__CUDA_LINK_BOTH(remquo) __CUDA_LINK_BOTH(rint) __CUDA_LINK_BOTH(round) __CUDA_LINK_BOTH(scalbn)
__CUDA_LINK_BOTH(sin) __CUDA_LINK_BOTH(sinh) __CUDA_LINK_BOTH(sqrt) __CUDA_LINK_BOTH(tan)
__CUDA_LINK_BOTH(tanh) __CUDA_LINK_BOTH(tgamma) __CUDA_LINK_BOTH(trunc)
}
#endif
