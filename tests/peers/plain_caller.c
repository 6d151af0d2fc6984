// Links as a C program would, through nvJitLink or the driver.
//
//   plain_caller nvjitlink|culink LIBRARY [OPTION...]
//
// Each line of stdin names PTX files, with tabs between them. The answer is the time that their
// link took, in milliseconds. Reading the files, loading the library and the context are not timed.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void *library;

#define CALL(name, ...)                                                    \
    do {                                                                   \
        int code = ((int (*)())dlsym(library, name))(__VA_ARGS__);         \
        if (code) fprintf(stderr, "%s gave %d\n", name, code), exit(1);    \
    } while (0)

enum { MOST_FILES = 1024 };
static char *texts[MOST_FILES];
static size_t sizes[MOST_FILES];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static int read_files(char *line) {
    int count = 0;
    for (char *path = strtok(line, "\t\n"); path && count < MOST_FILES; path = strtok(NULL, "\t\n")) {
        FILE *file = fopen(path, "rb");
        if (!file) exit(1);
        fseek(file, 0, SEEK_END);
        size_t size = sizes[count] = ftell(file);
        rewind(file);
        free(texts[count]);
        if (fread(texts[count++] = calloc(size + 1, 1), 1, size, file) != size) exit(1);
        fclose(file);
    }
    return count;
}

static void *by_nvjitlink(int files, int options, char **option) {
    void *handle, *cubin;
    size_t size;
    CALL("nvJitLinkCreate", &handle, options, option);
    for (int i = 0; i < files; i++) CALL("nvJitLinkAddData", handle, 2, texts[i], sizes[i], "module");
    CALL("nvJitLinkComplete", handle);
    CALL("nvJitLinkGetLinkedCubinSize", handle, &size);
    CALL("nvJitLinkGetLinkedCubin", handle, cubin = malloc(size));
    CALL("nvJitLinkDestroy", &handle);
    return cubin;
}

static void *by_driver(int files) {
    void *state, *result, *cubin;
    size_t size;
    CALL("cuLinkCreate_v2", 0, NULL, NULL, &state);
    for (int i = 0; i < files; i++) CALL("cuLinkAddData_v2", state, 1, texts[i], sizes[i] + 1, "module", 0, NULL, NULL);
    CALL("cuLinkComplete", state, &result, &size);
    cubin = memcpy(malloc(size), result, size);
    CALL("cuLinkDestroy", state);
    return cubin;
}

int main(int count, char **words) {
    int is_driver = !strcmp(words[1], "culink");
    if (!(library = dlopen(words[2], RTLD_LAZY))) return 1;
    if (is_driver) {
        void *context;
        CALL("cuInit", 0);
        CALL("cuDevicePrimaryCtxRetain", &context, 0);
        CALL("cuCtxSetCurrent", context);
    }
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        int files = read_files(line);
        double start = now();
        free(is_driver ? by_driver(files) : by_nvjitlink(files, count - 3, words + 3));
        printf("%f\n", now() - start);
        fflush(stdout);
    }
    return 0;
}
