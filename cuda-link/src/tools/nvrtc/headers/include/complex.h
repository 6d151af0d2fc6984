// A source that does more than name it gets cccl_complex.h.
#ifndef __CUDA_LINK_COMPLEX
#define __CUDA_LINK_COMPLEX
namespace std { template <class> class complex; }
#endif
