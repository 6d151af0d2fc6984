// A driver for CUDA VERSION that has the GPUs in ARCHES, such as 80,90, and does nothing else.
static const int arches[] = {ARCHES};

int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { return *version = VERSION, 0; }
int cuDeviceGetCount(int *count) { return *count = sizeof arches / sizeof *arches, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetAttribute(int *value, int which, int device) {
    return *value = which == 75 ? arches[device] / 10 : arches[device] % 10, 0;
}
