// Preloaded, it has the real ptxas run the shell code in PTXAS_HOOK first, with its first argument
// as $1. If that fails, so does ptxas.
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((constructor)) static void hook(int count, char **arguments) {
    const char *name = strrchr(arguments[0], '/');
    if (count < 2 || !name || strcmp(name, "/ptxas") != 0) return;
    if (fork() == 0) {
        execl("/bin/sh", "sh", "-c", getenv("PTXAS_HOOK"), "sh", arguments[1], NULL);
        _exit(1);
    }
    int status;
    if (wait(&status) < 0 || status != 0) _exit(1);
}
