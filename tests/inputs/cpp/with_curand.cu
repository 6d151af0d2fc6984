// The values become Philox's first numbers for a key and a counter of zero.
#include <curand_kernel.h>

extern "C" __global__ void with_curand(int* values, unsigned count) {
    curandStatePhilox4_32_10_t state;
    curand_init(0, 0, 0, &state);
    for (unsigned at = 0; threadIdx.x == 0 && at < count; at++) values[at] = curand(&state);
}
