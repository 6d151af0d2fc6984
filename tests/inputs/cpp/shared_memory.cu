// Kernels that work in shared memory. Each takes a square of floats, and writes another.
#include <cub/block/block_radix_sort.cuh>

// They are launched with a thread for each item, in blocks of 256.
constexpr int SIDE = 2048, TILE = 16;

extern "C" __global__ void product(const float* in, float* out) {
    __shared__ float a[TILE][TILE], b[TILE][TILE];
    int x = threadIdx.x % TILE, y = threadIdx.x / TILE;
    int row = blockIdx.x / (SIDE / TILE) * TILE + y, column = blockIdx.x % (SIDE / TILE) * TILE + x;
    float sum = 0;
    for (int start = 0; start < SIDE; start += TILE) {
        a[y][x] = in[row * SIDE + start + x];
        b[y][x] = in[(start + y) * SIDE + column];
        __syncthreads();
        for (int k = 0; k < TILE; ++k) sum += a[y][k] * b[k][x];
        __syncthreads();
    }
    out[row * SIDE + column] = sum;
}

extern "C" __global__ void bitonic(const float* in, float* out) {
    __shared__ float v[256];
    int me = threadIdx.x;
    v[me] = in[blockIdx.x * blockDim.x + me];
    for (int size = 2; size <= blockDim.x; size *= 2)
        for (int step = size / 2; step > 0; step /= 2) {
            __syncthreads();
            int other = me ^ step;
            if (other > me && (v[me] > v[other]) == !(me & size)) {
                float mine = v[me];
                v[me] = v[other];
                v[other] = mine;
            }
        }
    __syncthreads();
    out[blockIdx.x * blockDim.x + me] = v[me];
}

extern "C" __global__ void histogram(const float* in, float* out) {
    __shared__ unsigned counts[256];
    counts[threadIdx.x] = 0;
    __syncthreads();
    unsigned bits = __float_as_uint(in[blockIdx.x * blockDim.x + threadIdx.x]);
    for (int turn = 0; turn < 64; ++turn, bits = bits * 1664525 + 1013904223) atomicAdd(&counts[bits >> 24], 1);
    __syncthreads();
    out[blockIdx.x * blockDim.x + threadIdx.x] = counts[threadIdx.x];
}

extern "C" __global__ void radix_sort(const float* in, float* out) {
    using Sort = cub::BlockRadixSort<float, 256, 4>;
    __shared__ Sort::TempStorage room;
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    float v[4] = {in[at], -in[at], in[at] / 2, in[at] * 3};
    Sort(room).Sort(v);
    out[at] = v[0] + v[1] + v[2] + v[3];
}
