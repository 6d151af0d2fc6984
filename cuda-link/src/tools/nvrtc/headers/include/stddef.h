#ifndef __CUDA_LINK_STDDEF
#define __CUDA_LINK_STDDEF
#ifdef __LP64__
// As wide as a pointer, which matters among the arguments of `printf`.
#undef NULL
#define NULL 0L
#endif
#ifndef offsetof
#define offsetof(type, member) ((__SIZE_TYPE__)__INTADDR__(&((type*)0)->member))
#endif
#if __cplusplus >= 201103L
typedef decltype(nullptr) nullptr_t;
namespace std { using ::nullptr_t; }
#endif
namespace std {
using ::ptrdiff_t;
using ::size_t;
}
#endif
