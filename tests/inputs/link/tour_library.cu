// The other half of tour.cu.
struct Shape {
    __device__ virtual int corners() const = 0;
};
struct Triangle : Shape {
    __device__ int corners() const override { return 3; }
};
struct Square : Shape {
    __device__ int corners() const override { return 4; }
};

template <int N> __device__ __noinline__ int times(int x) { return N * x; }

extern __shared__ int dynamic_shared[];
__device__ int library_global = 12;
__constant__ int library_constant[4] = {51, 52, 53, 54};
static __device__ int twin = 61;
static __device__ __noinline__ int twin_function() { return twin++; }

__device__ int read_library_constant(int index) { return library_constant[index]; }
__device__ int library_twin() { return twin_function(); }
__device__ int library_times(int x) { return times<3>(x); }

__device__ int library_shared(int zero) {
    __shared__ volatile int library_array[32];
    library_array[zero] = 42;
    dynamic_shared[zero + 1] = dynamic_shared[zero] + 1;
    return library_array[zero];
}

static __device__ int negate(int x) { return -x; }
static __device__ int square(int x) { return x * x; }
__device__ int (*pick(int which))(int) { return which ? square : negate; }

__device__ Shape *make_shape(int which) { return which ? (Shape *)new Square : new Triangle; }

__device__ int is_even(int n);
__device__ __noinline__ int is_odd(int n) { return n == 0 ? 0 : 3 + is_even(n - 1); }
