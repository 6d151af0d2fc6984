/* An NVML with old symbols only. Each fills as many bytes as its record had in its day. */
#include <string.h>

static int fill(void *record, size_t size) {
    memset(record, 1, size);
    return 0;
}

int nvmlDeviceGetPciInfo_v2(void *device, void *pci) { return fill(pci, 52); }
int nvmlEventSetWait(void *set, void *event, unsigned timeout) { return fill(event, 24); }
int nvmlComputeInstanceGetInfo(void *instance, void *info) { return fill(info, 24); }
int nvmlDeviceGetGridLicensableFeatures(void *device, void *list) { return fill(list, 8 + 3 * 136); }
int nvmlDeviceGetGridLicensableFeatures_v2(void *device, void *list) { return fill(list, 8 + 3 * 264); }
int nvmlDeviceGetGridLicensableFeatures_v3(void *device, void *list) { return fill(list, 8 + 3 * 268); }
int nvmlDeviceGetComputeRunningProcesses(void *device, unsigned *count, void *list) { return fill(list, 16); }
int nvmlDeviceGetComputeRunningProcesses_v2(void *device, unsigned *count, void *list) { return fill(list, 24); }
