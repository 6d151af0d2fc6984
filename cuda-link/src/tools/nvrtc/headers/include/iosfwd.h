// Headers for device code often have an `operator<<` for the host. No kernel can call it, since there
// is no stream to give it.
#ifndef __CUDA_LINK_IOSFWD
#define __CUDA_LINK_IOSFWD
namespace std {
template <class> struct char_traits;
template <class _Char, class = char_traits<_Char> > struct basic_istream {
    template <class _Tp> basic_istream& operator>>(_Tp&);
};
template <class _Char, class = char_traits<_Char> > struct basic_ostream {
    template <class _Tp> basic_ostream& operator<<(const _Tp&);
    basic_ostream& operator<<(basic_ostream& (*)(basic_ostream&));
};
template <class _Char, class _Traits> basic_ostream<_Char, _Traits>& endl(basic_ostream<_Char, _Traits>&);
typedef basic_istream<char> istream;
typedef basic_ostream<char> ostream;
}
#endif
