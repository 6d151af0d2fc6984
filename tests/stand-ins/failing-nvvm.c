/* A libNVVM whose verifier does as its last option says, and counts its calls. */
#include <stdlib.h>
#include <string.h>

static int verifications;

int count_verifications(void) { return verifications; }

int nvvmIRVersion(int *major, int *minor, int *debug_major, int *debug_minor) {
    *major = 2, *minor = 0, *debug_major = 3, *debug_minor = 2;
    return 0;
}

int nvvmCreateProgram(void **program) { return (*program = malloc(1)) ? 0 : 1; }

int nvvmDestroyProgram(void **program) {
    free(*program);
    return 0;
}

int nvvmAddModuleToProgram(void *program, const char *bytes, size_t size, const char *name) {
    return 0;
}

int nvvmVerifyProgram(void *program, int count, const char **options) {
    verifications++;
    const char *option = options[count - 1];
    if (!strcmp(option, "-abort")) abort();
    if (!strcmp(option, "-known")) return 0;
    /* Out of memory for anything but this one. */
    return strcmp(option, "-unknown") ? 1 : 7;
}
