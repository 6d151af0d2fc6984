/* An NVML with three GPUs, the last of which has two MIG devices. Flags choose its behaviour:
 *
 *   DRIVER=n     the symbols and records of that driver: 418, 470, 580, or 900 for a future one
 *   VERSION="…"  the version that it reports
 *   LIBRARY="…"  the version of NVML, if it is not the driver's, as under WSL
 *   FAIL="…"     functions whose names start so give CODE, on the GPU FAIL_ON or on all
 *   ALL_ONES     metrics are all ones, and the calls succeed
 *   WIDE         the _v3 process record has 32 bytes
 *   GROWS=n      the compute list outgrows its buffer n times
 *   USER         setters are refused
 *   IDLE         GPU 1 has no load
 *   MIG_USER     the GPU with MIG hides its memory and processes, as it does from all but root
 *   FRAGILE      turning persistence off ends the GPU's handle
 *
 * The use of a handle that has ended aborts the process.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef VERSION
#define TEXT_OF(number) #number
#define VERSION_OF(driver) TEXT_OF(driver) ".95.05"
#define VERSION VERSION_OF(DRIVER)
#endif
#ifndef LIBRARY
#define LIBRARY VERSION
#endif
#ifndef IDLE
#define IDLE 0
#endif
#ifndef MIG_USER
#define MIG_USER 0
#endif
#ifndef FRAGILE
#define FRAGILE 0
#endif
#ifndef FAIL_ON
#define FAIL_ON -1
#endif
#ifdef ALL_ONES
#define OR_ONES(value) -1
#else
#define OR_ONES(value) (value)
#endif
#define FUTURE (DRIVER == 900)

typedef unsigned u32;
typedef unsigned long long u64;
enum { OK, UNINITIALIZED, INVALID, UNSUPPORTED, NO_PERMISSION, NOT_FOUND = 6, TOO_SMALL, TIMEOUT = 10, WRONG_RECORD = 25 };

typedef struct { u32 index, is_mig, persistent, compute_mode, limit, mig_pending, fan[2], policy[2], cleared, has_ended; } Gpu;
#define GPU(index, is_mig) {index, is_mig, 1, 0, 650000, index == 2, {41, 42}}
static Gpu gpus[] = {GPU(0, 0), GPU(1, 0), GPU(2, 0), GPU(3, 1), GPU(4, 1)};

/* The handle that lookups give for each, or null while it is removed. */
static Gpu *handles[] = {gpus, gpus + 1, gpus + 2, gpus + 3, gpus + 4};

static void renew(u32 index) {
    Gpu *old = handles[index];
    if (!old) return;
    handles[index] = memcpy(malloc(sizeof *old), old, sizeof *old);
    old->has_ended = 1;
}

static u32 index_of(Gpu *gpu) {
    if (gpu->has_ended) abort();
    return gpu->index;
}

/* Tests read these: the starts that no shutdown has matched, and the sets and samples not freed. */
int stand_in_starts, stand_in_objects;
/* And these: all the starts so far, and the flags of the latest. */
int stand_in_wakings, stand_in_flags;

static int fault(const char *function, int index) {
#ifdef FAIL
    if (!strncmp(function, FAIL, strlen(FAIL)) && (FAIL_ON < 0 || FAIL_ON == index)) return CODE;
#endif
    return OK;
}

#define ENTER(index) do { \
    if (!stand_in_starts) return UNINITIALIZED; \
    if (fault(__func__, index)) return fault(__func__, index); \
} while (0)
#define VERSIONED(record, number) \
    if ((record)->version != (sizeof *(record) | (number) << 24)) return WRONG_RECORD
/* A function of a GPU, with the body that follows its other parameters. */
#define DEVICE(name, parameters, ...) \
    int nvmlDevice##name(Gpu *gpu, SPREAD parameters) { ENTER(index_of(gpu)); __VA_ARGS__; return OK; }
/* One with no other parameter, and one of no GPU. */
#define ACTION(name, ...) int nvmlDevice##name(Gpu *gpu) { ENTER(index_of(gpu)); __VA_ARGS__; return OK; }
#define SYSTEM(name, parameters, ...) int nvml##name parameters { ENTER(-1); __VA_ARGS__; return OK; }
#define WORDS(to, ...) memcpy(to, (u32[]){__VA_ARGS__}, sizeof (u32[]){__VA_ARGS__})
#define NOT_THE_PARENT if (MIG_USER && gpu->index == 2) return NO_PERMISSION
#define SPREAD(...) __VA_ARGS__
#define NUMBER(name, type, value) DEVICE(name, (type *out), *out = OR_ONES(value))
#define NUMBER_OF(name, type, value) DEVICE(name, (u32 which, type *out), *out = OR_ONES(value))
#define PAIR(name, first, second) DEVICE(name, (u32 *a, u32 *b), *a = OR_ONES(first), *b = OR_ONES(second))
#define TEXT(name, ...) DEVICE(name, (char *out, u32 room), snprintf(out, room, __VA_ARGS__))
/* Goes on if `length` items fit, as most of NVML's lists do. */
#define FITS(count, length) do { \
    u32 room = *(count); \
    if (room < (*(count) = (length))) return TOO_SMALL; \
} while (0)

#include "system.h"
#include "metrics.h"
#include "lists.h"
#include "settings.h"
#include "administration.h"
#include "platform.h"
#include "vgpu.h"
