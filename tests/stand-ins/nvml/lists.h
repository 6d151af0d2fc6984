/* Processes, samples, fields and the other lists. */
#ifndef GROWS
#define GROWS 0
#endif
#define NOW 1700000000000000ull

/* Writes records of `size` bytes for the processes from `first` on. Process 4001 has no figure. */
static int processes(u32 first, u32 length, size_t size, u32 *count, char *list) {
    FITS(count, length);
    for (u32 pid = first; pid < first + length; pid++, list += size) {
        struct { u32 pid; u64 memory; u32 gpu_instance, compute_instance; u64 more; } record =
            {pid, pid == 4001 ? -1 : (pid - 3999) * MIB, pid == 4000 ? 13 : -1, pid == 4000 ? 1 : -1, 77};
        memcpy(list, &record, size);
    }
    return OK;
}

static u32 compute_length(u32 room) {
    static u32 length = 3, growths = GROWS;
    return growths && growths-- ? length = room + 1 : length;
}

#define PROCESSES(suffix, size) \
    DEVICE(GetComputeRunningProcesses##suffix, (u32 *count, char *list), \
        NOT_THE_PARENT; return processes(4000, gpu->index ? gpu->index == 2 || gpu->index == 3 : compute_length(*count), size, count, list)) \
    DEVICE(GetGraphicsRunningProcesses##suffix, (u32 *count, char *list), \
        return processes(4002, gpu->index ? 0 : 2, size, count, list))
#define MPS(suffix, size) \
    DEVICE(GetMPSComputeRunningProcesses##suffix, (u32 *count, char *list), \
        return processes(4004, !gpu->index, size, count, list))

PROCESSES(, 16)
#if DRIVER >= 470
MPS(, 16)
PROCESSES(_v2, 24)
#endif
#if DRIVER >= 580 && defined WIDE
PROCESSES(_v3, 32)
MPS(_v3, 32)
#elif DRIVER >= 580
PROCESSES(_v3, 24)
MPS(_v3, 24)
#endif

typedef struct { u32 pid; u64 time; u32 gpu, memory, encoder, decoder; } Share;
DEVICE(GetProcessUtilization, (Share *list, u32 *count, u64 since),
    if (since >= NOW) return NOT_FOUND;
    FITS(count, 2);
    list[0] = (Share){4000, NOW, 80, 30, 2, -1})

/* Like the real one, this cuts the list to the room that it is given. */
typedef struct { u64 time; u32 value; } Sample;
DEVICE(GetSamples, (u32 kind, u64 since, u32 *type, u32 *count, Sample *list),
    if (since > NOW) return NOT_FOUND;
    *type = FUTURE ? 60 : 1;
    if (!list || *count > 2) *count = 2;
    for (u32 i = 0; list && i < *count; i++) list[i] = (Sample){NOW + i, 10 * kind + i})

DEVICE(GetEncoderSessions, (u32 *count, u32 *list),
    if (!*count) return *count = 1, OK;
    *count = 1, memcpy(list, (u32[]){8, 4000, 0, 1, 1920, 1080, 60, 900}, 32))
DEVICE(GetRetiredPages, (u32 cause, u32 *count, u64 *addresses), FITS(count, 1); *addresses = 0x1000 + cause)
DEVICE(GetSupportedMemoryClocks, (u32 *count, u32 *list), FITS(count, 2); list[0] = 2619, list[1] = 1593)
DEVICE(GetSupportedGraphicsClocks, (u32 memory, u32 *count, u32 *list), FITS(count, 2); list[0] = memory - 639, list[1] = 345)
DEVICE(GetTopologyNearestGpus, (u32 level, u32 *count, Gpu **list), if (*count) *list = gpus + level / 25; *count = 1)

int nvmlSystemGetTopologyGpuSet(u32 cpu, u32 *count, Gpu **list) {
    ENTER(-1);
    if (*count) list[0] = gpus, list[1] = gpus + 2;
    *count = 2;
    return OK;
}

/* A field's value is 1000 times its number as this driver got it, plus its scope. */
typedef struct { u32 id, scope; long long time, latency; u32 type, result; union { u64 number; double real; int small; }; } Field;

static void read_field(Gpu *gpu, Field *c) {
    *c = (Field){c->id, c->scope, NOW, 12, 3, c->id > 310 ? UNSUPPORTED : OK, {OR_ONES(1000 * c->id + c->scope)}};
    if (gpu->cleared == c->id) c->number = 0;
    if (c->id == 82) c->type = 1, c->number = OR_ONES(gpu->index ? 0 : 52);
    if (c->id == 91) c->type = 1, c->number = LINKS;
    if (c->id == 194) c->type = 5, c->small = -2;
    if (c->id == 258) c->type = 0, c->real = 99.5;
}

DEVICE(GetFieldValues, (int count, Field *list), if (count < 1) return INVALID; while (count--) read_field(gpu, list++))

#if DRIVER >= 470
DEVICE(GetRetiredPages_v2, (u32 cause, u32 *count, u64 *addresses, u64 *times), FITS(count, 1); *addresses = 0x1000 + cause, *times = 1234)
#endif

#if DRIVER >= 580
DEVICE(GetSupportedPerformanceStates, (u32 *list, u32 bytes), for (u32 i = 0; i < bytes / 4; i++) list[i] = i < 2 ? 8 * i : 32)

/* A sample is the count of those taken so far, times the GPU instance if there is one. */
typedef struct { u32 id, result; double value; char *names[3]; } Metric;
typedef struct { u32 version, count; u32 *first, *second; Metric metrics[FUTURE ? 900 : 98]; } Metrics;
static u32 samples[64], allocated, taken;
int nvmlGpmQueryDeviceSupport(Gpu *gpu, u32 *c) { ENTER(gpu->index); c[1] = OR_ONES(1); return c[0] == 1 ? OK : WRONG_RECORD; }
int nvmlGpmSampleAlloc(u32 **out) { ENTER(-1); *out = samples + allocated++ % 64; stand_in_objects++; return OK; }
int nvmlGpmSampleFree(u32 *sample) { stand_in_objects--; return stand_in_starts ? OK : UNINITIALIZED; }
int nvmlGpmSampleGet(Gpu *gpu, u32 *sample) { ENTER(index_of(gpu)); *sample = ++taken; return gpu->is_mig ? INVALID : OK; }
int nvmlGpmMigSampleGet(Gpu *gpu, u32 instance, u32 *sample) { ENTER(index_of(gpu)); *sample = ++taken * instance; return gpu->is_mig ? INVALID : OK; }

int nvmlGpmMetricsGet(Metrics *c) {
    ENTER(-1);
    size_t room = sizeof c->metrics / sizeof *c->metrics;
    if (c->version != 1 || c->count > room) return INVALID;
    memset(c->metrics + c->count, 0, (room - c->count) * sizeof *c->metrics);
    for (Metric *metric = c->metrics; metric < c->metrics + c->count; metric++) {
        metric->result = metric->id == 11 ? UNSUPPORTED : OK;
        metric->value = metric->id + ((double)*c->second - *c->first) / 2;
    }
    return OK;
}
#endif
