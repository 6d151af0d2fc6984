extern "C" __global__ void fill(float* values, float value, int count) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) values[index] = value;
}
