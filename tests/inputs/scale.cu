#include <cuda_fp16.h>

template <class T, int N> __global__ void scale(T* values) {
    values[threadIdx.x] = float(values[threadIdx.x]) * N;
}

extern "C" __global__ void answer(int* out) { *out = __half2int_rn(__float2half(42.0f)); }
