/* Getters of one value or record. Each answer is its own, and shows the arguments that it got. */
#define MIB (1ull << 20)

TEXT(GetName, gpu->index == 1 ? "Stand-in \xff\xfe" : "Stand-in %d", gpu->index)
TEXT(GetUUID, gpu->is_mig ? "MIG" UUID : "GPU" UUID, gpu->index)
TEXT(GetSerial, SERIAL, gpu->index)
TEXT(GetBoardPartNumber, "692-2G")
TEXT(GetVbiosVersion, "96.00.74")
TEXT(GetInforomImageVersion, "G520.0200")
DEVICE(GetInforomVersion, (u32 object, char *out, u32 room), snprintf(out, room, "7.%d", object))
DEVICE(GetCudaComputeCapability, (int *major, int *minor), *major = OR_ONES(FUTURE ? 15 : 9), *minor = OR_ONES(0))
NUMBER(GetIndex, u32, gpu->index)
NUMBER(GetBrand, u32, FUTURE ? 77 : 14)
NUMBER(GetBoardId, u32, 0x1900)
NUMBER(GetMinorNumber, u32, 7 - gpu->index)
NUMBER(GetVirtualizationMode, u32, 1)
NUMBER(GetDisplayMode, u32, 1)
NUMBER(GetDisplayActive, u32, 0)
NUMBER(GetInforomConfigurationChecksum, u32, 0xC0FFEE)
int nvmlDeviceValidateInforom(Gpu *gpu) { ENTER(gpu->index); return OK; }

/* The old call counts reserved memory as used. */
typedef struct { u64 total, free, used; } Memory;
DEVICE(GetMemoryInfo, (Memory *c), *c = (Memory){OR_ONES(81920 * MIB), OR_ONES(80420 * MIB), OR_ONES(1500 * MIB)})
DEVICE(GetBAR1MemoryInfo, (Memory *c), *c = (Memory){OR_ONES(256 * MIB), OR_ONES(250 * MIB), OR_ONES(6 * MIB)})
PAIR(GetEccMode, 1, 0)
DEVICE(GetTotalEccErrors, (u32 error, u32 period, u64 *out), *out = OR_ONES(100 + 10 * error + period))
DEVICE(GetMemoryErrorCounter, (u32 error, u32 period, u32 place, u64 *out), *out = OR_ONES(100 * place + 10 * error + period))
NUMBER(GetRetiredPagesPendingStatus, u32, 1)

DEVICE(GetUtilizationRates, (u32 *c), if (gpu->index == 2) return UNSUPPORTED; c[0] = OR_ONES(IDLE && gpu->index ? 0 : 87), c[1] = OR_ONES(33))
PAIR(GetEncoderUtilization, 11, 1100)
PAIR(GetDecoderUtilization, 12, 1200)
NUMBER_OF(GetEncoderCapacity, u32, 90 + which)
DEVICE(GetEncoderStats, (u32 *count, u32 *rate, u32 *latency), *count = OR_ONES(1), *rate = 60, *latency = 900)

NUMBER(GetPowerUsage, u32, 123456)
NUMBER(GetEnforcedPowerLimit, u32, 600000)
NUMBER(GetPowerManagementDefaultLimit, u32, 700000)
PAIR(GetPowerManagementLimitConstraints, 200000, 750000)
NUMBER(GetTotalEnergyConsumption, u64, 5000000000)
NUMBER_OF(GetTemperatureThreshold, u32, 95 - which)

NUMBER_OF(GetClockInfo, u32, 1000 + which)
NUMBER_OF(GetMaxClockInfo, u32, 2000 + which)
NUMBER_OF(GetMaxCustomerBoostClock, u32, 1900 + which)
PAIR(GetAutoBoostedClocksEnabled, 0, 1)
DEVICE(GetPerformanceState, (u32 *out), *out = OR_ONES(2) == 2 ? 2 : 32)

typedef struct { char old_id[16]; u32 domain, bus, device, ids, subsystem; char id[32]; } Pci;
#define PCI(c, index) (c)->domain = 1, (c)->bus = 0xA0 + (index), (c)->device = 3, (c)->ids = 0x233010DE, (c)->subsystem = 0x16C110DE
#define OLD_PCI(c, index) PCI(c, index), sprintf((c)->old_id, "0001:A%d:03.0", (index) % 8)
DEVICE(GetPciInfo, (Pci *c), OLD_PCI(c, gpu->index))
NUMBER(GetCurrPcieLinkGeneration, u32, 3)
NUMBER(GetCurrPcieLinkWidth, u32, 8)
NUMBER(GetMaxPcieLinkGeneration, u32, 4)
NUMBER(GetMaxPcieLinkWidth, u32, 16)
NUMBER_OF(GetPcieThroughput, u32, 500 + which)
NUMBER(GetPcieReplayCounter, u32, 6)

/* Port 1 is not wired, and a future GPU has more than the header allows. */
#define LINKS (FUTURE ? 40 : 3)
DEVICE(GetNvLinkState, (u32 link, u32 *out), if (link >= LINKS) return INVALID; if (link == 1) return UNSUPPORTED; *out = link == 0)
NUMBER_OF(GetNvLinkVersion, u32, FUTURE ? 50 : 6)
DEVICE(GetNvLinkCapability, (u32 link, u32 capability, u32 *out), *out = OR_ONES(link == 0 && capability == 2))
DEVICE(GetNvLinkErrorCounter, (u32 link, u32 counter, u64 *out), *out = OR_ONES(10 * link + counter + 20))
DEVICE(GetNvLinkRemotePciInfo, (u32 link, Pci *c), OLD_PCI(c, 1); c->domain = OR_ONES(1))
DEVICE(GetTopologyCommonAncestor, (Gpu *other, u32 *out), *out = OR_ONES(10 * other->index + 20))
DEVICE(OnSameBoard, (Gpu *other, int *out), *out = OR_ONES(other->index < 2))
DEVICE(GetP2PStatus, (Gpu *other, u32 capability, u32 *out), *out = OR_ONES(other->index + capability))
DEVICE(GetCpuAffinity, (u32 words, unsigned long *set), set[0] = 5, set[64 / 8 / sizeof *set] = 2)

#if DRIVER < 900
NUMBER_OF(GetTemperature, u32, which ? 0 : 45)
NUMBER(GetCurrentClocksThrottleReasons, u64, 4 | 32)
NUMBER(GetSupportedClocksThrottleReasons, u64, 511)
#endif

#if DRIVER >= 470
NUMBER(GetArchitecture, u32, FUTURE ? 42 : 9)
DEVICE(GetPciInfo_v3, (Pci *c), PCI(c, gpu->index), sprintf(c->id, BUS_ID, gpu->index))
DEVICE(GetNvLinkRemotePciInfo_v2, (u32 link, Pci *c), PCI(c, 1), sprintf(c->id, BUS_ID, 1); c->domain = OR_ONES(1))
NUMBER_OF(GetNvLinkRemoteDeviceType, u32, 2)
DEVICE(GetRemappedRows, (u32 *a, u32 *b, u32 *pending, u32 *failed), *a = OR_ONES(3), *b = 4, *pending = 1, *failed = 0)
DEVICE(GetCpuAffinityWithinScope, (u32 words, unsigned long *set, u32 scope), set[0] = 5 + 8 * scope, set[64 / 8 / sizeof *set] = 2)
DEVICE(GetMemoryAffinity, (u32 words, unsigned long *set, u32 scope), set[0] = 2 + scope)
NUMBER(GetGpcClkVfOffset, int, -1)
PAIR(GetGpcClkMinMaxVfOffset, -200, 300)
NUMBER(GetMemClkVfOffset, int, 19)
PAIR(GetMemClkMinMaxVfOffset, -400, 600)

PAIR(GetMigMode, gpu->index == 2, gpu->mig_pending)
NUMBER(GetMaxMigDeviceCount, u32, 7)
NUMBER(IsMigDeviceHandle, u32, gpu->is_mig)
#define MIG_ONLY if (!gpu->is_mig) return UNSUPPORTED
DEVICE(GetMigDeviceHandleByIndex, (u32 slot, Gpu **out), if (slot != 1 && slot != 4) return NOT_FOUND; *out = handles[3 + slot / 4])
DEVICE(GetDeviceHandleFromMigDeviceHandle, (Gpu **out), MIG_ONLY; *out = handles[2])
DEVICE(GetGpuInstanceId, (u32 *out), MIG_ONLY; *out = 10 + gpu->index)
DEVICE(GetComputeInstanceId, (u32 *out), MIG_ONLY; *out = 1)
DEVICE(GetAttributes, (u32 *c), MIG_ONLY; memcpy(c, (u32[]){16, 1, 2, 3, 4, 5}, 24))
#endif

#if DRIVER >= 580
DEVICE(GetAttributes_v2, (u32 *c), MIG_ONLY; memcpy(c, (u32[]){16, 1, 2, 3, 4, 5, 6, 7, 9856, 0}, 40))
DEVICE(GetGspFirmwareVersion, (char *out), strcpy(out, "580.1"))
DEVICE(GetLastBBXFlushTime, (u64 *time, unsigned long *duration), *time = OR_ONES(1700000000000000), *duration = 250)
NUMBER(GetNumGpuCores, u32, 16896)
NUMBER(GetModuleId, u32, 5)
NUMBER(GetNumaNodeId, u32, 9)
NUMBER(GetMemoryBusWidth, u32, 5120)
NUMBER(GetPowerSource, u32, 1)
NUMBER(GetBusType, u32, 2)
NUMBER(GetGpuMaxPcieLinkGeneration, u32, 5)
NUMBER(GetC2cModeInfoV, u32, 1)
PAIR(GetJpgUtilization, 13, 1300)
PAIR(GetOfaUtilization, 14, 1400)
NUMBER(GetCurrentClocksEventReasons, u64, 4 | 32 | (u64)FUTURE << 50)
NUMBER(GetSupportedClocksEventReasons, u64, 511)
DEVICE(GetMinMaxClockOfPState, (u32 clock, u32 state, u32 *a, u32 *b), *a = OR_ONES(300 + clock), *b = 1900 + state)

typedef struct { u32 version; u64 total, reserved, free, used; } Memory2;
typedef struct { u32 version; int a; } Record1;
typedef struct { u32 version; int a, b; } Record2;
typedef struct { u32 version, clock, state; int now, least, most; } Offset;
typedef struct { u32 version, domain, bus, device, ids, subsystem, base_class, sub_class; char id[32]; } PciExt;
DEVICE(GetMemoryInfo_v2, (Memory2 *c), VERSIONED(c, 2); NOT_THE_PARENT;
    if (gpu->is_mig) return *c = (Memory2){c->version, 9856 * MIB, 0, (9856 - gpu->index) * MIB, gpu->index * MIB}, OK;
    *c = (Memory2){c->version, OR_ONES(81920 * MIB), OR_ONES(500 * MIB), OR_ONES(80420 * MIB), OR_ONES(1000 * MIB)})
DEVICE(GetAddressingMode, (Record1 *c), VERSIONED(c, 1); c->a = OR_ONES(2))
DEVICE(GetRepairStatus, (Record2 *c), VERSIONED(c, 1); c->a = OR_ONES(1), c->b = 0)
DEVICE(GetTemperatureV, (Record2 *c), VERSIONED(c, 1); c->b = OR_ONES(c->a ? 0 : 45))
DEVICE(GetMarginTemperature, (Record1 *c), VERSIONED(c, 1); c->a = -3)
DEVICE(GetPciInfoExt, (PciExt *c), VERSIONED(c, 1); PCI(c, gpu->index), c->base_class = 3, c->sub_class = 2, sprintf(c->id, BUS_ID, gpu->index))
DEVICE(GetClockOffsets, (Offset *c), VERSIONED(c, 1); c->now = 10 * c->clock + c->state - 1, c->least = -200 - 100 * c->clock, c->most = 300 + 150 * c->clock)
DEVICE(GetThermalSettings, (u32 sensor, int *c), memcpy(c, (int[]){FUTURE ? 9 : 1, 1, -40, 127, 45, 1}, 24))
DEVICE(GetDynamicPstatesInfo, (u32 *c), memcpy(c + 1 + 4, (u32[]){1, 33, 60, 20}, 16))
#endif

#if FUTURE
DEVICE(GetRemappedRows_v2, (u32 *c), memcpy(c, (u32[]){3, 30, 4, 40, 1, 0}, 24))
#endif
