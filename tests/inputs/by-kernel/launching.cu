// A kernel that launches another, beside one that has nothing to do with them.
KERNEL(child) { MINE = heavy(MINE) + 500; }
KERNEL(parent) {
    if (heavy(threadIdx.x) == 0) child<<<1, 64>>>(values, texture);
}
KERNEL(bystander) { MINE = heavy(MINE) + 1; }
