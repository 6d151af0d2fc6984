// The kernels whose names start with `open` reach `alloca`, and the others don't.
#define KERNEL extern "C" __global__ void
#define FUNCTION __device__ __noinline__
#define FILL(array, count) for (int i = 0; i < count; i++) array[i] = p[i + 1]

FUNCTION int fixed(int* p) { alignas(128) int a[32]; FILL(a, 32); return a[p[1]]; }
FUNCTION int grows(int* p) { int* a = (int*)alloca(*p * 4); FILL(a, *p); return a[p[1]]; }
FUNCTION int middle(int* p) { return grows(p) + grows(p + 1); }
FUNCTION int passes(int* p) { int* a = (int*)alloca(*p * 4); FILL(a, *p); return fixed(a); }
FUNCTION int pointed(int* p, int n) { int* a = (int*)alloca(n * 4); FILL(a, n); return a[p[1]]; }
__device__ int (*pointer)(int*, int) = pointed;

KERNEL open_itself(int* p) { int* a = (int*)alloca(*p * 4); FILL(a, *p); *p = a[p[1]]; }
KERNEL open_below(int* p) { *p = middle(p); }
KERNEL open_between(int* p) { *p = passes(p); }
KERNEL open_by_pointer(int* p) { *p = pointer(p, *p); }
KERNEL known_array(int* p) { *p = fixed(p); }
KERNEL known_division(double* p) { *p = p[1] / p[2]; }
KERNEL known_print(int* p) { printf("%d", *p); }
