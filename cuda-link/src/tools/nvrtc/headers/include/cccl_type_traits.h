// Our small headers now leave out what CCCL has.
#define __CUDA_LINK_CCCL
#include <cuda-link/type_traits>
#if __cplusplus < 202002L
namespace std {
template <class> struct result_of;
template <class _Callee, class... _Args> struct result_of<_Callee(_Args...)> : ::cuda::std::invoke_result<_Callee, _Args...> {};
template <class _Call> using result_of_t = typename result_of<_Call>::type;
}
#endif
