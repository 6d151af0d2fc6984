// The target's data model, in the macros that GCC predefines. Only Windows lacks `__LP64__`.
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __ORDER_PDP_ENDIAN__ 3412
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __FLOAT_WORD_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __BIGGEST_ALIGNMENT__ 16
#define __STDC_UTF_16__ 1
#define __STDC_UTF_32__ 1
#define __CHAR_BIT__ 8
#if '\200' > 0
#define __CHAR_UNSIGNED__ 1
#endif
#ifdef __CUDACC_RTC_INT128__
#define __SIZEOF_INT128__ 16
#endif

#ifdef __LP64__
#define _LP64 1
#define __SIZEOF_LONG__ 8
#define __LONG_WIDTH__ 64
#define __LONG_MAX__ 0x7fffffffffffffffL
#define __INT64_TYPE__ long
#define __INT64_C(value) value##L
#define __UINT64_C(value) value##UL
#define __INT_FAST32_TYPE__ long
#define __INT_FAST32_WIDTH__ 64
#define __INT_FAST32_MAX__ __INT64_MAX__
#define __UINT_FAST32_MAX__ __UINT64_MAX__
#define __SIZEOF_WCHAR_T__ 4
#define __WCHAR_WIDTH__ 32
#define __SIZEOF_WINT_T__ 4
#define __WINT_TYPE__ unsigned
#define __WINT_WIDTH__ 32
#define __WINT_MIN__ 0U
#define __WINT_MAX__ 0xffffffffU
#else
#define __SIZEOF_LONG__ 4
#define __LONG_WIDTH__ 32
#define __LONG_MAX__ 0x7fffffffL
#define __INT64_TYPE__ long long
#define __INT64_C(value) value##LL
#define __UINT64_C(value) value##ULL
#define __INT_FAST32_TYPE__ int
#define __INT_FAST32_WIDTH__ 32
#define __INT_FAST32_MAX__ __INT32_MAX__
#define __UINT_FAST32_MAX__ __UINT32_MAX__
#define __SIZEOF_WCHAR_T__ 2
#define __WCHAR_WIDTH__ 16
#define __SIZEOF_WINT_T__ 2
#define __WINT_TYPE__ unsigned short
#define __WINT_WIDTH__ 16
#define __WINT_MIN__ 0
#define __WINT_MAX__ 0xffff
#endif

#ifndef __LP64__
#define __WCHAR_TYPE__ unsigned short
#define __WCHAR_MIN__ 0
#define __WCHAR_MAX__ 0xffff
#elif __CUDA_LINK_ARM
#define __WCHAR_UNSIGNED__ 1
#define __WCHAR_TYPE__ unsigned
#define __WCHAR_MIN__ 0U
#define __WCHAR_MAX__ 0xffffffffU
#else
#define __WCHAR_TYPE__ int
#define __WCHAR_MIN__ (-0x7fffffff - 1)
#define __WCHAR_MAX__ 0x7fffffff
#endif

#define __SIZEOF_SHORT__ 2
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_POINTER__ 8
#define __SIZEOF_SIZE_T__ 8
#define __SIZEOF_PTRDIFF_T__ 8
#define __SIZEOF_FLOAT__ 4
#define __SIZEOF_DOUBLE__ 8
#define __SCHAR_MAX__ 0x7f
#define __SCHAR_WIDTH__ 8
#define __SHRT_MAX__ 0x7fff
#define __SHRT_WIDTH__ 16
#define __INT_MAX__ 0x7fffffff
#define __INT_WIDTH__ 32
#define __LONG_LONG_MAX__ 0x7fffffffffffffffLL
#define __LONG_LONG_WIDTH__ 64
#define __CHAR16_TYPE__ unsigned short
#define __CHAR32_TYPE__ unsigned
#define __SIG_ATOMIC_TYPE__ int
#define __SIG_ATOMIC_WIDTH__ 32
#define __SIG_ATOMIC_MIN__ (-0x7fffffff - 1)
#define __SIG_ATOMIC_MAX__ 0x7fffffff

#define __INT8_TYPE__ signed char
#define __UINT8_TYPE__ unsigned char
#define __INT8_MAX__ 0x7f
#define __UINT8_MAX__ 0xff
#define __INT8_C(value) value
#define __UINT8_C(value) value
#define __INT16_TYPE__ short
#define __UINT16_TYPE__ unsigned short
#define __INT16_MAX__ 0x7fff
#define __UINT16_MAX__ 0xffff
#define __INT16_C(value) value
#define __UINT16_C(value) value
#define __INT32_TYPE__ int
#define __UINT32_TYPE__ unsigned int
#define __INT32_MAX__ 0x7fffffff
#define __UINT32_MAX__ 0xffffffffU
#define __INT32_C(value) value
#define __UINT32_C(value) value##U
#define __UINT64_TYPE__ unsigned __INT64_TYPE__
#define __INT64_MAX__ __INT64_C(0x7fffffffffffffff)
#define __UINT64_MAX__ __UINT64_C(0xffffffffffffffff)
#define __INTMAX_C(value) __INT64_C(value)
#define __UINTMAX_C(value) __UINT64_C(value)
#define __UINT_FAST32_TYPE__ unsigned __INT_FAST32_TYPE__
#define __INT_LEAST8_TYPE__ __INT8_TYPE__
#define __UINT_LEAST8_TYPE__ __UINT8_TYPE__
#define __INT_LEAST8_MAX__ __INT8_MAX__
#define __UINT_LEAST8_MAX__ __UINT8_MAX__
#define __INT_LEAST8_WIDTH__ 8
#define __INT_LEAST16_TYPE__ __INT16_TYPE__
#define __UINT_LEAST16_TYPE__ __UINT16_TYPE__
#define __INT_LEAST16_MAX__ __INT16_MAX__
#define __UINT_LEAST16_MAX__ __UINT16_MAX__
#define __INT_LEAST16_WIDTH__ 16
#define __INT_LEAST32_TYPE__ __INT32_TYPE__
#define __UINT_LEAST32_TYPE__ __UINT32_TYPE__
#define __INT_LEAST32_MAX__ __INT32_MAX__
#define __UINT_LEAST32_MAX__ __UINT32_MAX__
#define __INT_LEAST32_WIDTH__ 32
#define __INT_LEAST64_TYPE__ __INT64_TYPE__
#define __UINT_LEAST64_TYPE__ __UINT64_TYPE__
#define __INT_LEAST64_MAX__ __INT64_MAX__
#define __UINT_LEAST64_MAX__ __UINT64_MAX__
#define __INT_LEAST64_WIDTH__ 64
#define __INT_FAST8_TYPE__ __INT8_TYPE__
#define __UINT_FAST8_TYPE__ __UINT8_TYPE__
#define __INT_FAST8_MAX__ __INT8_MAX__
#define __UINT_FAST8_MAX__ __UINT8_MAX__
#define __INT_FAST8_WIDTH__ 8
#define __INT_FAST16_TYPE__ __INT_FAST32_TYPE__
#define __UINT_FAST16_TYPE__ __UINT_FAST32_TYPE__
#define __INT_FAST16_MAX__ __INT_FAST32_MAX__
#define __UINT_FAST16_MAX__ __UINT_FAST32_MAX__
#define __INT_FAST16_WIDTH__ __INT_FAST32_WIDTH__
#define __INT_FAST64_TYPE__ __INT64_TYPE__
#define __UINT_FAST64_TYPE__ __UINT64_TYPE__
#define __INT_FAST64_MAX__ __INT64_MAX__
#define __UINT_FAST64_MAX__ __UINT64_MAX__
#define __INT_FAST64_WIDTH__ 64
#define __INTPTR_TYPE__ __INT64_TYPE__
#define __UINTPTR_TYPE__ __UINT64_TYPE__
#define __INTPTR_MAX__ __INT64_MAX__
#define __UINTPTR_MAX__ __UINT64_MAX__
#define __INTPTR_WIDTH__ 64
#define __INTMAX_TYPE__ __INT64_TYPE__
#define __UINTMAX_TYPE__ __UINT64_TYPE__
#define __INTMAX_MAX__ __INT64_MAX__
#define __UINTMAX_MAX__ __UINT64_MAX__
#define __INTMAX_WIDTH__ 64
#define __PTRDIFF_TYPE__ __INT64_TYPE__
#define __PTRDIFF_MAX__ __INT64_MAX__
#define __PTRDIFF_WIDTH__ 64
#define __SIZE_TYPE__ __UINT64_TYPE__
#define __SIZE_MAX__ __UINT64_MAX__
#define __SIZE_WIDTH__ 64

#define __FLT_RADIX__ 2
#define __FLT_EVAL_METHOD__ 0
#define __FINITE_MATH_ONLY__ 0
#define __DECIMAL_DIG__ __LDBL_DECIMAL_DIG__
#define __FLT_HAS_DENORM__ 1
#define __FLT_HAS_INFINITY__ 1
#define __FLT_HAS_QUIET_NAN__ 1
#define __FLT_NORM_MAX__ __FLT_MAX__
#define __DBL_HAS_DENORM__ 1
#define __DBL_HAS_INFINITY__ 1
#define __DBL_HAS_QUIET_NAN__ 1
#define __DBL_NORM_MAX__ __DBL_MAX__
#define __LDBL_HAS_DENORM__ 1
#define __LDBL_HAS_INFINITY__ 1
#define __LDBL_HAS_QUIET_NAN__ 1
#define __LDBL_NORM_MAX__ __LDBL_MAX__
#define __FLT_MANT_DIG__ 24
#define __FLT_DIG__ 6
#define __FLT_DECIMAL_DIG__ 9
#define __FLT_MIN_EXP__ (-125)
#define __FLT_MIN_10_EXP__ (-37)
#define __FLT_MAX_EXP__ 128
#define __FLT_MAX_10_EXP__ 38
#define __FLT_EPSILON__ 1.1920928955078125e-7f
#define __FLT_DENORM_MIN__ 1.401298464324817e-45f
#define __FLT_MIN__ 1.1754943508222875e-38f
#define __FLT_MAX__ 3.4028234663852886e+38f
#define __DBL_MANT_DIG__ 53
#define __DBL_DIG__ 15
#define __DBL_DECIMAL_DIG__ 17
#define __DBL_MIN_EXP__ (-1021)
#define __DBL_MIN_10_EXP__ (-307)
#define __DBL_MAX_EXP__ 1024
#define __DBL_MAX_10_EXP__ 308
#define __DBL_EPSILON__ 2.220446049250313e-16
#define __DBL_DENORM_MIN__ 4.9406564584124654e-324
#define __DBL_MIN__ 2.2250738585072014e-308
#define __DBL_MAX__ 1.7976931348623157e+308
#ifndef __LP64__
#define __SIZEOF_LONG_DOUBLE__ 8
#define __LDBL_MANT_DIG__ 53
#define __LDBL_DIG__ 15
#define __LDBL_DECIMAL_DIG__ 17
#define __LDBL_MIN_EXP__ (-1021)
#define __LDBL_MIN_10_EXP__ (-307)
#define __LDBL_MAX_EXP__ 1024
#define __LDBL_MAX_10_EXP__ 308
#define __LDBL_EPSILON__ 2.220446049250313e-16L
#define __LDBL_DENORM_MIN__ 4.9406564584124654e-324L
#define __LDBL_MIN__ 2.2250738585072014e-308L
#define __LDBL_MAX__ 1.7976931348623157e+308L
#elif __CUDA_LINK_ARM
#define __SIZEOF_LONG_DOUBLE__ 16
#define __LDBL_MANT_DIG__ 113
#define __LDBL_DIG__ 33
#define __LDBL_DECIMAL_DIG__ 36
#define __LDBL_MIN_EXP__ (-16381)
#define __LDBL_MIN_10_EXP__ (-4931)
#define __LDBL_MAX_EXP__ 16384
#define __LDBL_MAX_10_EXP__ 4932
#define __LDBL_EPSILON__ 1.925929944387235853055977942584927319e-34L
#define __LDBL_DENORM_MIN__ 6.475175119438025110924438958227646552e-4966L
#define __LDBL_MIN__ 3.362103143112093506262677817321752603e-4932L
#define __LDBL_MAX__ 1.189731495357231765085759326628007016e+4932L
#else
#define __SIZEOF_LONG_DOUBLE__ 16
#define __LDBL_MANT_DIG__ 64
#define __LDBL_DIG__ 18
#define __LDBL_DECIMAL_DIG__ 21
#define __LDBL_MIN_EXP__ (-16381)
#define __LDBL_MIN_10_EXP__ (-4931)
#define __LDBL_MAX_EXP__ 16384
#define __LDBL_MAX_10_EXP__ 4932
#define __LDBL_EPSILON__ 1.08420217248550443401e-19L
#define __LDBL_DENORM_MIN__ 3.64519953188247460253e-4951L
#define __LDBL_MIN__ 3.36210314311209350626e-4932L
#define __LDBL_MAX__ 1.18973149535723176502e+4932L
#endif

// Our other headers serve C++03 too.
#if __cplusplus >= 201103L
#define __CUDA_LINK_CONSTEXPR constexpr
#define __CUDA_LINK_NOEXCEPT noexcept
#else
#define __CUDA_LINK_CONSTEXPR inline
#define __CUDA_LINK_NOEXCEPT
#endif
