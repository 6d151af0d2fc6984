// Also stands for <algorithm> and <array>. NVRTC has `move` and `forward` itself.
#ifndef __CUDA_LINK_UTILITY
#define __CUDA_LINK_UTILITY
#include <type_traits>
namespace std {
template <class T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <class T> constexpr const T& clamp(const T& value, const T& low, const T& high) {
    return value < low ? low : high < value ? high : value;
}
template <class T> void swap(T& a, T& b) {
    T held = move(a);
    a = move(b);
    b = move(held);
}

template <class A, class B> struct pair {
    A first;
    B second;
    constexpr pair() : first(), second() {}
    constexpr pair(const A& a, const B& b) : first(a), second(b) {}
};
template <class A, class B> constexpr pair<A, B> make_pair(A a, B b) { return {a, b}; }

template <class T, T... V> struct integer_sequence {
    static constexpr size_t size() noexcept { return sizeof...(V); }
};
template <class T, size_t N, T... V> struct __count_up : __count_up<T, N - 1, T(N - 1), V...> {};
template <class T, T... V> struct __count_up<T, 0, V...> : __gives<integer_sequence<T, V...>> {};
template <class T, T N> using make_integer_sequence = typename __count_up<T, N>::type;
template <size_t... V> using index_sequence = integer_sequence<size_t, V...>;
template <size_t N> using make_index_sequence = make_integer_sequence<size_t, N>;

#if __cplusplus >= 201402L
template <class T, size_t N> struct array {
    typedef T value_type;
    T __items[N];
    constexpr size_t size() const noexcept { return N; }
    constexpr T& operator[](size_t index) { return __items[index]; }
    constexpr const T& operator[](size_t index) const { return __items[index]; }
    constexpr T* data() noexcept { return __items; }
    constexpr const T* data() const noexcept { return __items; }
    constexpr T* begin() noexcept { return __items; }
    constexpr const T* begin() const noexcept { return __items; }
    constexpr T* end() noexcept { return __items + N; }
    constexpr const T* end() const noexcept { return __items + N; }
    constexpr void fill(const T& value) { for (T& item : __items) item = value; }
};
#endif
}
#endif
