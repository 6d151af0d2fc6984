// An NVML with one GPU. INIT is what starting it returns.
#ifndef INIT
#define INIT 0
#endif

static int gpu;

int nvmlInit_v2(void) { return INIT; }
int nvmlShutdown(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = 1, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { return *device = &gpu, 0; }
