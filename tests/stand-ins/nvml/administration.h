/* The rarer setters. Each notes the call that it got, as text that tests read. */
char stand_in_call[256];
#define NOTE(format, ...) ROOT; snprintf(stand_in_call, sizeof stand_in_call, "%s" format, __func__ + 4, ##__VA_ARGS__)
#define SET_0(name) ACTION(name, NOTE(""))
#define SET_1(name) DEVICE(name, (int a), NOTE(" %d", a))
#define SET_2(name) DEVICE(name, (int a, int b), NOTE(" %d %d", a, b))

SET_0(ClearAccountingPids) SET_0(ResetApplicationsClocks) SET_0(ResetGpuLockedClocks) SET_0(ResetMemoryLockedClocks)
SET_1(ClearEccErrorCounts) SET_1(ResetNvLinkErrorCounters) SET_1(SetAccountingMode) SET_1(SetAutoBoostedClocksEnabled)
SET_1(SetEccMode) SET_1(SetGpcClkVfOffset) SET_1(SetGpuOperationMode) SET_1(SetMemClkVfOffset)
SET_2(SetAPIRestriction) SET_2(SetApplicationsClocks) SET_2(SetDefaultAutoBoostedClocksEnabled) SET_2(SetDriverModel)
SET_2(SetGpuLockedClocks) SET_2(SetMemoryLockedClocks) SET_2(SetVgpuCapabilities)
DEVICE(SetTemperatureThreshold, (u32 which, int *degrees), NOTE(" %d %d", which, *degrees))
DEVICE(SetPowerMizerMode_v1, (u32 *c), NOTE(" %d", c[1]))
SYSTEM(GpmSetStreamingEnabled, (Gpu *gpu, u32 state), NOTE(" %d", state))
SYSTEM(SystemSetNvlinkBwMode, (u32 mode), NOTE(" %d", mode))
SYSTEM(SystemSetConfComputeGpusReadyState, (u32 state), NOTE(" %d", state))
#if DRIVER >= 580
DEVICE(SetClockOffsets, (Offset *c), VERSIONED(c, 1); NOTE(" %d %d %d", c->clock, c->state, c->now))
#endif

/* Each of the three that change the set of GPUs ends every handle. */
static u32 draining[3];
static Gpu *removed[3];
#define AT(c) u32 index = (c)->bus - 0xA0; if ((c)->domain != 1 || index > 2 || (c)->device != 3) return INVALID
static void renew_all(void) { for (u32 index = 0; index < 5; index++) renew(index); }

SYSTEM(DeviceQueryDrainState, (Pci *c, u32 *out), AT(c); *out = draining[index])
SYSTEM(DeviceModifyDrainState, (Pci *c, u32 state), AT(c); NOTE(" %s %s %d", c->id, c->old_id, state); draining[index] = state; renew_all())
SYSTEM(DeviceRemoveGpu_v2, (Pci *c, u32 gpu, u32 link), AT(c); NOTE(" %d %d", gpu, link);
    renew_all(), removed[index] = handles[index], handles[index] = NULL)
SYSTEM(DeviceDiscoverGpus, (Pci *c), NOTE(" %x", c->bus);
    for (u32 index = 0; index < 3; index++) handles[index] = handles[index] ?: removed[index];
    renew_all())
