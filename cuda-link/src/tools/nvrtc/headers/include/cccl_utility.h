// A call without `std::` also finds CCCL's functions, so ours must be the same or a better match.
#if __has_include(<cuda/std/__algorithm/clamp.h>)
#include <cuda/std/__algorithm/clamp.h>
#include <cuda/std/__algorithm/max.h>
#include <cuda/std/__algorithm/min.h>
namespace std { using ::cuda::std::clamp; using ::cuda::std::max; using ::cuda::std::min; }
#define __CUDA_LINK_CCCL_CHOOSES
#endif
namespace std { template <class _Tp> constexpr _Tp&& move(_Tp& __x) noexcept { return static_cast<_Tp&&>(__x); } }
#include <cuda-link/utility>

// Structured bindings look for `tuple_size` and `tuple_element` in `std`, so CCCL 2.1 and later
// declare them there.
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
