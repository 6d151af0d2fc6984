/* A vGPU host with the types 11 and 12. The guest of vGPU 21 has no driver yet, and that of 22 has. */
#define TYPE(name, parameters, ...) SYSTEM(VgpuTypeGet##name, (u32 id, SPREAD parameters), if (id != 11 && id != 12) return INVALID; __VA_ARGS__)
#define VGPU(name, parameters, ...) SYSTEM(VgpuInstance##name, (u32 id, SPREAD parameters), if (id != 21 && id != 22) return NOT_FOUND; __VA_ARGS__)
#define TYPE_NUMBER(name, type, value) TYPE(name, (type *out), *out = OR_ONES(value))
#define VGPU_NUMBER(name, type, value) VGPU(Get##name, (type *out), *out = OR_ONES(value))
#define HAS_GUEST (id == 22)

SYSTEM(GetVgpuDriverCapabilities, (u32 which, u32 *out), *out = OR_ONES(which))
SYSTEM(GetVgpuVersion, (u32 *supported, u32 *current), WORDS(supported, 1, 9), WORDS(current, 2, 8))
SYSTEM(SetVgpuVersion, (u32 *c), NOTE(" %d %d", c[0], c[1]))
NUMBER(GetHostVgpuMode, u32, 1)
NUMBER_OF(GetVgpuCapabilities, u32, 100 * which)
DEVICE(GetSupportedVgpus, (u32 *count, u32 *list), FITS(count, 2); WORDS(list, 11, 12))
DEVICE(GetCreatableVgpus, (u32 *count, u32 *list), FITS(count, 1); *list = 12)
DEVICE(GetActiveVgpus, (u32 *count, u32 *list), FITS(count, 2); WORDS(list, 21, 22))

typedef struct { u64 end, total, time; u32 list; u64 target, preemption; } Run;
typedef struct { u32 engine, policy, mode, factor, timeslice, count; Run runs[200]; } Log;
DEVICE(GetVgpuSchedulerState, (u32 *c), WORDS(c, 2, 2, 33, 2000000))
DEVICE(GetVgpuSchedulerCapabilities, (u32 *c), WORDS(c, 1, 3, 0, 30000000, 1000000, 1, 960, 63, 60, 1))
DEVICE(GetVgpuSchedulerLog, (Log *c), c->count = 1, c->runs[0] = (Run){1, 2, 3, 4, 5, 6})
DEVICE(SetVgpuSchedulerState, (u32 *c), NOTE(" %d %d %d %d", c[0], c[1], c[2], c[3]))
#if FUTURE
typedef struct { u32 engine, policy, factor, timeslice, count; struct { Run run; u32 weight; } runs[200]; } Log2;
DEVICE(GetVgpuSchedulerState_v2, (u32 *c), if (*c != 1) return INVALID; WORDS(c + 1, 2, 33, 2000000))
DEVICE(GetVgpuSchedulerLog_v2, (Log2 *c), if (c->engine != 1) return INVALID; c->count = 1, c->runs[0].run = (Run){1, 2, 3, 4, 5, 6})
DEVICE(SetVgpuSchedulerState_v2, (u32 *c), NOTE(" %d %d %d %d", c[0], c[1], c[2], c[3]))
#endif

typedef struct { u32 version; u64 size; } Size;
TYPE(Name, (char *out, u32 *room), snprintf(out, *room, "GRID %dC", id))
TYPE(Class, (char *out, u32 *room), snprintf(out, *room, "Compute"))
TYPE(License, (char *out, u32 room), snprintf(out, room, "vCS,9.0"))
TYPE(DeviceID, (u64 *device, u64 *subsystem), *device = OR_ONES(0x233010DE), *subsystem = 0x179F10DE)
TYPE(Resolution, (u32 display, u32 *width, u32 *height), *width = OR_ONES(4096 + display), *height = 2400)
TYPE(BAR1Info, (Size *c), VERSIONED(c, 1); c->size = OR_ONES(256))
TYPE(Capabilities, (u32 which, u32 *out), *out = OR_ONES(which == 1))
TYPE_NUMBER(FramebufferSize, u64, id * 1024 * MIB)
TYPE_NUMBER(FbReservation, u64, 300 * MIB)
TYPE_NUMBER(GspHeapSize, u64, 40 * MIB)
TYPE_NUMBER(NumDisplayHeads, u32, 4)
TYPE_NUMBER(FrameRateLimit, u32, 60)
TYPE_NUMBER(MaxInstancesPerVm, u32, 16)
TYPE_NUMBER(GpuInstanceProfileId, u32, id == 12 ? 19 : -1)
SYSTEM(VgpuTypeGetMaxInstances, (Gpu *gpu, u32 id, u32 *out), *out = OR_ONES(80 / id + index_of(gpu)))

VGPU_NUMBER(Type, u32, id - 10)
VGPU_NUMBER(FbUsage, u64, id * MIB)
VGPU_NUMBER(EccMode, u32, 1)
VGPU_NUMBER(FrameRateLimit, u32, 45)
VGPU_NUMBER(GpuInstanceId, u32, HAS_GUEST ? 13 : -1)
VGPU_NUMBER(EncoderCapacity, u32, 75)
VGPU_NUMBER(AccountingMode, u32, 1)
VGPU(GetUUID, (char *out, u32 room), snprintf(out, room, "vgpu-%d", id))
VGPU(GetMdevUUID, (char *out, u32 room), snprintf(out, room, "mdev-%d", id))
VGPU(GetVmID, (char *out, u32 room, u32 *kind), snprintf(out, room, "machine-%d", id), *kind = 1)
VGPU(GetVmDriverVersion, (char *out, u32 room), snprintf(out, room, HAS_GUEST ? "580.1" : "Not Available"))
VGPU(GetGpuPciId, (char *out, u32 *room), snprintf(out, *room, "00000000:0%d:00.0", HAS_GUEST))
VGPU(GetPlacementId, (u32 *c), if (*c != (8 | 1 << 24)) return WRONG_RECORD; c[1] = HAS_GUEST ? 8 : 0xFFFF)
VGPU(GetRuntimeStateSize, (Size *c), VERSIONED(c, 1); c->size = OR_ONES(5 * MIB))
VGPU(GetEncoderStats, (u32 *count, u32 *rate, u32 *latency), *count = OR_ONES(1), *rate = 50, *latency = 700)
VGPU(GetEncoderSessions, (u32 *count, u32 *list), if (*count) WORDS(list, 6, 4000, id, 1, 1280, 720, 50, 700); *count = 1)
VGPU(GetFBCStats, (u32 *c), WORDS(c, OR_ONES(1), 25, 600))
VGPU(GetFBCSessions, (u32 *count, u32 *list), CAPTURES(count, list, id))
VGPU(GetAccountingPids, (u32 *count, u32 *list), FITS(count, 1); *list = 4000)
VGPU(GetAccountingStats, (u32 pid, Account *c), ACCOUNT(c, pid))
VGPU(SetEncoderCapacity, (u32 share), NOTE(" %d %d", id, share))
SYSTEM(VgpuInstanceClearAccountingPids, (u32 id), NOTE(" %d", id))

/* The record of vGPU 21 outgrows the first buffer. That of 22 fits pynvml's, which never grows. */
typedef struct { u32 version, revision, has_guest; char guest[80], host[80]; u32 reserved[7], protocol, size; char data[]; } Metadata;
VGPU(GetMetadata, (Metadata *c, u32 *size), u32 more = HAS_GUEST ? 4 : 9000; FITS(size, sizeof *c + more);
    *c = (Metadata){3, 1, HAS_GUEST, "580.1", "580.2", {0}, 7, more}, memset(c->data, 'x', more))

typedef struct { char is_licensed; struct { u32 year; short month, day, hour, minute, second; char status; } expiry; } License;
#define LICENSE(c) *(c) = HAS_GUEST ? (License){1, {2031, 2, 3, 4, 5, 6, 2}} : (License){0}
VGPU(GetLicenseInfo, (License *c), LICENSE(c))
#if DRIVER >= 580
VGPU(GetLicenseInfo_v2, (License *c), LICENSE(c), *(u32 *)(c + 1) = HAS_GUEST ? 5 : 0)
#endif
