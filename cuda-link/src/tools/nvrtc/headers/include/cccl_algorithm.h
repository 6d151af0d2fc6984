// A `using` would bring a second `move` of one argument.
namespace std {
template <class _From, class _To> constexpr _To move(_From __first, _From __last, _To __to) {
    return ::cuda::std::move(__first, __last, __to);
}
}
