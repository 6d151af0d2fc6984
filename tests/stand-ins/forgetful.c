/* Preloaded into cicc, it removes `__restrict__` from the listing of the device code once that is
   written. Keys that are made from the listing then lack something that shapes a kernel. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *listing;

__attribute__((constructor)) static void find_the_listing(int count, char **words) {
    for (int at = 1; at + 1 < count; at++)
        if (strcmp(words[at], "--gen_device_file_name") == 0) listing = words[at + 1];
}

__attribute__((destructor)) static void forget(void) {
    static const char word[] = "__restrict__";
    if (!listing) return;
    fflush(NULL);
    int file = open(listing, O_RDWR);
    off_t size = lseek(file, 0, SEEK_END);
    char *text = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (text == MAP_FAILED) return;
    for (char *found; (found = memmem(text, size, word, strlen(word)));)
        memset(found, ' ', strlen(word));
}
