// Our standard headers, before and after those of CCCL.
#include <stdint.h>
#include <cfloat>
#include <type_traits>
#include <utility>
#include <cub/block/block_reduce.cuh>
#include <cuda/std/cmath>
#include <cuda/std/cstdint>
#include <cuda/std/limits>
#include <climits>
#include <cmath>
#include <limits>

static_assert(std::is_same<int64_t, cuda::std::int64_t>::value && INT64_MAX == LLONG_MAX, "");

extern "C" __global__ void sum(int64_t* values) {
    using Reduce = cub::BlockReduce<int64_t, 64>;
    __shared__ Reduce::TempStorage room;
    int64_t total = Reduce(room).Sum(values[threadIdx.x]);
    if (threadIdx.x == 0 && INFINITY > FLT_MAX) values[0] = total;
}
