// This also stands for stdio.h, string.h, time.h and sys/types.h. NVRTC declares the functions itself.
#ifndef __CUDA_LINK_STDLIB
#define __CUDA_LINK_STDLIB
#define __WORDSIZE 64
#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __PDP_ENDIAN 3412
#define __BYTE_ORDER 1234
#define __FLOAT_WORD_ORDER 1234
#define LITTLE_ENDIAN 1234
#define BIG_ENDIAN 4321
#define PDP_ENDIAN 3412
#define BYTE_ORDER 1234
#define EOF (-1)
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define TIME_UTC 1
#ifdef __LP64__
#define RAND_MAX 2147483647
#define CLOCKS_PER_SEC 1000000L
#else
#define RAND_MAX 32767
#define CLOCKS_PER_SEC 1000L
#endif
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __PTRDIFF_TYPE__ ssize_t;
typedef __INT64_TYPE__ time_t;
typedef __INT8_TYPE__ int8_t;
typedef __INT16_TYPE__ int16_t;
typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
namespace std {
using ::clock; using ::clock_t; using ::free; using ::labs; using ::llabs; using ::malloc;
using ::memcpy; using ::memset; using ::printf; using ::time_t;
}
#endif
