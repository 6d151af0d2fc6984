// Enough PTX to be assembled in pieces: no kernel needs the address of a variable.
#include <cstdio>
#include <initializer_list>

__constant__ float offset[2] = {1, 2};
__device__ int only_for_the_host = 7;

template <int N> static __global__ void mix(float *values) {
    __shared__ float last[32];
    float value = values[threadIdx.x];
#pragma unroll
    for (int step = 1; step <= 300; step++) {
        value = value / (step + N) + __shfl_xor_sync(~0u, value, step % 31);
        value = fminf(fmaxf(value, -step), step + (N < 2 ? offset[N % 2] : N));
    }
    last[threadIdx.x] = value;
    __syncthreads();
    values[threadIdx.x] = last[31 - threadIdx.x];
}

__global__ void small(float *out) { *out = 1; }

int main() {
    float *values, set[2] = {3, 4}, sum = 0;
    int kept = 0;
    cudaMallocManaged(&values, 32 * sizeof(float));
    cudaMemcpyToSymbol(offset, set, sizeof set);
    cudaMemcpyFromSymbol(&kept, only_for_the_host, sizeof kept);
    for (auto kernel : {mix<0>, mix<1>, mix<2>, mix<3>, mix<4>, mix<5>}) {
        for (int at = 0; at < 32; at++) values[at] = at;
        small<<<1, 1>>>(values);
        kernel<<<1, 32>>>(values);
        if (cudaDeviceSynchronize() != cudaSuccess) return 1;
        sum = sum * 0.5f + values[3];
    }
    printf("%d %a\n", kept, sum);
}
