// One of the driver's compilers, which tells the stand-in driver its BRANCH.
int __cuda_CallJitEntryPoint(void) { return BRANCH; }
