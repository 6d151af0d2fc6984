// Preloaded, it tells on stderr of each signal, and whether its process was still there.
#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int kill(int process, int signal) {
    long result = syscall(SYS_kill, process, signal);
    fputs(result && errno == ESRCH ? "signalled a process that is gone\n" : "signalled a child\n", stderr);
    return result;
}
