// CCCL's own type is aligned to twice its part, which would move the members of a struct. So this one
// has the standard's layout, and CCCL does its arithmetic.
#include <cuda-link/complex>
#define __CUDA_LINK_THEIRS(value) ::cuda::std::complex<_Tp>((value).real(), (value).imag())
#define __CUDA_LINK_ASSIGNING(op) \
    template <class _Up> constexpr complex& operator op##=(const complex<_Up>& __z) { \
        return *this = __CUDA_LINK_THEIRS(*this) op __CUDA_LINK_THEIRS(__z); \
    } \
    constexpr complex& operator op##=(const _Tp& __x) { return *this = __CUDA_LINK_THEIRS(*this) op __x; }
#define __CUDA_LINK_OPERATOR(result, op) \
    template <class _Tp> constexpr result operator op(const complex<_Tp>& __a, const complex<_Tp>& __b) { \
        return __CUDA_LINK_THEIRS(__a) op __CUDA_LINK_THEIRS(__b); \
    } \
    template <class _Tp> constexpr result operator op(const complex<_Tp>& __a, const _Tp& __b) { return __CUDA_LINK_THEIRS(__a) op __b; } \
    template <class _Tp> constexpr result operator op(const _Tp& __a, const complex<_Tp>& __b) { return __a op __CUDA_LINK_THEIRS(__b); }
#define __CUDA_LINK_GIVES(result, name) \
    template <class _Tp> constexpr result name(const complex<_Tp>& __z) { return ::cuda::std::name(__CUDA_LINK_THEIRS(__z)); }
#define __CUDA_LINK_MAPS(name) __CUDA_LINK_GIVES(complex<_Tp>, name)
namespace std {
template <class _Tp> class complex {
    _Tp __re, __im;
public:
    typedef _Tp value_type;
    constexpr complex(const _Tp& __x = _Tp(), const _Tp& __y = _Tp()) : __re(__x), __im(__y) {}
    constexpr complex(const ::cuda::std::complex<_Tp>& __z) : __re(__z.real()), __im(__z.imag()) {}
    template <class _Up> constexpr complex(const complex<_Up>& __z) : __re(__z.real()), __im(__z.imag()) {}
    constexpr _Tp real() const { return __re; }
    constexpr _Tp imag() const { return __im; }
    constexpr void real(_Tp __x) { __re = __x; }
    constexpr void imag(_Tp __y) { __im = __y; }
    constexpr complex operator+() const { return *this; }
    constexpr complex operator-() const { return complex(-__re, -__im); }
    __CUDA_LINK_ASSIGNING(+) __CUDA_LINK_ASSIGNING(-) __CUDA_LINK_ASSIGNING(*) __CUDA_LINK_ASSIGNING(/)
};
__CUDA_LINK_OPERATOR(complex<_Tp>, +) __CUDA_LINK_OPERATOR(complex<_Tp>, -) __CUDA_LINK_OPERATOR(bool, ==)
__CUDA_LINK_OPERATOR(complex<_Tp>, *) __CUDA_LINK_OPERATOR(complex<_Tp>, /) __CUDA_LINK_OPERATOR(bool, !=)
__CUDA_LINK_GIVES(_Tp, real) __CUDA_LINK_GIVES(_Tp, imag) __CUDA_LINK_GIVES(_Tp, abs)
__CUDA_LINK_GIVES(_Tp, arg) __CUDA_LINK_GIVES(_Tp, norm)
__CUDA_LINK_MAPS(conj) __CUDA_LINK_MAPS(proj) __CUDA_LINK_MAPS(exp) __CUDA_LINK_MAPS(log)
__CUDA_LINK_MAPS(log10) __CUDA_LINK_MAPS(sqrt) __CUDA_LINK_MAPS(sin) __CUDA_LINK_MAPS(cos)
__CUDA_LINK_MAPS(tan) __CUDA_LINK_MAPS(asin) __CUDA_LINK_MAPS(acos) __CUDA_LINK_MAPS(atan)
__CUDA_LINK_MAPS(sinh) __CUDA_LINK_MAPS(cosh) __CUDA_LINK_MAPS(tanh) __CUDA_LINK_MAPS(asinh)
__CUDA_LINK_MAPS(acosh) __CUDA_LINK_MAPS(atanh)
template <class _Tp> complex<_Tp> polar(const _Tp& __length, const _Tp& __angle = _Tp()) {
    return ::cuda::std::polar(__length, __angle);
}
template <class _Tp> complex<_Tp> pow(const complex<_Tp>& __a, const complex<_Tp>& __b) {
    return ::cuda::std::pow(__CUDA_LINK_THEIRS(__a), __CUDA_LINK_THEIRS(__b));
}
template <class _Tp, class _Up, class _Both = typename __cuda_link::__number<_Up, decltype(_Tp() + _Up())>::__type>
complex<_Both> pow(const complex<_Tp>& __a, const _Up& __b) { return std::pow(complex<_Both>(__a), complex<_Both>(__b)); }
template <class _Tp, class _Up, class _Both = typename __cuda_link::__number<_Up, decltype(_Tp() + _Up())>::__type>
complex<_Both> pow(const _Up& __a, const complex<_Tp>& __b) { return std::pow(complex<_Both>(__a), complex<_Both>(__b)); }
}
