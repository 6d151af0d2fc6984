// Each kernel runs as one block of 64 threads, and is large enough for a piece of its own.
#define KERNEL(name) extern "C" __global__ void name(unsigned* values, unsigned long long texture)
#define MINE values[threadIdx.x]

// Changes no value, but only at run time.
static __device__ __forceinline__ unsigned heavy(unsigned x) {
#pragma unroll
    for (unsigned i = 0; i < 500; i++) asm volatile("xor.b32 %0, %0, %1;" : "+r"(x) : "r"(i / 2 * blockDim.y));
    return x;
}
