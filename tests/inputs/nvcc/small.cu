// One of each thing that the host's stubs register, and a warning from each front end.
#include <cstdio>

#include "small.cuh"

__constant__ int weights[2] = {WEIGHT, 2};
__device__ int total;

namespace {
__global__ void hidden(int* out) {
    int unused;
    total = *out;
}
}  // namespace

template <int N>
__global__ void scaled(int* out) {
    *out = N * weights[0];
}

int launch(int* out) {
    scaled<3><<<1, 1>>>(out);
    hidden<<<1, 1>>>(out);
    return WEIGHT;
}
