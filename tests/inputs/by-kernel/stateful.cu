// Kernels that share variables and function pointers. They are launched in this order.
extern "C" {
__device__ unsigned counter;
__device__ unsigned only_for_host = 77;
__device__ unsigned* points_to_counter = &counter;
__managed__ unsigned managed = 1000;
__constant__ unsigned scale = 2;
}
static __device__ unsigned set_by_one;

__device__ __noinline__ unsigned twice(unsigned x) { return 2 * x; }
__device__ __noinline__ unsigned thrice(unsigned x) { return 3 * x; }
typedef unsigned (*Function)(unsigned);
__device__ Function table[2] = {twice, thrice};
__device__ __noinline__ unsigned next_ticket() {
    static unsigned ticket;
    return atomicAdd(&ticket, 1) / 64;
}

KERNEL(count) { atomicAdd(&counter, heavy(1)); }
KERNEL(read_count) { MINE = heavy(counter); }
KERNEL(read_through_pointer) { MINE = heavy(*points_to_counter); }
KERNEL(write_static) { set_by_one = heavy(31); }
KERNEL(read_static) { MINE = heavy(set_by_one); }
KERNEL(write_managed) { atomicAdd(&managed, heavy(1)); }
KERNEL(read_managed) { MINE = heavy(managed); }
KERNEL(read_constant) { MINE = heavy(MINE) * scale; }
KERNEL(first_ticket) { MINE = heavy(next_ticket()); }
KERNEL(second_ticket) { MINE = heavy(next_ticket()); }
// The address travels in the launch's buffer, past its first 64 values.
KERNEL(take_address) { ((Function*)values)[40] = heavy(blockDim.y) ? thrice : twice; }
KERNEL(compare_address) { MINE = heavy(((Function*)values)[40] == table[1]); }
KERNEL(call_address) { MINE = ((Function*)values)[40](heavy(MINE)); }
KERNEL(print) {
    if (heavy(MINE) == 1000) printf("never %d\n", MINE);
}
KERNEL(print_too) {
    if (heavy(MINE) == 1001) printf("never %d\n", MINE);
    assert(MINE < 64);
}
KERNEL(sine) { MINE = 1000 + 1000 * sinf(heavy(MINE) * 1e10f); }
KERNEL(cosine) { MINE = 1000 + 1000 * cos(heavy(MINE) * 1e10); }
KERNEL(allocate) {
    volatile unsigned* room = (unsigned*)malloc(8);
    *room = heavy(MINE) + 7;
    MINE = *room;
    free((void*)room);
}
