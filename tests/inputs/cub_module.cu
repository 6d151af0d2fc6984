// The second benchmark workload: block algorithms from CUB, for MODULE_KEY and MODULE_ITEMS.
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

constexpr int THREADS = 128;

struct Less {
    __device__ bool operator()(MODULE_KEY a, MODULE_KEY b) const { return a < b; }
};

template <typename Key, int Items, int Algorithm> __global__ void block(Key *keys) {
    using Load = cub::BlockLoad<Key, THREADS, Items, cub::BLOCK_LOAD_TRANSPOSE>;
    using Store = cub::BlockStore<Key, THREADS, Items, cub::BLOCK_STORE_TRANSPOSE>;
    using Radix = cub::BlockRadixSort<Key, THREADS, Items>;
    using Merge = cub::BlockMergeSort<Key, THREADS, Items>;
    using Scan = cub::BlockScan<Key, THREADS>;
    __shared__ union {
        typename Load::TempStorage load;
        typename Store::TempStorage store;
        typename Radix::TempStorage radix;
        typename Merge::TempStorage merge;
        typename Scan::TempStorage scan;
    } shared;

    Key mine[Items];
    keys += blockIdx.x * THREADS * Items;
    Load(shared.load).Load(keys, mine);
    __syncthreads();
    if constexpr (Algorithm == 0) Radix(shared.radix).Sort(mine);
    if constexpr (Algorithm == 1) Radix(shared.radix).SortDescending(mine);
    if constexpr (Algorithm == 2) Merge(shared.merge).Sort(mine, Less());
    if constexpr (Algorithm == 3) Scan(shared.scan).InclusiveSum(mine, mine);
    __syncthreads();
    Store(shared.store).Store(keys, mine);
}

template __global__ void block<MODULE_KEY, MODULE_ITEMS, 0>(MODULE_KEY *);
template __global__ void block<MODULE_KEY, MODULE_ITEMS, 1>(MODULE_KEY *);
template __global__ void block<MODULE_KEY, MODULE_ITEMS, 2>(MODULE_KEY *);
template __global__ void block<MODULE_KEY, MODULE_ITEMS, 3>(MODULE_KEY *);
