// Every kind of kernel and variable. Needs callee.cu.
extern __device__ int twice(int);
extern __device__ int offset;
extern __shared__ int dynamic[];

__constant__ int table[4] = {1, 2, 3, 4};
static __device__ int calls;

inline __device__ __noinline__ int shared_helper(int x) { return x + 1; }

template <int N> __global__ void fill(int* out) { *out = N; }
template __global__ void fill<3>(int*);

extern "C" __global__ void answer(int* out) {
    *out = shared_helper(twice(table[*out])) + offset + dynamic[0] + calls++;
}
