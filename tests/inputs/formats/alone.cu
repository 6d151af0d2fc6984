// Needs no other module, so it also compiles without -rdc.
extern "C" __global__ void alone(int* out) { *out = 7; }
