// Also stands for stdio.h and string.h. NVRTC declares these functions itself.
#ifndef __CUDA_LINK_STDLIB
#define __CUDA_LINK_STDLIB
namespace std {
using ::free; using ::labs; using ::llabs; using ::malloc;
using ::memcpy; using ::memset; using ::printf;
}
#endif
