/* Preloaded into the command, so that it finds Linux's files about GPUs and processes under the
 * folder that STAGED_ROOT names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

static const char *staged(const char *path, char *buffer) {
    static const char *const PLACES[] = {"/sys/bus/pci/", "/proc/self/ns/", "/proc/driver/nvidia", "/proc/400"};
    for (size_t i = 0; i < sizeof PLACES / sizeof *PLACES; i++) {
        if (strncmp(path, PLACES[i], strlen(PLACES[i]))) continue;
        snprintf(buffer, 4096, "%s%s", getenv("STAGED_ROOT"), path);
        return buffer;
    }
    return path;
}

#define REAL(name, ...) ((typeof(&name))dlsym(RTLD_NEXT, #name))(staged(path, (char[4096]){0}), ##__VA_ARGS__)
void *opendir(const char *path) { return REAL(opendir); }
int open64(const char *path, int flags, mode_t mode) { return REAL(open64, flags, mode); }
ssize_t readlink(const char *path, char *out, size_t room) { return REAL(readlink, out, room); }
