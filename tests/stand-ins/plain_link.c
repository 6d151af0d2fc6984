// A plain caller of nvJitLink, with no guards. It shows what happens without ours.
//
//   plain_link LIBRARY [OPTION...] STEP...
//
// A step is KIND:PATH (cubin, ptx, ltoir, fatbin, object, archive) to add an input, or one of
//   unended:PATH  add PTX with other text after it, in place of a NUL
//   file:PATH     add a PTX file by its name
//   scribble      overwrite every buffer and name that was passed
//   complete, destroy, out:PATH, log
//   other:PATH    link that PTX on another thread, and print "blocked" if it does not end
//   race:PATH     exit while another thread links that PTX
// Each call prints its result code.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef int (*Function)();
static void *library;

static Function find(const char *name) {
    char alias[64];
    void *found = dlsym(library, name);
    snprintf(alias, sizeof alias, "__%s_12_0", name);
    return (Function)(found ? found : dlsym(library, alias));
}

static char *slurp(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file) exit(90);
    fseek(file, 0, SEEK_END);
    *size = ftell(file);
    rewind(file);
    char *bytes = calloc(*size + 16, 1);
    if (fread(bytes, 1, *size, file) != *size) exit(90);
    fclose(file);
    return bytes;
}

static void *link_once(void *path) {
    const char *option = "-arch=sm_90";
    void *handle;
    size_t size;
    char *ptx = slurp(path, &size);
    find("nvJitLinkCreate")(&handle, 1, &option);
    find("nvJitLinkAddData")(handle, 2, ptx, size, "other");
    find("nvJitLinkComplete")(handle);
    find("nvJitLinkDestroy")(&handle);
    free(ptx);
    return NULL;
}

static void *link_for_ever(void *path) {
    for (;;) link_once(path);
}

static char *fetch(void *handle, const char *get_size, const char *get, size_t *size) {
    *size = 0;
    find(get_size)(handle, size);
    char *bytes = calloc(*size + 1, 1);
    memset(bytes, '#', *size);
    if (*size) find(get)(handle, bytes);
    return bytes;
}

int main(int count, char **words) {
    static const char *kinds[] = {"unended", "cubin", "ptx", "ltoir", "fatbin", "object", "archive"};
    struct { char *bytes, *name; size_t size; } *lent = calloc(count, sizeof *lent);
    setvbuf(stdout, NULL, _IONBF, 0);
    if (!(library = dlopen(words[1], RTLD_LAZY))) return 91;
    int at = 2, added = 0;
    while (at < count && words[at][0] == '-') at++;
    void *handle = NULL;
    printf("create=%d\n", find("nvJitLinkCreate")(&handle, at - 2, words + 2));

    for (; at < count; at++) {
        char *step = words[at], *path = strchr(step, ':');
        if (path) *path++ = 0;
        size_t size;
        pthread_t thread;
        for (int kind = 0; kind < 7; kind++) {
            if (strcmp(step, kinds[kind])) continue;
            char *bytes = lent[added].bytes = slurp(path, &lent[added].size);
            char *name = lent[added].name = strdup(path);
            size = lent[added++].size;
            if (kind == 0) strcpy(bytes + size, "beyond the end");
            printf("add=%d\n", find("nvJitLinkAddData")(handle, kind ? kind : 2, bytes, size, name));
        }
        if (!strcmp(step, "file")) {
            printf("add=%d\n", find("nvJitLinkAddFile")(handle, 2, path));
        } else if (!strcmp(step, "scribble")) {
            for (int i = 0; i < added; i++) {
                memset(lent[i].bytes, 0, lent[i].size);
                memset(lent[i].name, '#', strlen(lent[i].name));
            }
        } else if (!strcmp(step, "complete")) {
            printf("complete=%d\n", find("nvJitLinkComplete")(handle));
        } else if (!strcmp(step, "destroy")) {
            printf("destroy=%d\n", find("nvJitLinkDestroy")(&handle));
        } else if (!strcmp(step, "out")) {
            char *cubin = fetch(handle, "nvJitLinkGetLinkedCubinSize", "nvJitLinkGetLinkedCubin", &size);
            FILE *file = fopen(path, "wb");
            if (!file || fwrite(cubin, 1, size, file) != size || fclose(file)) return 90;
        } else if (!strcmp(step, "log")) {
            char *log = fetch(handle, "nvJitLinkGetErrorLogSize", "nvJitLinkGetErrorLog", &size);
            printf("nul=%d\nlog=%s", strlen(log) < size, log);
        } else if (!strcmp(step, "other")) {
            struct timespec limit = {.tv_sec = time(NULL) + 3};
            pthread_create(&thread, NULL, link_once, path);
            puts(pthread_timedjoin_np(thread, NULL, &limit) ? "blocked" : "free");
            _exit(0);
        } else if (!strcmp(step, "race")) {
            link_once(path);
            for (int i = 0; i < 4; i++) pthread_create(&thread, NULL, link_for_ever, path);
            usleep(200000);
            exit(0);
        }
    }
    return 0;
}
