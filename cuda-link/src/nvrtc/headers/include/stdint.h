// The 64-bit types are `long long`, as cuda/std has them under NVRTC.
#ifndef __CUDA_LINK_STDINT
#define __CUDA_LINK_STDINT
#include <limits.h>
#define __CUDA_LINK_INTEGER(name, base) \
    typedef signed base name; \
    typedef unsigned base u##name; \
    namespace std { using ::name; using ::u##name; }
__CUDA_LINK_INTEGER(int8_t, char) __CUDA_LINK_INTEGER(int_least8_t, char)
__CUDA_LINK_INTEGER(int16_t, short) __CUDA_LINK_INTEGER(int_least16_t, short)
__CUDA_LINK_INTEGER(int32_t, int) __CUDA_LINK_INTEGER(int_least32_t, int)
__CUDA_LINK_INTEGER(int64_t, long long) __CUDA_LINK_INTEGER(int_least64_t, long long)
__CUDA_LINK_INTEGER(intptr_t, long long) __CUDA_LINK_INTEGER(intmax_t, long long)
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT8_C(value) value
#define UINT8_C(value) value
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT16_C(value) value
#define UINT16_C(value) value
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT32_C(value) value
#define UINT32_C(value) value##U
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define INT64_C(value) value##LL
#define UINT64_C(value) value##ULL
#define INTPTR_MIN LLONG_MIN
#define INTPTR_MAX LLONG_MAX
#define UINTPTR_MAX ULLONG_MAX
#define PTRDIFF_MAX LLONG_MAX
#define SIZE_MAX ULLONG_MAX
#endif
