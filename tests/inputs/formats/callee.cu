// Repeats the weak and static definitions of caller.cu, which is legal.
__device__ int offset;
static __device__ int calls;

inline __device__ __noinline__ int shared_helper(int x) { return x + 1; }

template <int N> __global__ void fill(int* out) { *out = N; }
template __global__ void fill<3>(int*);

__device__ int twice(int x) { return 2 * shared_helper(x) + calls++; }
