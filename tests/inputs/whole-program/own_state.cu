// Compiled twice, with another NAME and NUMBER. The copies have static symbols of the same names,
// and the same weak ones.
#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)

template <class T> __global__ void in_both(T* out) { *out = 9; }
template __global__ void in_both<int>(int*);

inline __device__ __noinline__ int factorial(int n) { return n > 1 ? n * factorial(n - 1) : 1; }
static __device__ __noinline__ int own(int x) { return x + 57 + NUMBER; }

static __device__ volatile int counter = 10 + NUMBER;
__managed__ volatile int JOIN(NAME, _managed) = 20 + NUMBER;
extern __shared__ volatile int dynamic[];

// Each value starts as 3.
extern "C" __global__ void NAME(int* out) {
    __shared__ volatile int fixed[8];
    if (threadIdx.x) return;
    const int three = out[0];
    volatile int* heap = (int*)malloc(4);
    fixed[three] = 30 + NUMBER;
    dynamic[three] = 40 + NUMBER;
    *heap = 50 + NUMBER;
    if (three != 3) printf("%d is not three\n", three);
    out[0] = counter;
    out[1] = JOIN(NAME, _managed);
    out[2] = fixed[3];
    out[3] = dynamic[3];
    out[4] = *heap;
    out[5] = factorial(three) * NUMBER;
    out[6] = own(three);
    free((int*)heap);
}
