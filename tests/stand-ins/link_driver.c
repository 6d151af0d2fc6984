// A driver with one sm_90 GPU, whose linker returns a cubin made beforehand.
//
// FOLDER/result.cubin is that cubin, and each call is appended to FOLDER/calls.
// VERSION is its CUDA version, INIT what cuInit returns, and ERRORS what its linker logs.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef VERSION
#define VERSION 13000
#endif
#ifndef INIT
#define INIT 0
#endif
#ifndef ERRORS
#define ERRORS ""
#endif

static __thread void *stack[8];
static __thread int depth;
#define current stack[depth]
static int primary;

static int note(int result, const char *format, ...) {
    FILE *file = fopen(FOLDER "/calls", "a");
    va_list values;
    va_start(values, format);
    vfprintf(file, format, values);
    va_end(values);
    fputc('\n', file);
    fclose(file);
    return result;
}

__attribute__((constructor)) static void loaded(void) { note(0, "load"); }

int cuInit(unsigned flags) { return note(INIT, "init"); }
int cuDriverGetVersion(int *version) { return *version = VERSION, 0; }
int cuGetErrorName(int code, const char **name) { return *name = "CUDA_ERROR_NO_DEVICE", code != 100; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetAttribute(int *value, int which, int device) { return *value = which == 75 ? 9 : 0, 0; }
int cuCtxGetCurrent(void **context) { return *context = current, 0; }
int cuCtxGetDevice(int *device) { return *device = 0, current ? 0 : 201; }
int cuCtxPushCurrent_v2(void *context) { return stack[++depth] = context, note(0, "push"); }
int cuCtxPopCurrent_v2(void **context) { return *context = stack[depth--], note(0, "pop"); }
int cuDevicePrimaryCtxRetain(void **context, int device) { return *context = &primary, note(0, "retain"); }
int cuDevicePrimaryCtxRelease_v2(int device) { return note(0, "release"); }

// Like the real one, it keeps the caller's arrays and uses them later.
struct State { unsigned count; int *options; void **values; char *cubin; };

int cuLinkCreate_v2(unsigned count, int *options, void **values, struct State **state) {
    if (!current) return 201;
    *state = malloc(sizeof **state);
    **state = (struct State){count, options, values, malloc(1 << 20)};
    return note(0, "create");
}

int cuLinkAddData_v2(struct State *state, int kind, char *data, size_t size, const char *name,
                     unsigned count, int *options, void **values) {
    return note(kind == 1 && data[size - 1] ? 218 : 0, "add %d", kind);
}

int cuLinkComplete(struct State *state, void **cubin, size_t *size) {
    for (unsigned i = 0; i < state->count; i++) {
        int option = state->options[i];
        if (option == 3) strcpy(state->values[i], "the driver's note");
        if (option == 5) strcpy(state->values[i], ERRORS);
        if (option < 3 || option > 6) note(0, "option %d=%u", option, (unsigned)(uintptr_t)state->values[i]);
    }
    FILE *file = fopen(FOLDER "/result.cubin", "rb");
    *size = fread(*cubin = state->cubin, 1, 1 << 20, file);
    return fclose(file);
}

int cuLinkDestroy(struct State *state) {
    memset(state->cubin, 0, 1 << 20);
    return note(0, "destroy");
}
