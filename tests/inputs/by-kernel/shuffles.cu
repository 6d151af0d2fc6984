// Before sm_90, `ptxas -ewp` doubts that these warps have come together again, and doubles their code.
template <int NUMBER> __global__ void sums(float* values, int count) {
    float held[8] = {NUMBER};
    for (int at = threadIdx.x; at < count; at += 32)
#pragma unroll
        for (int row = 0; row < 8; row++) held[row] += values[at + row * count];
    __syncthreads();
    if (threadIdx.y > 0) return;
#pragma unroll
    for (int row = 0; row < 8; row++) {
#pragma unroll
        for (int lane = 16; lane > 0; lane /= 2) held[row] += __shfl_xor_sync(~0u, held[row], lane);
        if (threadIdx.x < 2) values[row + threadIdx.x * count] = held[threadIdx.x];
    }
}

#define ONE(number) template __global__ void sums<number>(float*, int);
#define FOUR(first) ONE(first) ONE(first + 1) ONE(first + 2) ONE(first + 3)
FOUR(0) FOUR(4) FOUR(8) FOUR(12) FOUR(16) FOUR(20) FOUR(24)
