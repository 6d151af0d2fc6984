// An nvJitLink that fails on cue, in the way that a comment in the PTX names.
// Without a cue its result is the file RESULT.
// With LACKS_COMPLETE it lacks a function, and with LACKS_DEPENDENCY it will not load.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef LACKS_DEPENDENCY
extern int no_such_variable;
int *needed = &no_such_variable;
#endif

static char cubin[1 << 20];
static size_t length;

int __nvJitLinkCreate_13_0(void **handle, unsigned count, const char **options) { return *handle = cubin, 0; }
int nvJitLinkDestroy(void **handle) { return *handle = NULL, 0; }

int nvJitLinkAddData(void *handle, int kind, const char *ptx, size_t size, const char *name) {
    fprintf(stderr, "process %d of %d\n", getpid(), getppid());
    if (strstr(ptx, "cue: crash")) *(volatile int *)0 = 0;
    if (strstr(ptx, "cue: exit")) exit(0);
    if (strstr(ptx, "cue: stdout")) puts("a line on stdout"), fflush(stdout);
    if (strstr(ptx, "cue: hang")) {
        FILE *file = fopen(RESULT ".hung", "w");
        fprintf(file, "%d\n", getpid());
        fclose(file);
        for (;;) pause();
    }
    return strstr(ptx, "cue: fail") ? 4 : 0;
}

#ifndef LACKS_COMPLETE
int nvJitLinkComplete(void *handle) {
    FILE *file = fopen(RESULT, "rb");
    length = fread(cubin, 1, sizeof cubin, file);
    return fclose(file);
}
#endif

int nvJitLinkGetLinkedCubinSize(void *handle, size_t *size) { return *size = length, 0; }
int nvJitLinkGetLinkedCubin(void *handle, void *out) { return memcpy(out, cubin, length), 0; }
