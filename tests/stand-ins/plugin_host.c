// A C program that links through a plug-in:  plugin_host PLUGIN WORKER INPUT...
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words) {
    long (*link_file)(const char *, const char *) = dlsym(dlopen(words[1], RTLD_NOW), "link_file");
    for (int i = 3; i < count; i++) printf("%ld\n", link_file(words[2], words[i]));
    return 0;
}
