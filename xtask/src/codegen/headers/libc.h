/* Stands in for the C library's headers, so that the output does not depend on this machine's. */
#ifndef CODEGEN_LIBC_H
#define CODEGEN_LIBC_H
typedef __SIZE_TYPE__ size_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __UINT64_TYPE__ uint64_t;
#endif
