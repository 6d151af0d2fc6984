// With tour_library.cu: every way in which two modules can share state or code.
// `tour` writes one number for each; the test knows them.
struct Shape {
    __device__ virtual int corners() const = 0;
};

template <int N> __device__ __noinline__ int times(int x) { return N * x; }

extern __device__ int library_global;
extern __constant__ int library_constant[4];
extern __shared__ int dynamic_shared[];
__device__ int own_global = 11;
__constant__ int own_constant[4] = {21, 22, 23, 24};
static __device__ int twin = 31;
static __device__ __noinline__ int twin_function() { return twin++; }

__device__ int read_library_constant(int index);
__device__ int library_twin();
__device__ int library_shared(int value);
__device__ int library_times(int x);
__device__ int (*pick(int which))(int);
__device__ Shape *make_shape(int which);
__device__ int is_odd(int n);
__device__ __noinline__ int is_even(int n) { return n == 0 ? 1 : 2 * is_odd(n - 1); }

extern "C" __global__ void tour(int *out) {
    __shared__ volatile int own_shared[32];
    if (threadIdx.x != 0) return;
    int zero = out[0];
    own_shared[zero] = 41;
    dynamic_shared[zero] = 43;
    Shape *shape = make_shape(zero + 1);
    int results[] = {
        own_global,
        library_global,
        own_constant[zero + 1],
        library_constant[zero + 2],
        read_library_constant(zero + 3),
        twin_function(),
        library_twin(),
        twin_function(),
        library_shared(zero),
        own_shared[zero],
        dynamic_shared[zero + 1],
        times<3>(zero + 5) + library_times(zero + 7),
        pick(zero + 1)(6),
        shape->corners(),
        is_even(zero + 4),
        printf("tour %d\n", library_global),
    };
    for (int i = 0; i < 16; i++) out[i] = results[i];
}
