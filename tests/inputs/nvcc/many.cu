// Enough kernels to be divided, with everything that ties kernels together or that the compiler
// numbers across a module. Run, it prints a sum over what each kernel wrote.
#include <cassert>
#include <cstdio>

struct Base {
    __device__ virtual int value() { return 1; }
};
struct Derived : Base {
    __device__ int value() override { return 2; }
};

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int counter;
__device__ int* pointer = &counter;
static const __device__ char table[4] = {4, 5, 6, 7};

__device__ int remember(bool sets, int value) {
    static int kept;
    if (sets) kept = value;
    return kept;
}

__device__ float first_of_block(float value) {
    __shared__ float all[32];
    all[threadIdx.x] = value;
    __syncthreads();
    return all[0];
}

__device__ __noinline__ int times(int value, int factor) { return value * factor; }

template <int N>
static __global__ void __launch_bounds__(128, 2) sharing(float* __restrict__ out) {
    extern __shared__ int dynamic[];
    dynamic[threadIdx.x] = table[threadIdx.x % 4] + weights[N];
    assert(out != nullptr);
    out[0] = first_of_block(dynamic[0]) + times(N, N + 1);
}

template <bool Sets>
__global__ void remembering(float* out) {
    out[0] = remember(Sets, 40) + ++*pointer;
}

__device__ __attribute__((used)) int kept_for_a_tool(int value) { return value + 1; }

// One kernel leaves a function's address in memory, and another calls it.
__device__ float (*chosen_function)(float);
static __device__ float negated(float value) { return -value; }
__global__ void choose(float*) { chosen_function = negated; }
__global__ void call_chosen(float* out) { out[0] = chosen_function(out[1]); }
__global__ void hand_over(float* out) { ((float (**)(float))out)[4] = [](float value) { return value + 1; }; }
__global__ void call_handed(float (**in)(float), float* out) { *out = (*in)(*out); }

namespace {
__global__ void virtual_call(float* out) {
    Base base;
    Derived derived;
    Base* chosen = out[1] > 0 ? &derived : &base;
    auto twice = [=](int value) { return value * 2 + out[1]; };
    out[0] = twice(chosen->value());
}
}  // namespace

extern "C" __global__ void power(float* out) { /* é */ out[0] = pow(double(out[1]), double(out[2])); }

#define ON_ONE_LINE(name) \
    template <int N>      \
    __global__ void name(float* out) { float x = out[1]; out[0] = x * N; }
ON_ONE_LINE(from_macro)

__global__ void left(float* out) {	*out = "é€"[threadIdx.x]; } __global__ void right(float* out) { *out = negated(out[1]); }

template <int N>
__global__ void bulk(float* out) {
    struct Last {
        float* out;
        __device__ ~Last() { out[0] += N; }
    } last{out};
    int unused;
    float x = out[1];
    if (x < 0) return;
#pragma unroll
    for (int i = 0; i < 60; i++) x = x * 0.5f + out[1 + (i + N) % 70];
    if (x < 0) printf("%d in %s\n", N, __PRETTY_FUNCTION__);
    out[0] = sin(double(x));
}

static double run(void (*kernel)(float*)) {
    float values[80], *device;
    for (int i = 0; i < 80; i++) values[i] = i + 1;
    cudaMalloc(&device, sizeof values);
    cudaMemcpy(device, values, sizeof values, cudaMemcpyHostToDevice);
    kernel<<<1, 1, 128>>>(device);
    cudaMemcpy(values, device, sizeof values, cudaMemcpyDeviceToHost);
    return values[0];
}

template <int N>
double run_bulk() { return run(bulk<N>) + run_bulk<N - 1>(); }
template <>
double run_bulk<0>() { return 0; }

int main() {
    double sum = run_bulk<14>();
    void (*const others[])(float*) = {sharing<1>,   sharing<2>, remembering<true>, remembering<false>,
                                      virtual_call, power,      from_macro<2>,     from_macro<3>,
                                      choose,       call_chosen};
    for (auto kernel : others) sum = sum * 1.5 + run(kernel);
    printf("%s %.9g\n", cudaGetErrorName(cudaGetLastError()), sum);
}
