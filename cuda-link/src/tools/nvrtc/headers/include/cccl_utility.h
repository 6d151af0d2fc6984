// Structured bindings look for `tuple_size` and `tuple_element` in `std`, so CCCL 2.1 and later
// declare them there.
#include <cuda-link/utility>
#include <cuda/std/tuple>
namespace std {
#if defined(_LIBCUDACXX_CUDA_API_VERSION) && _LIBCUDACXX_CUDA_API_VERSION < 2001000
using ::cuda::std::tuple_element;
using ::cuda::std::tuple_size;
#endif
template <__SIZE_TYPE__ _Index, class _Tp> using tuple_element_t = typename tuple_element<_Index, _Tp>::type;
#if __cplusplus >= 201402L
template <class _Tp> constexpr __SIZE_TYPE__ tuple_size_v = tuple_size<_Tp>::value;
#endif
}
