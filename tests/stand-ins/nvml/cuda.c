/* A CUDA driver over the stand-in NVML's devices. Like the real one, it numbers them in an order
 * of its own, and CUDA_VISIBLE_DEVICES (here, a digit for each) picks from that order. */
#include <stdlib.h>
#include <string.h>

static const char ORDER[] = {1, 0, 4};

static const char *visible(void) { return getenv("CUDA_VISIBLE_DEVICES") ?: "012"; }

int cuInit(unsigned flags) { return *visible() ? 0 : 100; }
int cuDriverGetVersion(int *version) { return *version = 13000, 0; }
int cuDeviceGetCount(int *count) { return *count = strlen(visible()), 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = visible()[ordinal] - '0', 0; }

int cuDeviceGetUuid_v2(char *uuid, int device) {
    memcpy(uuid, "\xf0\xe1\xd2\xc3\xb4\xa5\x96\x87\x78\x69\x5a\x4b\x3c\x2d\x1e", 15);
    uuid[15] = ORDER[device];
    return 0;
}
