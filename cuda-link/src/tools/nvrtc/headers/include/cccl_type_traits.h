// Our small headers now leave out what CCCL has.
#define __CUDA_LINK_CCCL
#include <cuda-link/type_traits>
namespace std {
// CCCL's default alignment is less than the host's.
template <__SIZE_TYPE__ _Size, __SIZE_TYPE__ _Align = 16> struct aligned_storage {
    struct alignas(_Align) type { unsigned char __bytes[_Size]; };
};
template <__SIZE_TYPE__ _Size, __SIZE_TYPE__ _Align = 16> using aligned_storage_t = typename aligned_storage<_Size, _Align>::type;
#if __cplusplus < 202002L
template <class> struct result_of;
template <class _Callee, class... _Args> struct result_of<_Callee(_Args...)> : ::cuda::std::invoke_result<_Callee, _Args...> {};
template <class _Call> using result_of_t = typename result_of<_Call>::type;
#endif
}
