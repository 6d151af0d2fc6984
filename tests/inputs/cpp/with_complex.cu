// The values are two complex numbers. The first becomes its square, and the second its own length.
#include <thrust/complex.h>

static_assert(alignof(thrust::complex<float>) == 8 && alignof(thrust::complex<double>) == 16, "");

extern "C" __global__ void with_complex(int* v, unsigned) {
    if (threadIdx.x > 0) return;
    thrust::complex<float> z(v[0], v[1]);
    z *= z;
    v[0] = z.real(), v[1] = z.imag(), v[2] = rint(thrust::abs(thrust::complex<double>(v[2], v[3])));
}
