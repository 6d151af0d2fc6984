// What nvcc and its host compiler say of the language, where NVRTC says something else.
#define __asm__ asm
#ifndef __volatile__
#define __volatile__ volatile
#endif
#define CUDA_DOUBLE_MATH_FUNCTIONS 1
#if __cplusplus >= 201103L
#define __STDCPP_THREADS__ 1
#define __cpp_rvalue_reference 200610L
#endif
#if __cplusplus >= 201402L && !defined(__cpp_digit_separators)
#define __cpp_digit_separators 201309L
#endif
#if __cplusplus >= 201703L
#define __cpp_template_auto 201606L
#endif
// NVRTC defines these even as 0, and nvcc never does.
#undef __USE_FAST_MATH__
#undef __CUDA_FTZ
#undef __CUDA_PREC_DIV
#undef __CUDA_PREC_SQRT
