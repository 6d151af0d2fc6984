// This also stands for <algorithm> and <array>. NVRTC has `move` and `forward` itself.
#ifndef __CUDA_LINK_UTILITY
#define __CUDA_LINK_UTILITY
#if __cplusplus >= 201103L
#include <cuda-link/type_traits>
#define __CUDA_LINK_MOVED(value) static_cast<_Tp&&>(value)
#else
#define __CUDA_LINK_MOVED(value) value
#endif
namespace std {
template <class> struct hash;

#ifndef __CUDA_LINK_CCCL_CHOOSES
#define __CUDA_LINK_CHOOSES(name, first, second) \
    template <class _Tp> __CUDA_LINK_CONSTEXPR const _Tp& name(const _Tp& __a, const _Tp& __b) { \
        return first < second ? __b : __a; \
    } \
    template <class _Tp, class _Less> __CUDA_LINK_CONSTEXPR const _Tp& name(const _Tp& __a, const _Tp& __b, _Less __less) { \
        return __less(first, second) ? __b : __a; \
    }
__CUDA_LINK_CHOOSES(min, __b, __a) __CUDA_LINK_CHOOSES(max, __a, __b)
template <class _Tp> __CUDA_LINK_CONSTEXPR const _Tp& clamp(const _Tp& __value, const _Tp& __low, const _Tp& __high) {
    return std::min(std::max(__value, __low), __high);
}
#if __cplusplus >= 201402L
template <class _Tp, class _Less> constexpr const _Tp& clamp(const _Tp& __value, const _Tp& __low, const _Tp& __high, _Less __less) {
    return std::min(std::max(__value, __low, __less), __high, __less);
}
#define __CUDA_LINK_CHOOSES_AMONG(name) \
    template <class _Tp, class... _Less> constexpr _Tp name(initializer_list<_Tp> __all, _Less... __less) { \
        const _Tp* __best = __all.begin(); \
        for (const _Tp* __next = __best + 1; __next != __all.end(); ++__next) \
            __best = &std::name(*__best, *__next, __less...); \
        return *__best; \
    }
__CUDA_LINK_CHOOSES_AMONG(min) __CUDA_LINK_CHOOSES_AMONG(max)
#endif
#endif

#ifndef __CUDA_LINK_CCCL
template <class _Tp> void swap(_Tp& __a, _Tp& __b) {
    _Tp __held = __CUDA_LINK_MOVED(__a);
    __a = __CUDA_LINK_MOVED(__b);
    __b = __CUDA_LINK_MOVED(__held);
}

template <class _Tp, class _Up> struct pair {
    _Tp first;
    _Up second;
    __CUDA_LINK_CONSTEXPR pair() : first(), second() {}
    __CUDA_LINK_CONSTEXPR pair(const _Tp& __a, const _Up& __b) : first(__a), second(__b) {}
};
template <class _Tp, class _Up> __CUDA_LINK_CONSTEXPR pair<_Tp, _Up> make_pair(_Tp __a, _Up __b) {
    return pair<_Tp, _Up>(__a, __b);
}

#if __cplusplus >= 201103L
template <class _Tp, _Tp... _Value> struct integer_sequence {
    static constexpr __SIZE_TYPE__ size() noexcept { return sizeof...(_Value); }
};
template <class _Tp, __SIZE_TYPE__ _Size, _Tp... _Value> struct __count_up : __count_up<_Tp, _Size - 1, _Tp(_Size - 1), _Value...> {};
template <class _Tp, _Tp... _Value> struct __count_up<_Tp, 0, _Value...> : __gives<integer_sequence<_Tp, _Value...>> {};
template <class _Tp, _Tp _Size> using make_integer_sequence = typename __count_up<_Tp, _Size>::type;
template <__SIZE_TYPE__... _Value> using index_sequence = integer_sequence<__SIZE_TYPE__, _Value...>;
template <__SIZE_TYPE__ _Size> using make_index_sequence = make_integer_sequence<__SIZE_TYPE__, _Size>;

#if __cplusplus >= 201402L
template <class _Tp, __SIZE_TYPE__ _Size> struct array {
    typedef _Tp value_type;
    _Tp __items[_Size];
    constexpr __SIZE_TYPE__ size() const noexcept { return _Size; }
    constexpr _Tp& operator[](__SIZE_TYPE__ __index) { return __items[__index]; }
    constexpr const _Tp& operator[](__SIZE_TYPE__ __index) const { return __items[__index]; }
    constexpr _Tp* data() noexcept { return __items; }
    constexpr const _Tp* data() const noexcept { return __items; }
    constexpr _Tp* begin() noexcept { return __items; }
    constexpr const _Tp* begin() const noexcept { return __items; }
    constexpr _Tp* end() noexcept { return __items + _Size; }
    constexpr const _Tp* end() const noexcept { return __items + _Size; }
    constexpr void fill(const _Tp& __value) { for (_Tp& __item : __items) __item = __value; }
};
#endif
#endif
#endif
}
#endif
