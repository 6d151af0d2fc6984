/* What can be set, with the getters that show it. Only GPU 0 has fans. */
#ifdef USER
#define ROOT return NO_PERMISSION
#else
#define ROOT
#endif
#define SETTER(name, parameters, ...) DEVICE(name, parameters, ROOT; __VA_ARGS__)
#define HAS_FAN(fan) if (gpu->index || (fan) > 1) return INVALID
#define SET_LIMIT(milliwatts) if (milliwatts < 200000 || milliwatts > 750000) return INVALID; gpu->limit = milliwatts

NUMBER(GetPersistenceMode, u32, gpu->persistent)
NUMBER(GetComputeMode, u32, gpu->compute_mode)
NUMBER(GetPowerManagementLimit, u32, gpu->limit)
DEVICE(GetFanSpeed, (u32 *out), if (gpu->index) return UNSUPPORTED; *out = OR_ONES(gpu->fan[0]))
SETTER(SetPersistenceMode, (u32 mode), gpu->persistent = mode;
    if (FRAGILE && !mode) renew(gpu->index);
    if (FRAGILE && !mode && gpu->index == 2) renew(3), renew(4))
SETTER(SetComputeMode, (u32 mode), gpu->compute_mode = mode)

int stand_in_bound;
int nvmlDeviceSetCpuAffinity(Gpu *gpu) { ENTER(gpu->index); stand_in_bound = 1; return OK; }
int nvmlDeviceClearCpuAffinity(Gpu *gpu) { ENTER(gpu->index); stand_in_bound = 0; return OK; }

#if DRIVER >= 470
DEVICE(GetFanSpeed_v2, (u32 fan, u32 *out), HAS_FAN(fan); *out = OR_ONES(gpu->fan[fan]))
/* GPU 0 has processes, so its mode can't take effect. */
SETTER(SetMigMode, (u32 mode, u32 *activation), gpu->mig_pending = mode, *activation = gpu->index ? OK : 19)
#endif

#if DRIVER < 580
SETTER(SetPowerManagementLimit, (u32 limit), SET_LIMIT(limit))
#else
typedef struct { u32 version; unsigned char scope; u32 limit; } Limit;
typedef struct { u32 version, fan, signal, targets; } Cooler;
SETTER(SetPowerManagementLimit_v2, (Limit *c), VERSIONED(c, 2); if (c->scope) return UNSUPPORTED; SET_LIMIT(c->limit))
SETTER(ClearFieldValues, (int count, Field *list), gpu->cleared = list->id, list->result = list->id > 310 ? UNSUPPORTED : OK)
DEVICE(GetNumFans, (u32 *out), *out = gpu->index ? 0 : 2)
DEVICE(GetFanSpeedRPM, (Record2 *c), VERSIONED(c, 1); HAS_FAN(c->a); c->b = OR_ONES(1500 + c->a))
DEVICE(GetCoolerInfo, (Cooler *c), VERSIONED(c, 1); HAS_FAN(c->fan); c->signal = 2, c->targets = 2 << c->fan)
NUMBER_OF(GetTargetFanSpeed, u32, 50 + which)
PAIR(GetMinMaxFanSpeed, 30, 100)
DEVICE(GetFanControlPolicy_v2, (u32 fan, u32 *out), HAS_FAN(fan); *out = OR_ONES(gpu->policy[fan]))
SETTER(SetFanSpeed_v2, (u32 fan, u32 speed), HAS_FAN(fan); gpu->fan[fan] = speed, gpu->policy[fan] = 1)
SETTER(SetDefaultFanSpeed_v2, (u32 fan), HAS_FAN(fan); gpu->fan[fan] = 41 + fan, gpu->policy[fan] = 0)
SETTER(SetFanControlPolicy, (u32 fan, u32 policy), HAS_FAN(fan); gpu->policy[fan] = policy)
#endif
