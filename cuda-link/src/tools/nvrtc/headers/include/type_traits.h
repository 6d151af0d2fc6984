#ifndef __CUDA_LINK_TYPE_TRAITS
#define __CUDA_LINK_TYPE_TRAITS
#if __cplusplus < 201103L
#error "<type_traits> needs C++11 or later"
#endif
namespace std {
#ifndef __CUDA_LINK_CCCL
template <class _Tp, _Tp _Value> struct integral_constant {
    typedef _Tp value_type;
    typedef integral_constant type;
    static constexpr _Tp value = _Value;
    constexpr operator _Tp() const noexcept { return _Value; }
    constexpr _Tp operator()() const noexcept { return _Value; }
};
template <bool _Value> using bool_constant = integral_constant<bool, _Value>;
typedef bool_constant<true> true_type;
typedef bool_constant<false> false_type;
template <class...> using void_t = void;
template <class _Tp> _Tp&& declval() noexcept;

template <class _Tp> struct __gives { typedef _Tp type; };
template <bool, class _Tp = void> struct enable_if {};
template <class _Tp> struct enable_if<true, _Tp> : __gives<_Tp> {};
template <bool, class _Yes, class _No> struct conditional : __gives<_No> {};
template <class _Yes, class _No> struct conditional<true, _Yes, _No> : __gives<_Yes> {};
template <bool _Value, class _Tp = void> using enable_if_t = typename enable_if<_Value, _Tp>::type;
template <bool _Value, class _Yes, class _No> using conditional_t = typename conditional<_Value, _Yes, _No>::type;

// The change is made to `pattern` alone.
#define __CUDA_LINK_CHANGE(name, pattern, result) \
    template <class _Tp> struct name : __gives<_Tp> {}; \
    template <class _Tp> struct name<pattern> : __gives<result> {}; \
    template <class _Tp> using name##_t = typename name<_Tp>::type;
__CUDA_LINK_CHANGE(remove_const, const _Tp, _Tp)
__CUDA_LINK_CHANGE(remove_volatile, volatile _Tp, _Tp)
__CUDA_LINK_CHANGE(remove_reference, _Tp&, _Tp)
__CUDA_LINK_CHANGE(remove_pointer, _Tp*, _Tp)
template <class _Tp> struct remove_reference<_Tp&&> : __gives<_Tp> {};
template <class _Tp> struct remove_pointer<_Tp* const> : __gives<_Tp> {};
template <class _Tp> struct remove_pointer<_Tp* volatile> : __gives<_Tp> {};
template <class _Tp> struct remove_pointer<_Tp* const volatile> : __gives<_Tp> {};
template <class _Tp> struct remove_cv : remove_const<remove_volatile_t<_Tp>> {};
template <class _Tp> using remove_cv_t = typename remove_cv<_Tp>::type;
template <class _Tp> struct __decay : remove_cv<_Tp> {};
template <class _Tp> struct __decay<_Tp[]> : __gives<_Tp*> {};
template <class _Tp, __SIZE_TYPE__ _Size> struct __decay<_Tp[_Size]> : __gives<_Tp*> {};
template <class _Result, class... _Args> struct __decay<_Result(_Args...)> : __gives<_Result (*)(_Args...)> {};
template <class _Result, class... _Args> struct __decay<_Result(_Args..., ...)> : __gives<_Result (*)(_Args..., ...)> {};
#ifdef __cpp_noexcept_function_type
template <class _Result, class... _Args>
struct __decay<_Result(_Args...) noexcept> : __gives<_Result (*)(_Args...) noexcept> {};
#endif
template <class _Tp> struct decay : __decay<remove_reference_t<_Tp>> {};
template <class _Tp> using decay_t = typename decay<_Tp>::type;
template <class _Tp, class _Up>
struct common_type : decay<decltype(true ? declval<decay_t<_Tp>>() : declval<decay_t<_Up>>())> {};
template <class _Tp, class _Up> using common_type_t = typename common_type<_Tp, _Up>::type;

template <class _Tp> struct make_signed;
template <class _Tp> struct make_unsigned;
#define __CUDA_LINK_SIGNS(_Tp, base) \
    template <> struct make_signed<_Tp> : __gives<signed base> {}; \
    template <> struct make_unsigned<_Tp> : __gives<unsigned base> {};
#define __CUDA_LINK_WIDTH(_Tp) __CUDA_LINK_SIGNS(signed _Tp, _Tp) __CUDA_LINK_SIGNS(unsigned _Tp, _Tp)
__CUDA_LINK_SIGNS(char, char) __CUDA_LINK_WIDTH(char) __CUDA_LINK_WIDTH(short)
__CUDA_LINK_WIDTH(int) __CUDA_LINK_WIDTH(long) __CUDA_LINK_WIDTH(long long)
#ifdef __SIZEOF_INT128__
__CUDA_LINK_WIDTH(__int128)
#endif
template <class _Tp> struct make_signed<const _Tp> : __gives<const typename make_signed<_Tp>::type> {};
template <class _Tp> struct make_unsigned<const _Tp> : __gives<const typename make_unsigned<_Tp>::type> {};
template <class _Tp> using make_signed_t = typename make_signed<_Tp>::type;
template <class _Tp> using make_unsigned_t = typename make_unsigned<_Tp>::type;

#ifdef __SIZEOF_INT128__
typedef __int128 __widest;
typedef unsigned __int128 __widest_unsigned;
#else
typedef int __widest;
typedef unsigned __widest_unsigned;
#endif
#ifdef __cpp_char8_t
typedef char8_t __narrowest_unsigned;
#else
typedef unsigned __narrowest_unsigned;
#endif
template <class _Tp, class _Up> struct is_same : false_type {};
template <class _Tp> struct is_same<_Tp, _Tp> : true_type {};
template <class _Tp, class... _Others> struct __is_among : false_type {};
template <class _Tp, class _First, class... _Others>
struct __is_among<_Tp, _First, _Others...>
    : bool_constant<is_same<remove_cv_t<_Tp>, _First>::value || __is_among<_Tp, _Others...>::value> {};
template <class _Base, class _Tp> struct is_base_of : bool_constant<__is_base_of(_Base, _Tp)> {};
template <class _From, class _To> struct is_convertible : bool_constant<__is_convertible_to(_From, _To)> {};

#if __cplusplus >= 201402L
#define __CUDA_LINK_VALUE(name) template <class _Tp> constexpr bool name##_v = name<_Tp>::value;
template <class _Tp, class _Up> constexpr bool is_same_v = is_same<_Tp, _Up>::value;
template <class _Tp, class _Up> constexpr bool is_base_of_v = is_base_of<_Tp, _Up>::value;
template <class _Tp, class _Up> constexpr bool is_convertible_v = is_convertible<_Tp, _Up>::value;
#else
#define __CUDA_LINK_VALUE(name)
#endif
#define __CUDA_LINK_TRAIT(name, ...) \
    template <class _Tp> struct name : bool_constant<(__VA_ARGS__)> {}; \
    __CUDA_LINK_VALUE(name)
__CUDA_LINK_TRAIT(is_void, __is_among<_Tp, void>::value)
__CUDA_LINK_TRAIT(is_floating_point, __is_among<_Tp, float, double, long double>::value)
__CUDA_LINK_TRAIT(is_signed, is_floating_point<_Tp>::value || (char(-1) < 0 && __is_among<_Tp, char>::value)
    || __is_among<_Tp, signed char, short, int, long, long long, __widest>::value
    || (wchar_t(-1) < 0 && __is_among<_Tp, wchar_t>::value))
__CUDA_LINK_TRAIT(is_unsigned, (char(-1) > 0 && __is_among<_Tp, char>::value) || __is_among<_Tp, bool, char16_t,
    char32_t, unsigned char, unsigned short, unsigned, unsigned long, unsigned long long,
    __widest_unsigned, __narrowest_unsigned>::value
    || (wchar_t(-1) > 0 && __is_among<_Tp, wchar_t>::value))
__CUDA_LINK_TRAIT(is_arithmetic, is_signed<_Tp>::value || is_unsigned<_Tp>::value)
__CUDA_LINK_TRAIT(is_integral, is_arithmetic<_Tp>::value && !is_floating_point<_Tp>::value)
__CUDA_LINK_TRAIT(is_const, !is_same<_Tp, remove_const_t<_Tp>>::value)
__CUDA_LINK_TRAIT(is_reference, !is_same<_Tp, remove_reference_t<_Tp>>::value)
__CUDA_LINK_TRAIT(is_pointer, !is_same<_Tp, remove_pointer_t<_Tp>>::value)
__CUDA_LINK_TRAIT(is_enum, __is_enum(_Tp))
__CUDA_LINK_TRAIT(is_class, __is_class(_Tp))
__CUDA_LINK_TRAIT(is_empty, __is_empty(_Tp))
__CUDA_LINK_TRAIT(is_trivially_copyable, __is_trivially_copyable(_Tp))
#endif

#if __cplusplus >= 201703L && defined(__LP64__)
// With GCC, an enumeration that has no fixed type and no negative value is unsigned. NVRTC makes it
// signed, but its bit-fields tell whether it has such a value.
#pragma nv_diag_suppress 229
template <class _Tp> struct __bit_field { _Tp __bits : sizeof(_Tp) * 8 - 1; };
#pragma nv_diag_default 229
template <class _Tp, class _Up, class = void>
struct __underlying : conditional<_Up(__bit_field<_Tp>{_Tp(-1)}.__bits) < 0, _Up, make_unsigned_t<_Up>> {};
template <class _Tp, class _Up> struct __underlying<_Tp, _Up, void_t<decltype(_Tp{_Up()})>> : enable_if<true, _Up> {};
#else
template <class _Tp, class _Up> struct __underlying : enable_if<true, _Up> {};
#endif
template <class _Tp> struct underlying_type : __underlying<_Tp, __underlying_type(_Tp)> {};
template <class _Tp> using underlying_type_t = typename underlying_type<_Tp>::type;
}
#endif
