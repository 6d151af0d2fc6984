__global__ void saxpy(float a, const float* x, float* y, int count) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) y[index] += a * x[index];
}

// Sets y to a * x + y, both in the host's memory. Gives null, or else the name of CUDA's error.
extern "C" const char* launch_saxpy(float a, const float* x, float* y, int count) {
    size_t bytes = count * sizeof(float);
    float* both = nullptr;
    cudaError_t status = cudaMalloc(&both, 2 * bytes);
    if (!status) status = cudaMemcpy(both, x, bytes, cudaMemcpyHostToDevice);
    if (!status) status = cudaMemcpy(both + count, y, bytes, cudaMemcpyHostToDevice);
    if (!status) {
        saxpy<<<(count + 255) / 256, 256>>>(a, both, both + count, count);
        status = cudaGetLastError();
    }
    if (!status) status = cudaMemcpy(y, both + count, bytes, cudaMemcpyDeviceToHost);
    cudaFree(both);
    return status ? cudaGetErrorName(status) : nullptr;
}
