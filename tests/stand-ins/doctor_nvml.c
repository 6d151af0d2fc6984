// An NVML with one GPU. INIT is what starting it returns, MODE its compute mode, and MIG
// whether MIG is on, with no instance. HANDLE and MEMORY are what asking for those returns.
#ifndef INIT
#define INIT 0
#endif
#ifndef HANDLE
#define HANDLE 0
#endif

static int gpu;

int nvmlInit_v2(void) { return INIT; }
int nvmlShutdown(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = 1, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { return *device = &gpu, HANDLE; }

#ifdef MEMORY
int nvmlDeviceGetMemoryInfo_v2(void *device, void *memory) { return MEMORY; }
#endif

#ifdef MODE
int nvmlDeviceGetComputeMode(void *device, int *mode) { return *mode = MODE, 0; }

int nvmlDeviceGetComputeRunningProcesses_v2(void *device, unsigned *count, unsigned *pid) {
    int has_room = *count > 0;
    *count = 1;
    return has_room ? *pid = 4321, 0 : 7;
}
#endif

#ifdef MIG
int nvmlDeviceGetMigMode(void *device, unsigned *now, unsigned *next) { return *now = *next = MIG, 0; }
int nvmlDeviceGetMaxMigDeviceCount(void *device, unsigned *count) { return *count = 7, 0; }
int nvmlDeviceGetMigDeviceHandleByIndex(void *device, unsigned index, void **instance) { return 6; }
#endif
