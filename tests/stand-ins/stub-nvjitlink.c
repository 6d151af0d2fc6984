/* Like a toolkit's stub: it has the real names, and every call fails in the same way. */
#define STUB(name) \
    int __nvJitLink##name##_12_0(void) { return 6; }

STUB(Create)
STUB(Destroy)
STUB(AddData)
STUB(AddFile)
STUB(Complete)
STUB(GetLinkedCubinSize)
STUB(GetLinkedCubin)
STUB(GetErrorLogSize)
STUB(GetErrorLog)
