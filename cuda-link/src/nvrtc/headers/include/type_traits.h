#ifndef __CUDA_LINK_TYPE_TRAITS
#define __CUDA_LINK_TYPE_TRAITS
namespace std {
template <class T, T V> struct integral_constant {
    typedef T value_type;
    typedef integral_constant type;
    static constexpr T value = V;
    constexpr operator T() const noexcept { return V; }
    constexpr T operator()() const noexcept { return V; }
};
template <bool V> using bool_constant = integral_constant<bool, V>;
typedef bool_constant<true> true_type;
typedef bool_constant<false> false_type;
template <class...> using void_t = void;
template <class T> T&& declval() noexcept;

template <class T> struct __gives { typedef T type; };
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> : __gives<T> {};
template <bool, class Yes, class No> struct conditional : __gives<No> {};
template <class Yes, class No> struct conditional<true, Yes, No> : __gives<Yes> {};
template <bool V, class T = void> using enable_if_t = typename enable_if<V, T>::type;
template <bool V, class Yes, class No> using conditional_t = typename conditional<V, Yes, No>::type;

// The change is made to `pattern` alone.
#define __CUDA_LINK_CHANGE(name, pattern, result) \
    template <class T> struct name : __gives<T> {}; \
    template <class T> struct name<pattern> : __gives<result> {}; \
    template <class T> using name##_t = typename name<T>::type;
__CUDA_LINK_CHANGE(remove_const, const T, T)
__CUDA_LINK_CHANGE(remove_volatile, volatile T, T)
__CUDA_LINK_CHANGE(remove_reference, T&, T)
__CUDA_LINK_CHANGE(remove_pointer, T*, T)
template <class T> struct remove_reference<T&&> : __gives<T> {};
template <class T> struct remove_pointer<T* const> : __gives<T> {};
template <class T> struct remove_pointer<T* volatile> : __gives<T> {};
template <class T> struct remove_pointer<T* const volatile> : __gives<T> {};
template <class T> struct remove_cv : remove_const<remove_volatile_t<T>> {};
template <class T> using remove_cv_t = typename remove_cv<T>::type;
template <class T> struct __decay : remove_cv<T> {};
template <class T> struct __decay<T[]> : __gives<T*> {};
template <class T, size_t N> struct __decay<T[N]> : __gives<T*> {};
template <class R, class... A> struct __decay<R(A...)> : __gives<R (*)(A...)> {};
template <class T> struct decay : __decay<remove_reference_t<T>> {};
template <class T> struct underlying_type : __gives<__underlying_type(T)> {};
template <class T> using underlying_type_t = typename underlying_type<T>::type;
template <class T> using decay_t = typename decay<T>::type;
template <class A, class B> struct common_type : decay<decltype(true ? declval<A>() : declval<B>())> {};
template <class A, class B> using common_type_t = typename common_type<A, B>::type;

template <class T> struct make_signed;
template <class T> struct make_unsigned;
#define __CUDA_LINK_SIGNS(T, base) \
    template <> struct make_signed<T> : __gives<signed base> {}; \
    template <> struct make_unsigned<T> : __gives<unsigned base> {};
#define __CUDA_LINK_WIDTH(T) __CUDA_LINK_SIGNS(signed T, T) __CUDA_LINK_SIGNS(unsigned T, T)
__CUDA_LINK_SIGNS(char, char) __CUDA_LINK_WIDTH(char) __CUDA_LINK_WIDTH(short)
__CUDA_LINK_WIDTH(int) __CUDA_LINK_WIDTH(long) __CUDA_LINK_WIDTH(long long)
template <class T> using make_signed_t = typename make_signed<T>::type;
template <class T> using make_unsigned_t = typename make_unsigned<T>::type;

#ifdef __SIZEOF_INT128__
typedef __int128 __widest;
typedef unsigned __int128 __widest_unsigned;
#else
typedef int __widest;
typedef unsigned __widest_unsigned;
#endif
template <class A, class B> struct is_same : false_type {};
template <class T> struct is_same<T, T> : true_type {};
template <class T, class... Others> struct __is_among : false_type {};
template <class T, class First, class... Others>
struct __is_among<T, First, Others...>
    : bool_constant<is_same<remove_cv_t<T>, First>::value || __is_among<T, Others...>::value> {};
template <class Base, class T> struct is_base_of : bool_constant<__is_base_of(Base, T)> {};
template <class To> true_type __converts(To);
template <class To> false_type __converts(...);
template <class From, class To> struct is_convertible : decltype(__converts<To>(declval<From>())) {};

#if __cplusplus >= 201402L
#define __CUDA_LINK_VALUE(name) template <class T> constexpr bool name##_v = name<T>::value;
template <class A, class B> constexpr bool is_same_v = is_same<A, B>::value;
template <class A, class B> constexpr bool is_base_of_v = is_base_of<A, B>::value;
template <class A, class B> constexpr bool is_convertible_v = is_convertible<A, B>::value;
#else
#define __CUDA_LINK_VALUE(name)
#endif
#define __CUDA_LINK_TRAIT(name, ...) \
    template <class T> struct name : bool_constant<(__VA_ARGS__)> {}; \
    __CUDA_LINK_VALUE(name)
__CUDA_LINK_TRAIT(is_void, __is_among<T, void>::value)
__CUDA_LINK_TRAIT(is_floating_point, __is_among<T, float, double, long double>::value)
__CUDA_LINK_TRAIT(is_signed, is_floating_point<T>::value || (char(-1) < 0 && __is_among<T, char>::value)
    || __is_among<T, signed char, short, int, long, long long, __widest>::value
    || (wchar_t(-1) < 0 && __is_among<T, wchar_t>::value))
__CUDA_LINK_TRAIT(is_unsigned, (char(-1) > 0 && __is_among<T, char>::value) || __is_among<T, bool, char16_t,
    char32_t, unsigned char, unsigned short, unsigned, unsigned long, unsigned long long,
    __widest_unsigned>::value || (wchar_t(-1) > 0 && __is_among<T, wchar_t>::value))
__CUDA_LINK_TRAIT(is_arithmetic, is_signed<T>::value || is_unsigned<T>::value)
__CUDA_LINK_TRAIT(is_integral, is_arithmetic<T>::value && !is_floating_point<T>::value)
__CUDA_LINK_TRAIT(is_const, !is_same<T, remove_const_t<T>>::value)
__CUDA_LINK_TRAIT(is_reference, !is_same<T, remove_reference_t<T>>::value)
__CUDA_LINK_TRAIT(is_pointer, !is_same<remove_cv_t<T>, remove_pointer_t<remove_cv_t<T>>>::value)
__CUDA_LINK_TRAIT(is_enum, __is_enum(T))
__CUDA_LINK_TRAIT(is_class, __is_class(T))
__CUDA_LINK_TRAIT(is_empty, __is_empty(T))
__CUDA_LINK_TRAIT(is_trivially_copyable, __is_trivially_copyable(T))
}
#endif
