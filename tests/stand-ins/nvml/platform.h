/* Getters for accounting, capture, modes, MIG profiles, the fabric, confidential computing and units. */
DEVICE(GetClock, (u32 clock, u32 id, u32 *out), *out = OR_ONES(1100 + 100 * id + clock))
NUMBER_OF(GetApplicationsClock, u32, 1200 + which)
NUMBER_OF(GetDefaultApplicationsClock, u32, 1300 + which)
DEVICE(GetViolationStatus, (u32 limit, u64 *c), c[0] = NOW, c[1] = OR_ONES(7000 + limit))
typedef struct { u32 version; char text[2048]; } Modes;
DEVICE(GetPerformanceModes, (Modes *c), VERSIONED(c, 1); strcpy(c->text, "perf=0, nvclock=345;"))
NUMBER(GetPowerManagementMode, u32, 1)
DEVICE(GetPowerMizerMode_v1, (u32 *c), WORDS(c, OR_ONES(2), 0, 6))
PAIR(GetGspFirmwareMode, 1, 0)
NUMBER(GetMultiGpuBoard, u32, 1)
NUMBER(GetPcieSpeed, u32, 8000)
NUMBER(GetPcieLinkMaxSpeed, u32, 5)
NUMBER(GetIrqNum, u32, 141)
DEVICE(GetBridgeChipInfo, (u32 *c), *(char *)c = 2, WORDS(c + 1, 1, 17, 0, 0))
PAIR(GetDriverModel, 1, 2)
PAIR(GetGpuOperationMode, 2, 1)
NUMBER_OF(GetAPIRestriction, u32, which)
int nvmlGpmQueryIfStreamingEnabled(Gpu *gpu, u32 *out) { ENTER(index_of(gpu)); *out = OR_ONES(1); return OK; }
SYSTEM(SystemGetNvlinkBwMode, (u32 *out), *out = OR_ONES(3))
SYSTEM(GetExcludedDeviceCount, (u32 *out), *out = 1)
typedef struct { Pci pci; char uuid[80]; } Excluded;
SYSTEM(GetExcludedDeviceInfoByIndex, (u32 index, Excluded *c), PCI(&c->pci, 7), sprintf(c->pci.id, BUS_ID, 7), sprintf(c->uuid, "GPU" UUID, 7))

/* Process 4000 has ended, and the others still run. */
typedef struct { u32 gpu, memory; u64 peak, time, start; u32 is_running; } Account;
#define ACCOUNT(c, pid) if (pid < 4000) return NOT_FOUND; \
    *c = pid == 4000 ? (Account){70, 20, 9 * MIB, 1500, NOW, 0} : (Account){-1, -1, -1, 0, NOW, 1}
NUMBER(GetAccountingMode, u32, 1)
NUMBER(GetAccountingBufferSize, u32, 4000)
DEVICE(GetAccountingPids, (u32 *count, u32 *list), FITS(count, 2); WORDS(list, 4000, 4001))
DEVICE(GetAccountingStats, (u32 pid, Account *c), ACCOUNT(c, pid))

#define CAPTURES(count, list, vgpu) if (*count) WORDS(list, 9, 4000, vgpu, 1, 2, 5, 4096, 2160, 1920, 1080, 30, 800); *count = 1
DEVICE(GetFBCStats, (u32 *c), WORDS(c, OR_ONES(1), 30, 800))
DEVICE(GetFBCSessions, (u32 *count, u32 *list), CAPTURES(count, list, 0))

/* The GPU has profiles 0 and 4. Like the real one, the list of places ignores its room. */
#define PROFILE(c, kind) if (kind != 0 && kind != 4) return kind > 9 ? INVALID : UNSUPPORTED; \
    WORDS(c, 19 - kind, 1, 1 + kind, 7 - kind, 16, 2, 3, 4, 5, 6)
#define PLACES(suffix) DEVICE(GetGpuInstancePossiblePlacements##suffix, (u32 id, u32 *list, u32 *count), \
    if (id != 19) return INVALID; if (list) WORDS(list, 0, 1, 4, 2); *count = 2)
DEVICE(GetGpuInstanceProfileInfo, (u32 kind, u32 *c), PROFILE(c, kind); ((u64 *)c)[5] = 9856)
PLACES()

/* GPU 0 has joined, GPU 1 waits for the fabric manager, GPU 2 has failed, and a MIG device has no fabric. */
typedef struct { char cluster[16]; u32 status, clique; char state; } Fabric;
#define FABRIC(c) *(c) = (Fabric){{1, [15] = 2}, gpu->index == 2 ? 10 : 0, 77, gpu->is_mig ? 0 : gpu->index == 1 ? 2 : 3}
DEVICE(GetGpuFabricInfo, (Fabric *c), FABRIC(c))

SYSTEM(SystemGetConfComputeCapabilities, (u32 *c), WORDS(c, OR_ONES(2), 1))
SYSTEM(SystemGetConfComputeState, (u32 *c), WORDS(c, OR_ONES(2), 1, 0))
SYSTEM(SystemGetConfComputeGpusReadyState, (u32 *out), *out = OR_ONES(1))
typedef struct { u32 size, attestation_size; char chain[4096], attestation[5120]; } Certificates;
typedef struct { u32 has_cec, size, cec_size; char nonce[32], report[8192], cec[4096]; } Report;
DEVICE(GetConfComputeGpuCertificate, (Certificates *c), c->size = OR_ONES(2), c->attestation_size = 3, strcpy(c->chain, "abc"), strcpy(c->attestation, "wxyz"))
DEVICE(GetConfComputeGpuAttestationReport, (Report *c), c->has_cec = 1, c->size = OR_ONES(3), c->cec_size = 1, memcpy(c->report, c->nonce, 32), *c->cec = 9)

#if DRIVER >= 580
PAIR(GetDriverModel_v2, 1, 2)
PLACES(_v2)
typedef struct { u32 version, numbers[10]; u64 memory; char name[96]; } Profile;
DEVICE(GetGpuInstanceProfileInfoV, (u32 kind, Profile *c), VERSIONED(c, 2); PROFILE(c->numbers, kind); c->memory = 9856, sprintf(c->name, "MIG %dg", 1 + kind))
typedef struct { u32 version, environment, feature, tools, multi_gpu; } Confidential;
SYSTEM(SystemGetConfComputeSettings, (Confidential *c), VERSIONED(c, 1); WORDS(&c->environment, OR_ONES(2), 1, 0, 1))
#endif
#if DRIVER >= 470
typedef struct { u32 version; Fabric fabric; u32 mask; char summary; } FabricV;
DEVICE(GetGpuFabricInfoV, (FabricV *c),
    if (c->version != (DRIVER >= 580 ? 40 | 3 << 24 : 36 | 2 << 24)) return WRONG_RECORD;
    FABRIC(&c->fabric), c->mask = 0xAA;
    if (DRIVER >= 580) c->summary = 3)
#endif

static int unit;
#define UNIT(name, parameters, ...) SYSTEM(Unit##name, (int *handle, SPREAD parameters), if (handle != &unit) abort(); __VA_ARGS__)
typedef struct { char text[256]; u32 numbers[]; } Status;
SYSTEM(UnitGetCount, (u32 *out), *out = 1)
SYSTEM(UnitGetHandleByIndex, (u32 index, int **out), if (index) return INVALID; *out = &unit)
SYSTEM(SystemGetHicVersion, (u32 *count, u32 *list), if (!list) return INVALID; FITS(count, 1); *list = 4, strcpy((char *)(list + 1), "1.7"))
UNIT(GetUnitInfo, (char (*c)[96]), strcpy(c[0], "S2050"), strcpy(c[1], "920"), strcpy(c[2], "0331"), strcpy(c[3], "6.2"))
UNIT(GetDevices, (u32 *count, Gpu **list), if (!list) return INVALID; FITS(count, 2); list[0] = handles[1], list[1] = handles[2])
UNIT(GetTemperature, (u32 sensor, u32 *out), *out = OR_ONES(20 + sensor))
UNIT(GetFanSpeedInfo, (u32 *c), WORDS(c, 3000, 0, 12, 1), c[48] = OR_ONES(2))
UNIT(GetPsuInfo, (Status *c), strcpy(c->text, "Normal"), WORDS(c->numbers, 50, 12, 600))
UNIT(GetLedState, (Status *c), strcpy(c->text, "Fan"), c->numbers[0] = 1)
UNIT(SetLedState, (u32 color), NOTE(" %d", color))
