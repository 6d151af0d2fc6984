// A driver with one GPU, whose every kernel stores RESULT.
//
// NAMES are the companions that its file names, and VERSION is its CUDA version. INIT is what
// cuInit returns, LOAD what loading or linking does, and ARCH the GPU's. -DON_INIT= runs a
// statement in cuInit. With -DBRANCH= it treats its PTX compiler as the real one does: it asks the
// loader for it by name, gives 221 unless it is of that branch, and then fails even on cubins.
// The real one may also crash in another version's, and so does this with -DTRUSTING.
// -DON_CONTEXT= runs a statement before a context is made. With -DEXCLUSIVE=, which names a file,
// one process at a time may have one.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#ifndef NAMES
#define NAMES ""
#endif
#ifndef VERSION
#define VERSION 13000
#endif
#ifndef INIT
#define INIT 0
#endif
#ifndef LOAD
#define LOAD 0
#endif
#ifndef ARCH
#define ARCH 90
#endif
#ifndef RESULT
#define RESULT 42
#endif
#ifndef ON_CONTEXT
#define ON_CONTEXT
#endif
#ifndef ON_INIT
#define ON_INIT
#endif

const char names[] = NAMES;
static __thread void *current;
static int primary, is_spoilt;

static int compiler(void) {
#ifdef BRANCH
    if (getenv("CUDA_DISABLE_PTX_JIT")) return 223;
    void *library = dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_NOW);
    int (*branch)(void) = library ? dlsym(library, "__cuda_CallJitEntryPoint") : NULL;
#ifdef TRUSTING
    if (branch && branch() != BRANCH) abort();
#endif
    if (!branch || branch() != BRANCH) return is_spoilt = 1, 221;
#endif
    return LOAD;
}

int cuInit(unsigned flags) { ON_INIT; return INIT; }
int cuDriverGetVersion(int *version) { return *version = VERSION, 0; }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char *name, int length, int device) { return strcpy(name, "Stand-in GPU"), 0; }
int cuDeviceGetAttribute(int *value, int which, int device) { return *value = which == 75 ? ARCH / 10 : ARCH % 10, 0; }
int cuCtxGetCurrent(void **context) { return *context = current, 0; }
int cuCtxGetDevice(int *device) { return *device = 0, current ? 0 : 201; }
int cuCtxPushCurrent_v2(void *context) { return current = context, 0; }
int cuCtxPopCurrent_v2(void **context) { return *context = current, current = NULL, 0; }

int cuDevicePrimaryCtxRetain(void **context, int device) {
    ON_CONTEXT;
#ifdef EXCLUSIVE
    if (flock(open(EXCLUSIVE, O_RDONLY), LOCK_EX | LOCK_NB)) return 46;
    sleep(1);
#endif
    return *context = &primary, 0;
}

int cuDevicePrimaryCtxRelease_v2(int device) { return 0; }

int cuModuleLoadDataEx(void **module, const char *image, unsigned count, int *options, void **values) {
    *module = &primary;
    if (strncmp(image, "\177ELF", 4)) return compiler();
    return is_spoilt ? 999 : 0;
}

int cuModuleGetFunction(void **function, void *module, const char *name) { return *function = module, 0; }
int cuMemAlloc_v2(void **address, size_t size) { return *address = calloc(1, size), 0; }
int cuMemcpyDtoH_v2(void *to, void *from, size_t size) { return memcpy(to, from, size), 0; }

int cuLaunchKernel(void *function, unsigned a, unsigned b, unsigned c, unsigned d, unsigned e,
                   unsigned f, unsigned shared, void *stream, int ***arguments, void **extra) {
    return **arguments[0] = RESULT, 0;
}

// Its linker gets no further than the compiler. 801 is "not supported".
int cuLinkCreate_v2(unsigned count, int *options, void **values, void **state) { return compiler() ?: 801; }
int cuLinkDestroy(void *state) { return 0; }
