// NVRTC's library was built for a `long` of 8 bytes. For a target where it has 4, these take the
// place of each function there that takes or gives one.
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 3
#error "compiling for Windows on another system needs NVRTC 12.3 or later"
#endif
// NVRTC can't be told that `wchar_t` has 2 bytes. An enumeration has that size, and takes no wide literal.
#if __cplusplus >= 201103L
enum __cuda_link_wchar_t : unsigned short {};
#endif
#define wchar_t __cuda_link_wchar_t

// NVRTC ignores a definition of `clock`.
inline clock_t __cuda_link_clock() { return clock_t(clock64()); }
namespace std { using ::__cuda_link_clock; }
#define clock() __cuda_link_clock()

extern "C" {
inline long labs(long __x) { return abs(int(__x)); }
inline long lrint(double __x) { return __double2int_rn(__x); }
inline long lrintf(float __x) { return __float2int_rn(__x); }
inline long lround(double __x) { return long(llround(__x)); }
inline long lroundf(float __x) { return long(llroundf(__x)); }
inline double scalbln(double __x, long __y) { return scalbn(__x, int(__y)); }
inline float scalblnf(float __x, long __y) { return scalbnf(__x, int(__y)); }
}
inline long abs(long __x) { return labs(__x); }
inline long lrint(float __x) { return lrintf(__x); }
inline long lround(float __x) { return lroundf(__x); }
inline float scalbln(float __x, long __y) { return scalblnf(__x, __y); }

#define __CUDA_LINK_EXTREME(name) \
    inline long name(long __x, long __y) { return name(int(__x), int(__y)); } \
    inline unsigned long name(unsigned long __x, unsigned long __y) { return name(unsigned(__x), unsigned(__y)); } \
    inline unsigned long name(long __x, unsigned long __y) { return name(unsigned(__x), unsigned(__y)); } \
    inline unsigned long name(unsigned long __x, long __y) { return name(unsigned(__x), unsigned(__y)); }
__CUDA_LINK_EXTREME(min) __CUDA_LINK_EXTREME(max)

#define __CUDA_LINK_LOAD(sign, name) \
    inline sign long name(const sign long* __from) { return name((const sign int*)__from); }
#define __CUDA_LINK_STORE(sign, name) \
    inline void name(sign long* __to, sign long __x) { name((sign int*)__to, (sign int)__x); }
#define __CUDA_LINK_SHUFFLE(sign, name, lane) \
    inline sign long name(unsigned __mask, sign long __x, lane __lane, int __width) { \
        return name(__mask, (sign int)__x, __lane, __width); \
    }
#define __CUDA_LINK_NARROW(sign, vector) \
    __CUDA_LINK_LOAD(sign, __ldg) __CUDA_LINK_LOAD(sign, __ldca) __CUDA_LINK_LOAD(sign, __ldcg) \
    __CUDA_LINK_LOAD(sign, __ldcs) __CUDA_LINK_LOAD(sign, __ldcv) __CUDA_LINK_LOAD(sign, __ldlu) \
    __CUDA_LINK_STORE(sign, __stwb) __CUDA_LINK_STORE(sign, __stcg) \
    __CUDA_LINK_STORE(sign, __stcs) __CUDA_LINK_STORE(sign, __stwt) \
    __CUDA_LINK_SHUFFLE(sign, __shfl_sync, int) __CUDA_LINK_SHUFFLE(sign, __shfl_xor_sync, int) \
    __CUDA_LINK_SHUFFLE(sign, __shfl_up_sync, unsigned) __CUDA_LINK_SHUFFLE(sign, __shfl_down_sync, unsigned) \
    inline vector##1 make_##vector##1(sign long __x) { vector##1 __v = {__x}; return __v; } \
    inline vector##2 make_##vector##2(sign long __x, sign long __y) { vector##2 __v = {__x, __y}; return __v; } \
    inline vector##3 make_##vector##3(sign long __x, sign long __y, sign long __z) { \
        vector##3 __v = {__x, __y, __z}; \
        return __v; \
    } \
    inline vector##4 make_##vector##4(sign long __x, sign long __y, sign long __z, sign long __w) { \
        vector##4 __v = {__x, __y, __z, __w}; \
        return __v; \
    }
// CUDA 13 deprecates `long4`.
#pragma nv_diag_suppress 1444
__CUDA_LINK_NARROW(signed, long) __CUDA_LINK_NARROW(unsigned, ulong)
#pragma nv_diag_default 1444
#if __CUDA_ARCH__ >= 700
#define __CUDA_LINK_MATCH(sign) \
    inline unsigned __match_any_sync(unsigned __mask, sign long __x) { return __match_any_sync(__mask, (sign int)__x); } \
    inline unsigned __match_all_sync(unsigned __mask, sign long __x, int* __same) { \
        return __match_all_sync(__mask, (sign int)__x, __same); \
    }
__CUDA_LINK_MATCH(signed) __CUDA_LINK_MATCH(unsigned)
#endif
