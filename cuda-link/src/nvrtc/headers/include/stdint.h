#ifndef __CUDA_LINK_STDINT
#define __CUDA_LINK_STDINT
#include <limits.h>
#if defined(__LP64__) && !defined(__CUDA_LINK_AS_CCCL)
#define __CUDA_LINK_64 long
#define INT64_C(value) value##L
#define UINT64_C(value) value##UL
#else
#define __CUDA_LINK_64 long long
#define INT64_C(value) value##LL
#define UINT64_C(value) value##ULL
#endif
#define __CUDA_LINK_INTEGER(name, base) \
    typedef signed base name; \
    typedef unsigned base u##name; \
    namespace std { using ::name; using ::u##name; }
__CUDA_LINK_INTEGER(int8_t, char) __CUDA_LINK_INTEGER(int_least8_t, char)
__CUDA_LINK_INTEGER(int16_t, short) __CUDA_LINK_INTEGER(int_least16_t, short)
__CUDA_LINK_INTEGER(int32_t, int) __CUDA_LINK_INTEGER(int_least32_t, int)
__CUDA_LINK_INTEGER(int64_t, __CUDA_LINK_64) __CUDA_LINK_INTEGER(int_least64_t, __CUDA_LINK_64)
__CUDA_LINK_INTEGER(intptr_t, __CUDA_LINK_64) __CUDA_LINK_INTEGER(intmax_t, __CUDA_LINK_64)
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
#define INT64_MIN (-INT64_MAX - 1)
#define INT64_MAX INT64_C(9223372036854775807)
#define UINT64_MAX UINT64_C(18446744073709551615)
#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define PTRDIFF_MAX INT64_MAX
#define SIZE_MAX UINT64_MAX
#endif
