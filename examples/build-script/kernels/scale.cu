#include "factor.cuh"

extern "C" __global__ void scale(float* values, unsigned count) {
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) values[index] *= FACTOR;
}
