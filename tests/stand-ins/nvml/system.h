/* Starting, versions, lookup and events. */
static int start(const char *function) {
    if (fault(function, -1)) return fault(function, -1);
    __sync_fetch_and_add(&stand_in_starts, 1);
    __sync_fetch_and_add(&stand_in_wakings, 1);
    return OK;
}

static int by_index(u32 index, Gpu **gpu) { return index < 3 && handles[index] ? (*gpu = handles[index], OK) : INVALID; }

static int by_text(const char *format, int first, int end, const char *text, Gpu **gpu) {
    for (int index = first; index < end; index++) {
        char own[96];
        snprintf(own, sizeof own, format, index);
        if (!strcmp(own, text) && handles[index]) return *gpu = handles[index], OK;
    }
    return NOT_FOUND;
}

#define UUID "-f0e1d2c3-b4a5-9687-7869-5a4b3c2d1e0%d"
#define BUS_ID "00000001:A%d:03.0"
#define SERIAL "165000%d"

#if DRIVER == 418
int nvmlInit(void) { return start(__func__); }
int nvmlDeviceGetCount(u32 *count) { ENTER(-1); *count = 3; return OK; }
int nvmlDeviceGetHandleByIndex(u32 index, Gpu **gpu) { ENTER(index); return by_index(index, gpu); }
int nvmlDeviceGetHandleByPciBusId(char *id, Gpu **gpu) { ENTER(-1); return by_text(BUS_ID, 0, 3, id, gpu); }
#else
int nvmlInit_v2(void) { return start(__func__); }
int nvmlInitWithFlags(u32 flags) { return stand_in_flags = flags, start(__func__); }
int nvmlDeviceGetCount_v2(u32 *count) { ENTER(-1); *count = 3; return OK; }
int nvmlDeviceGetHandleByIndex_v2(u32 index, Gpu **gpu) { ENTER(index); return by_index(index, gpu); }
int nvmlDeviceGetHandleByPciBusId_v2(char *id, Gpu **gpu) { ENTER(-1); return by_text(BUS_ID, 0, 3, id, gpu); }
int nvmlSystemGetCudaDriverVersion_v2(int *version) { ENTER(-1); *version = 13020; return OK; }
#endif
int nvmlShutdown(void) { ENTER(-1); __sync_fetch_and_sub(&stand_in_starts, 1); return OK; }
int nvmlSystemGetCudaDriverVersion(int *version) { ENTER(-1); *version = 10010; return OK; }
int nvmlSystemGetDriverVersion(char *out, u32 room) { ENTER(-1); snprintf(out, room, "%s", VERSION); return OK; }
int nvmlSystemGetNVMLVersion(char *out, u32 room) { ENTER(-1); snprintf(out, room, "13.%s", LIBRARY); return OK; }
int nvmlDeviceGetHandleBySerial(char *serial, Gpu **gpu) { ENTER(-1); return by_text(SERIAL, 0, 3, serial, gpu); }

int nvmlDeviceGetHandleByUUID(char *uuid, Gpu **gpu) {
    ENTER(-1);
    return by_text("GPU" UUID, 0, 3, uuid, gpu) ? by_text("MIG" UUID, 3, 5, uuid, gpu) : OK;
}

/* Process 4001 is the host's, and so has no name here. */
int nvmlSystemGetProcessName(u32 pid, char *out, u32 room) {
    ENTER(-1);
    if (pid == 4001) return NOT_FOUND;
    snprintf(out, room, pid == 4002 ? "evil\033[2J" : "/usr/bin/train");
    return OK;
}

/* Each wait first wakes early once, as after a signal. Then comes what was registered, once. */
static struct Set { Gpu *gpu; u64 kinds; int woke; } set;

static int next_event(struct Set *from, u32 milliseconds, u64 *kinds) {
    if (!from->woke++) return TIMEOUT;
    *kinds = from->kinds, from->kinds = 0;
    if (*kinds) return OK;
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
    return TIMEOUT;
}

typedef struct { Gpu *gpu; u64 kind, data; u32 gpu_instance, compute_instance; } Event;
int nvmlEventSetCreate(struct Set **out) { ENTER(-1); *out = &set; stand_in_objects++; return OK; }
int nvmlEventSetFree(struct Set *gone) { ENTER(-1); stand_in_objects -= gone == &set; return OK; }
DEVICE(RegisterEvents, (u64 kinds, struct Set *to), to->gpu = gpu, to->kinds = kinds)
NUMBER(GetSupportedEventTypes, u64, FUTURE ? 8 | 1ull << 40 : 8 | 16)

int nvmlEventSetWait(struct Set *from, Event *event, u32 milliseconds) {
    ENTER(-1);
    event->gpu = from->gpu, event->data = 79;
    return next_event(from, milliseconds, &event->kind);
}

#if DRIVER >= 470
int nvmlEventSetWait_v2(struct Set *from, Event *event, u32 milliseconds) {
    ENTER(-1);
    event->gpu = from->gpu, event->data = 79, event->gpu_instance = 5, event->compute_instance = -1;
    return next_event(from, milliseconds, &event->kind);
}
#endif

#if DRIVER >= 580
static struct Set system_set;
typedef struct { u32 version; char branch[80]; } Branch;
typedef struct { u32 version; struct Set *set; } SetRequest;
typedef struct { u32 version; u64 kinds; struct Set *set; } RegisterRequest;
typedef struct { u32 version, milliseconds; struct Set *set; struct { u64 kind; u32 gpu; } *events; u32 room, count; } WaitRequest;
int nvmlSystemGetDriverBranch(Branch *c, u32 room) { ENTER(-1); VERSIONED(c, 1); snprintf(c->branch, room, "r580_00"); return OK; }
int nvmlSystemEventSetCreate(SetRequest *c) { ENTER(-1); VERSIONED(c, 1); c->set = &system_set; stand_in_objects++; return OK; }
int nvmlSystemEventSetFree(SetRequest *c) { ENTER(-1); VERSIONED(c, 1); stand_in_objects -= c->set == &system_set; return OK; }
int nvmlSystemRegisterEvents(RegisterRequest *c) { ENTER(-1); VERSIONED(c, 1); c->set->kinds = c->kinds; return OK; }

int nvmlSystemEventSetWait(WaitRequest *c) {
    ENTER(-1);
    VERSIONED(c, 1);
    int result = next_event(c->set, c->milliseconds, &c->events->kind);
    c->events->gpu = 0x0001A103, c->count = result == OK;
    return result;
}
#endif
