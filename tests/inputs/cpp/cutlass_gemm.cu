// A matrix product on tensor cores. A benchmark gives each kernel its own NUMBER.
#include <cutlass/cutlass.h>
#include <cutlass/numeric_types.h>
#include <cutlass/epilogue/thread/linear_combination.h>
#include <cutlass/gemm/threadblock/threadblock_swizzle.h>
#include <cutlass/gemm/kernel/default_gemm.h>

using Half = cutlass::half_t;
template <int M, int N, int K> using Shape = cutlass::gemm::GemmShape<M, N, K>;
template <int STAGES> using Product = typename cutlass::gemm::kernel::DefaultGemm<
    Half, cutlass::layout::RowMajor, 8, Half, cutlass::layout::ColumnMajor, 8,
    Half, cutlass::layout::RowMajor, float, cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80,
    Shape<128, 128, 32>, Shape<64, 64, 32>, Shape<16, 8, 16>,
    cutlass::epilogue::thread::LinearCombination<Half, 8, float, float>,
    cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<>, STAGES, false,
    cutlass::arch::OpMultiplyAdd>::GemmKernel;

template <int STAGES> __global__ void product(typename Product<STAGES>::Params params) {
    extern __shared__ int room[];
    Product<STAGES>()(params, *reinterpret_cast<typename Product<STAGES>::SharedStorage*>(room));
}
#define PRODUCT(stages) template __global__ void product<stages>(Product<stages>::Params);
PRODUCT(2 + NUMBER)
