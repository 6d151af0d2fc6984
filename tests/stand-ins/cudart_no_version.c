/* A runtime whose version call fails, as CUDA 13's does under Wine with no driver. */

int cudaRuntimeGetVersion(int *version) { return 35; }

#ifdef CUDA_12
int cudaGetDeviceProperties_v2(void *properties, int device) { return 35; }
#endif
