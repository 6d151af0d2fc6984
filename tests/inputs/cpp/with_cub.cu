// Every value becomes the sum of all.
#include <cub/cub.cuh>

extern "C" __global__ void with_cub(int* values, unsigned count) {
    using Reduce = cub::WarpReduce<int>;
    __shared__ Reduce::TempStorage room;
    int sum = Reduce(room).Sum(threadIdx.x < count ? values[threadIdx.x] : 0);
    for (unsigned at = 0; threadIdx.x == 0 && at < count; at++) values[at] = sum;
}
