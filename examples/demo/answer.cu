#include <cuda_fp16.h>

template <int FACTOR> __global__ void times(unsigned* out) {
    *out = __half2uint_rn(__float2half(21.0f)) * FACTOR;
}
