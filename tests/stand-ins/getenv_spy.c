/* Preloaded, it appends the name of each variable that is asked for to the file LOG. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

char *getenv(const char *name) {
    int log = open(LOG, O_WRONLY | O_APPEND | O_CREAT, 0600);
    dprintf(log, "%s\n", name);
    close(log);
    size_t length = strlen(name);
    for (char **item = environ; item && *item; item++)
        if (!strncmp(*item, name, length) && (*item)[length] == '=') return *item + length + 1;
    return NULL;
}

char *secure_getenv(const char *name) { return getenv(name); }
