// NVRTC declares `float pow(float, int)` and `int isnan(float)` itself, where nvcc has `double` and
// `bool`, and no declaration can replace or outrank these. So `std` gets functions of our own, and a
// call that would reach NVRTC's fails an assertion. The next run then renames such calls by a macro.
#ifndef __CUDA_LINK_MISTYPED
#define __CUDA_LINK_MISTYPED
namespace __cuda_link {
// Both namespaces name these same templates, so that `using namespace std` leaves no ambiguity.
__CUDA_LINK_BINARY(pow)
#define __CUDA_LINK_TEST_OF_INTEGER(name, result) __CUDA_LINK_IF_INTEGER(bool) name(_Tp __x) { return result; }
__CUDA_LINK_TEST_OF_INTEGER(isfinite, true) __CUDA_LINK_TEST_OF_INTEGER(isinf, false)
__CUDA_LINK_TEST_OF_INTEGER(isnan, false) __CUDA_LINK_TEST_OF_INTEGER(signbit, double(__x) < 0)
}
using __cuda_link::pow;
using __cuda_link::isfinite; using __cuda_link::isinf; using __cuda_link::isnan; using __cuda_link::signbit;

#if __cplusplus < 201103L
// In this edition nvcc has the types that NVRTC has.
namespace std { using ::pow; using ::isfinite; using ::isinf; using ::isnan; using ::signbit; }
#else
// As templates they lose to NVRTC's functions where both are visible, and do not clash with them.
#define __CUDA_LINK_POWERS(name) \
    template <class = void> inline float name(float __x, float __y) { return ::pow(__x, __y); } \
    template <class = void> inline double name(double __x, double __y) { return ::pow(__x, __y); }
#define __CUDA_LINK_TESTS(name, test) \
    template <class = void> inline bool name(float __x) { return __cuda_link::__nvrtc::test(__x); } \
    template <class = void> inline bool name(double __x) { return __cuda_link::__nvrtc::test(__x); }
#define __CUDA_LINK_TEST(name) \
    namespace __cuda_link { namespace __nvrtc { using ::name; } } \
    __CUDA_LINK_TESTS(__cuda_link_##name, name) \
    __CUDA_LINK_IF_INTEGER(bool) __cuda_link_##name(_Tp __x) { return __cuda_link::name(__x); } \
    namespace std { __CUDA_LINK_TESTS(name, name) using __cuda_link::name; using ::__cuda_link_##name; }
__CUDA_LINK_TEST(isfinite) __CUDA_LINK_TEST(isinf) __CUDA_LINK_TEST(isnan) __CUDA_LINK_TEST(signbit)
__CUDA_LINK_POWERS(__cuda_link_pow)
__CUDA_LINK_IF_NUMBERS(double) __cuda_link_pow(_Tp __x, _Up __y) { return __cuda_link::pow(__x, __y); }
namespace std { __CUDA_LINK_POWERS(pow) using __cuda_link::pow; using ::__cuda_link_pow; }

// These repeat the global overloads, and give an `int` for each of NVRTC's that nvcc lacks.
namespace __cuda_link {
template <class _Tp> _Tp __made();
char __power(float, float); char __power(double, double); int __power(float, int); int __power(double, int);
__CUDA_LINK_IF_NUMBERS(char) __power(_Tp, _Up);
int __test(float); int __test(double); int __test(long double);
__CUDA_LINK_IF_INTEGER(char) __test(_Tp);
}
// This overload is never viable, but considering it checks the call, even in a `decltype`.
#define __CUDA_LINK_CHECK(name, overloads) \
    namespace __cuda_link { \
    template <class _Tp> struct __check_##name { \
        static_assert(sizeof(_Tp) == 1, "NVRTC's " #name " has another type than nvcc's"); \
    }; \
    } \
    template <class... _Args> \
    typename __cuda_link::__check_##name<decltype(__cuda_link::overloads(__cuda_link::__made<_Args>()...))>::__type \
    name(_Args...);
__CUDA_LINK_CHECK(pow, __power)
__CUDA_LINK_CHECK(isfinite, __test) __CUDA_LINK_CHECK(isinf, __test)
__CUDA_LINK_CHECK(isnan, __test) __CUDA_LINK_CHECK(signbit, __test)
#endif
#endif
