// Code that each link option changes: many registers, a switch, divisions, unused parts.
__device__ int unused_variable = 4;
__device__ int kept_variable = 5;
__device__ float shape(float x, int n);

extern "C" __global__ void busy(float *v, int n) {
    float a[40], sum = 0;
#pragma unroll
    for (int i = 0; i < 40; i++) a[i] = v[i * n];
    for (int j = 0; j < n; j++) {
#pragma unroll
        for (int i = 0; i < 40; i++) a[i] = a[i] * sum + a[(i + 7) % 40];
        sum += a[3];
    }
    v[0] = shape(sum, n);
}

extern "C" __global__ void spare(float *v) { v[0] = 1; }
