// Kernels that need no address of a global variable or a function.
__shared__ unsigned in_two[64];
extern __shared__ unsigned dynamic[];
__constant__ unsigned first[4] = {1, 2, 3, 4};
__constant__ unsigned only_for_host[4] = {9, 9, 9, 9};
__constant__ unsigned second[4] = {5, 6, 7, 8};

__device__ __noinline__ unsigned helper(unsigned x) { return x * 3 + 1; }
__device__ __noinline__ unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static __device__ unsigned mirror(unsigned* room, unsigned x) {
    room[threadIdx.x] = x;
    __syncthreads();
    return room[63 - threadIdx.x];
}

KERNEL(own_shared) {
    __shared__ unsigned room[64];
    MINE = mirror(room, heavy(MINE));
}
KERNEL(common_shared) { MINE = mirror(in_two, heavy(MINE)); }
KERNEL(common_shared_too) {
    __shared__ unsigned room[100];
    MINE = mirror(room, mirror(in_two, heavy(MINE)) + 1);
}
// The launch gives 4,096 bytes, and this uses the last of them.
KERNEL(dynamic_shared) { MINE = mirror(dynamic + 960, heavy(MINE)); }
KERNEL(both_shared) {
    __shared__ unsigned room[65];
    MINE = mirror(room, mirror(dynamic + 960, heavy(MINE)) + 2);
}
KERNEL(first_constant) { MINE = first[heavy(MINE) % 4]; }
KERNEL(second_constant) { MINE = second[heavy(MINE) % 4]; }
KERNEL(call) { MINE = helper(heavy(MINE)); }
KERNEL(call_twice) { MINE = helper(helper(heavy(MINE))); }
KERNEL(recursion) { MINE = fibonacci(heavy(MINE) % 8); }
KERNEL(division) { MINE = 1e6 / (heavy(MINE) + 1.0) + (1ull << 40) / (MINE + texture * 0 + 300); }
KERNEL(local_array) {
    unsigned table[40];
    for (unsigned i = 0; i < 40; i++) table[i] = i * MINE;
    MINE = table[heavy(MINE) % 40];
}
KERNEL(jump_table) {
    unsigned x = heavy(MINE);
    asm volatile("{ cases: .branchtargets even, odd; brx.idx %1, cases;"
                 "even: add.u32 %0, %0, 100; odd: add.u32 %0, %0, 10; }" : "+r"(x) : "r"(x & 1));
    MINE = x;
}
KERNEL(__launch_bounds__(64, 2) bounded) { MINE = heavy(MINE) + 5; }
KERNEL(texture_object) {
    unsigned x, unused[3];
    asm("tex.1d.v4.u32.s32 {%0, %1, %2, %3}, [%4, {%5}];"
        : "=r"(x), "=r"(unused[0]), "=r"(unused[1]), "=r"(unused[2]) : "l"(texture), "r"(heavy(MINE)));
    MINE = x;
}
