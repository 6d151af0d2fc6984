/* The calls of one compile, made plainly from C. Links against libNVVM. */
#include <stdlib.h>

typedef void *Program;
int nvvmCreateProgram(Program *);
int nvvmDestroyProgram(Program *);
int nvvmAddModuleToProgram(Program, const char *, size_t, const char *);
int nvvmLazyAddModuleToProgram(Program, const char *, size_t, const char *);
int nvvmVerifyProgram(Program, int, const char **);
int nvvmCompileProgram(Program, int, const char **);
int nvvmGetCompiledResultSize(Program, size_t *);
int nvvmGetCompiledResult(Program, char *);

/* Returns the size of the result, which is written to `out`, or 0 on failure. */
size_t compile(const char *ir, size_t ir_size, const char *libdevice, size_t libdevice_size,
               int count, const char **options, char *out, size_t room) {
    Program program;
    size_t size = 0;
    if (nvvmCreateProgram(&program)) return 0;
    int failed = nvvmAddModuleToProgram(program, ir, ir_size, "module") ||
                 nvvmVerifyProgram(program, count, options) ||
                 nvvmLazyAddModuleToProgram(program, libdevice, libdevice_size, "libdevice") ||
                 nvvmCompileProgram(program, count, options) ||
                 nvvmGetCompiledResultSize(program, &size) || size > room ||
                 nvvmGetCompiledResult(program, out);
    nvvmDestroyProgram(&program);
    return failed ? 0 : size;
}
