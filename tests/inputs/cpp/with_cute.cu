// The values are three matrices of 2 x 2. The third grows by the first times the second's transpose.
#include <cute/tensor.hpp>

extern "C" __global__ void with_cute(int* values, unsigned) {
    using namespace cute;
    auto copy_of = [=](int number) {
        auto held = make_tensor<int>(Shape<_2, _2>{});
        copy(make_tensor(values + 4 * number, held.layout()), held);
        return held;
    };
    if (threadIdx.x > 0) return;
    auto a = copy_of(0), b = copy_of(1), c = copy_of(2);
    gemm(a, b, c);
    copy(c, make_tensor(values + 8, c.layout()));
}
