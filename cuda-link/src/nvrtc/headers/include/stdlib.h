// Also stands for stdio.h, string.h and sys/types.h. NVRTC declares these functions itself.
#ifndef __CUDA_LINK_STDLIB
#define __CUDA_LINK_STDLIB
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __asm__ asm
#define __volatile__ volatile
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef ptrdiff_t ssize_t;
typedef short int16_t;
typedef int int32_t;
namespace std {
using ::free; using ::labs; using ::llabs; using ::malloc;
using ::memcpy; using ::memset; using ::printf;
}
#endif
