// Eight kernels whose only common part is CUB's scan, in which the compiler makes a constant.
#include <cub/block/block_radix_sort.cuh>

template <class Key, int COUNT> __device__ void sort(Key* values) {
    using Sort = cub::BlockRadixSort<Key, 128, COUNT>;
    __shared__ typename Sort::TempStorage room;
    Key held[COUNT];
    for (int i = 0; i < COUNT; i++) held[i] = values[threadIdx.x * COUNT + i];
    Sort(room).Sort(held);
    for (int i = 0; i < COUNT; i++) values[threadIdx.x * COUNT + i] = held[i];
}

#define SORT(Key, count) extern "C" __global__ void sort_##Key##count(Key* values) { sort<Key, count>(values); }
SORT(int, 15) SORT(int, 19) SORT(float, 15) SORT(float, 19)
SORT(long, 15) SORT(long, 19) SORT(double, 15) SORT(double, 19)
