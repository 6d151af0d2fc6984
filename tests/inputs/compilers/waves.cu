// For clang without CUDA's headers, so it declares what they would.
#ifndef __CUDA_ARCH__
struct dim3 { unsigned x, y, z; };
extern "C" int cudaLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
#endif

extern "C" {
__attribute__((device)) float __nv_sinf(float);
__attribute__((device)) float __nv_sqrtf(float);
__attribute__((device)) double __nv_pow(double, double);

__attribute__((constant)) float bias = 0.5f;

__attribute__((global)) void waves(float* values, int count) {
    int index = __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();
    if (index < count) {
        float x = values[index];
        values[index] = __nv_sinf(x) + __nv_sqrtf(x) + __nv_pow(x, 1.5) + bias;
    }
}
}
