/* An nvJitLink from the future, whose functions each return a code of their own. */

int __nvJitLinkCreate_14_2(void *handle, unsigned count, const char **options) { return 1402; }
int __nvJitLinkCreate_14_10(void *handle, unsigned count, const char **options) { return 1410; }
int __nvJitLinkCreate_14_9(void *handle, unsigned count, const char **options) { return 1409; }
int __nvJitLinkCreate_99_next(void *handle, unsigned count, const char **options) { return 99; }

int nvJitLinkComplete(void *handle) { return 1000; }
int __nvJitLinkComplete_14_10(void *handle) { return 1410; }

/* Its name starts with that of nvJitLinkGetLinkedCubin, which is absent. */
int __nvJitLinkGetLinkedCubinSize_14_10(void *handle, void *size) { return 1410; }

#ifdef WITH_VERSION
int nvJitLinkVersion(unsigned *major, unsigned *minor) {
    *major = 14;
    *minor = 11;
    return 0;
}
#endif
