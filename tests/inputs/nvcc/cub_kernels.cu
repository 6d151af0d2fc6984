// Kernels on several of CUB's collectives, so that an edit to CUB reaches some and not others.
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_merge_sort.cuh>

struct Less {
    __device__ bool operator()(int a, int b) const { return a < b; }
};

template <typename T, cub::BlockReduceAlgorithm How>
__global__ void total(const T *__restrict__ in, T *out) {
    using Reduce = cub::BlockReduce<T, 128, How>;
    __shared__ typename Reduce::TempStorage storage;
    T sum = Reduce(storage).Sum(in[threadIdx.x]);
    if (threadIdx.x == 0) {
        *out = sum;
    }
}

template __global__ void total<int, cub::BLOCK_REDUCE_RAKING>(const int *, int *);
template __global__ void total<float, cub::BLOCK_REDUCE_WARP_REDUCTIONS>(const float *, float *);

__global__ void running_sum(int *values) {
    using Load = cub::BlockLoad<int, 64, 4, cub::BLOCK_LOAD_TRANSPOSE>;
    using Scan = cub::BlockScan<int, 64>;
    __shared__ union {
        Load::TempStorage load;
        Scan::TempStorage scan;
    } storage;
    int own[4];
    Load(storage.load).Load(values, own);
    __syncthreads();
    Scan(storage.scan).InclusiveSum(own, own);
    cub::StoreDirectBlocked(threadIdx.x, values, own);
}

__global__ void sort_in_a_warp(int *values) {
    using Sort = cub::WarpMergeSort<int, 2>;
    __shared__ Sort::TempStorage storage;
    int own[2];
    cub::LoadDirectBlocked(threadIdx.x, values, own);
    Sort(storage).Sort(own, Less());
    cub::StoreDirectBlocked(threadIdx.x, values, own);
}

__global__ void mark_rises(int *values) {
    using Flags = cub::BlockDiscontinuity<int, 64>;
    __shared__ Flags::TempStorage storage;
    int own[2], rises[2];
    cub::LoadDirectBlocked(threadIdx.x, values, own);
    Flags(storage).FlagHeads(rises, own, Less());
    cub::StoreDirectBlocked(threadIdx.x, values, rises);
}
