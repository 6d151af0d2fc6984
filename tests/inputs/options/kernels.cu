// Small kernels that every option changes.
#if __has_include(<scale.h>)
#include <scale.h>
#endif
#ifndef SCALE
#define SCALE 3
#endif

// Statements that count as size, so that a link is divided, and that cost next to nothing.
#define TIMES_8(text) text text text text text text text text
#ifdef LARGE
#define PADDING asm volatile(TIMES_8(TIMES_8(TIMES_8("{ .reg .b32 padding; mov.b32 padding, 0; }\n"))));
#else
#define PADDING
#endif

__device__ int unused_variable = 4;
__device__ int kept_variable = 5;

template <int N> __global__ void instance(int* out) { *out = N; }

extern "C" __global__ void first(float* out, const float* in, int n) {
    PADDING
    out[0] = in[0] * in[1] + in[2];
    out[1] = in[0] / in[3];
    out[2] = sqrtf(in[4]);
    out[3] = SCALE + __cplusplus % 10000;
    asm("{ .reg .f32 p; mul.f32 p, %1, %1; add.f32 %0, p, %1; }" : "=f"(out[20]) : "f"(in[6]));
    switch (n) {
    case 0: out[4] = 3; break;
    case 1: out[6] += 1; break;
    case 2: out[9] *= 5; break;
    case 3: out[11] = in[7]; break;
    case 4: out[14] = -in[9]; break;
    case 5: out[17] -= in[5]; break;
    }
}

static __device__ __noinline__ char on_the_stack(int written, int read) {
    volatile char buffer[64];
    buffer[written] = 1;
    return buffer[read];
}

extern "C" __global__ void second(char* out, int written, int read) {
    PADDING
    *out = on_the_stack(written, read);
}
