// Eight kernels that each take long to compile, and have no state.
template <int ROUNDS> __device__ __forceinline__ void stir(float* values, int stride) {
    float held[48];
#pragma unroll
    for (int i = 0; i < 48; i++) held[i] = values[i * stride + threadIdx.x];
#pragma unroll
    for (int round = 1; round <= ROUNDS; round++) {
#pragma unroll
        for (int i = 0; i < 48; i++) held[i] = held[i] * held[(i + round) % 48] + values[round * stride + i];
    }
#pragma unroll
    for (int i = 0; i < 48; i++) values[i * stride + threadIdx.x] = held[i];
}

#define HEAVY(n) extern "C" __global__ void heavy##n(float* values, int stride) { stir<12 + n>(values, stride); }
HEAVY(0) HEAVY(1) HEAVY(2) HEAVY(3) HEAVY(4) HEAVY(5) HEAVY(6) HEAVY(7)
