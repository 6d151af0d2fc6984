#ifndef __CUDA_LINK_STDDEF
#define __CUDA_LINK_STDDEF
#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#endif
namespace std {
using ::ptrdiff_t;
using ::size_t;
typedef decltype(nullptr) nullptr_t;
}
#endif
