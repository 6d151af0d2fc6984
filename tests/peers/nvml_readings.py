"""Prints what pynvml reads from the first GPU, under the names of `gpu/system/readings.rs`.

Each reading is {"value": ...}, or {"code": ...} if NVML fails, or {"absent": ...} if this pynvml
can't make the call.
"""

import ctypes
import json
from collections.abc import Callable, Iterable
from typing import Any

import pynvml as nv  # type: ignore[import-not-found, import-untyped, unused-ignore]

INVALID_ARGUMENT, NOT_SUPPORTED, NOT_FOUND = 2, 3, 6
Readings = dict[str, Callable[[], Any]]

nv.nvmlInit()
GPU = nv.nvmlDeviceGetHandleByIndex(0)


def get(name: str, *arguments: Any) -> Any:
    return getattr(nv, f"nvmlDeviceGet{name}")(GPU, *arguments)


def getter(name: str, *arguments: Any) -> Callable[[], Any]:
    return lambda: get(name, *arguments)


def pick(record: Any, names: str) -> list[Any]:
    values = [getattr(record, name) for name in names.split()]
    return [value.decode() if isinstance(value, bytes) else value for value in values]


def versioned(name: str, version: int, *numbers: int) -> list[int]:
    """For the calls that pynvml leaves to ctypes, with a record that is all integers."""
    length = 1 + len(numbers)
    record = (ctypes.c_int * length)(version << 24 | 4 * length, *numbers)
    function = nv._nvmlGetFunctionPointer(f"nvmlDeviceGet{name}")
    nv._nvmlCheckReturn(function(GPU, record))
    return list(record)[1:]


def known(number: int) -> int | None:
    return None if number == 2**32 - 1 else number


def needed(number: int | None) -> int:
    if number is None:
        raise nv.NVMLError(NOT_SUPPORTED)
    return number


def or_empty(read: Callable[[], Any]) -> Any:
    try:
        return read()
    except nv.NVMLError as error:
        if error.value != NOT_FOUND:
            raise
        return []


def field(number: int, scope: int = 0) -> Any:
    [record] = get("FieldValues", [(number, scope)])
    nv._nvmlCheckReturn(record.nvmlReturn)
    return getattr(
        record.value,
        ["dVal", "uiVal", "ulVal", "ullVal", "sllVal", "siVal"][record.valueType],
    )


def bits(words: Iterable[int]) -> list[int]:
    return [
        64 * at + bit
        for at, word in enumerate(words)
        for bit in range(64)
        if word >> bit & 1
    ]


def indices(devices: Iterable[Any]) -> list[int]:
    return [nv.nvmlDeviceGetIndex(device) for device in devices]


def nearest_gpus(level: int) -> Any:
    """pynvml asks again even if there are none, and NVML refuses that."""
    count = ctypes.c_uint(0)
    function = nv._nvmlGetFunctionPointer("nvmlDeviceGetTopologyNearestGpus")
    nv._nvmlCheckReturn(function(GPU, level, ctypes.byref(count), None))
    return get("TopologyNearestGpus", level) if count.value else []


def pci(record: Any) -> list[Any]:
    needed(known(record.domain))
    return pick(record, "busId domain bus device pciDeviceId pciSubSystemId")


def pci_class() -> list[int]:
    record = nv.nvmlPciInfoExt_v1_t()
    record.version = nv.nvmlPciInfoExt_v1
    get("PciInfoExt", ctypes.byref(record))
    return pick(record, "baseClass subClass")


def processes(kind: str) -> list[list[Any]]:
    return [[one.pid, one.usedGpuMemory] for one in get(f"{kind}RunningProcesses")]


def nvlinks() -> list[int]:
    found = []
    for link in range(64):
        try:
            get("NvLinkState", link)
            found.append(link)
        except nv.NVMLError:
            pass
    return found


def thermal_sensors() -> list[list[int]]:
    record = nv.c_nvmlGpuThermalSettings_t()
    get("ThermalSettings", 15, ctypes.byref(record))
    names = "target controller currentTemp defaultMinTemp defaultMaxTemp"
    return [pick(sensor, names) for sensor in record.sensor[: record.count]]


def domain_loads() -> list[list[int]]:
    loads = enumerate(get("DynamicPstatesInfo").utilization)
    names = "percentage incThreshold decThreshold"
    return [[domain, *pick(load, names)] for domain, load in loads if load.bIsPresent]


def first_fan() -> int:
    if not get("NumFans"):
        raise nv.NVMLError(NOT_SUPPORTED)
    return int(get("FanSpeed_v2", 0))


def system() -> Readings:
    return {
        "driver_version": nv.nvmlSystemGetDriverVersion,
        "driver_branch": lambda: pick(nv.nvmlSystemGetDriverBranch(), "branch")[0],
        "nvml_version": nv.nvmlSystemGetNVMLVersion,
        "cuda_version": nv.nvmlSystemGetCudaDriverVersion_v2,
        "device_count": nv.nvmlDeviceGetCount,
        "process_name": lambda: nv.nvmlSystemGetProcessName(1),
        "devices_near_cpu": lambda: indices(nv.nvmlSystemGetTopologyGpuSet(0)),
    }


PLAIN = {
    "index": "Index",
    "name": "Name",
    "brand": "Brand",
    "architecture": "Architecture",
    "compute_capability": "CudaComputeCapability",
    "core_count": "NumGpuCores",
    "uuid": "UUID",
    "serial": "Serial",
    "part_number": "BoardPartNumber",
    "board_id": "BoardId",
    "minor_number": "MinorNumber",
    "module_id": "ModuleId",
    "numa_node": "NumaNodeId",
    "vbios_version": "VbiosVersion",
    "gsp_firmware_version": "GspFirmwareVersion",
    "virtualization": "VirtualizationMode",
    "is_display_connected": "DisplayMode",
    "is_display_active": "DisplayActive",
    "inforom_image_version": "InforomImageVersion",
    "inforom_checksum": "InforomConfigurationChecksum",
    "inforom_flush": "LastBBXFlushTime",
    "memory_bus_bits": "MemoryBusWidth",
    "ecc_mode": "EccMode",
    "is_retirement_pending": "RetiredPagesPendingStatus",
    "remapped_rows": "RemappedRows",
    "encoder_utilization": "EncoderUtilization",
    "decoder_utilization": "DecoderUtilization",
    "jpeg_utilization": "JpgUtilization",
    "optical_flow_utilization": "OfaUtilization",
    "encoder_stats": "EncoderStats",
    "power": "PowerUsage",
    "power_limit": "PowerManagementLimit",
    "enforced_power_limit": "EnforcedPowerLimit",
    "default_power_limit": "PowerManagementDefaultLimit",
    "power_limit_range": "PowerManagementLimitConstraints",
    "energy": "TotalEnergyConsumption",
    "power_source": "PowerSource",
    "temperature_margin": "MarginTemperature",
    "fans": "NumFans",
    "supported_memory_clocks": "SupportedMemoryClocks",
    "auto_boost": "AutoBoostedClocksEnabled",
    "performance_state": "PerformanceState",
    "supported_performance_states": "SupportedPerformanceStates",
    "clock_event_reasons": "CurrentClocksEventReasons",
    "supported_clock_event_reasons": "SupportedClocksEventReasons",
    "bus_kind": "BusType",
    "supported_pcie_generation": "GpuMaxPcieLinkGeneration",
    "pcie_replays": "PcieReplayCounter",
    "mig_mode": "MigMode",
    "max_mig_device_count": "MaxMigDeviceCount",
    "gpu_instance": "GpuInstanceId",
    "compute_instance": "ComputeInstanceId",
    "supported_events": "SupportedEventTypes",
    "is_persistent": "PersistenceMode",
    "compute_mode": "ComputeMode",
    "performance_modes": "PerformanceModes",
    "is_power_managed": "PowerManagementMode",
    "gsp_mode": "GspFirmwareMode",
    "is_on_multi_gpu_board": "MultiGpuBoard",
    "pcie_megatransfers": "PcieSpeed",
    "interrupt": "IrqNum",
    "driver_model": "DriverModel",
    "operation_mode": "GpuOperationMode",
    "is_accounting": "AccountingMode",
    "max_account_count": "AccountingBufferSize",
    "accounted_pids": "AccountingPids",
    "vgpu_host_mode": "HostVgpuMode",
    "supported_vgpu_types": "SupportedVgpus",
    "creatable_vgpu_types": "CreatableVgpus",
    "vgpus": "ActiveVgpus",
}


def device() -> Readings:
    other = nv.nvmlDeviceGetHandleByIndex(min(1, nv.nvmlDeviceGetCount() - 1))
    encoder_session = (
        "sessionId pid codecType hResolution vResolution averageFps encodeLatency"
    )
    return {name: getter(function) for name, function in PLAIN.items()} | {
        "inforom_version": getter("InforomVersion", 1),
        "validate_inforom": lambda: nv.nvmlDeviceValidateInforom(GPU),
        "memory": lambda: pick(get("MemoryInfo", nv.nvmlMemory_v2), "used free"),
        "memory_size": lambda: pick(
            get("MemoryInfo", nv.nvmlMemory_v2), "total reserved"
        ),
        "bar1_memory": lambda: pick(
            get("BAR1MemoryInfo"), "bar1Total bar1Used bar1Free"
        ),
        "addressing_mode": lambda: versioned("AddressingMode", 1, 0)[0],
        "ecc_errors": getter("TotalEccErrors", 0, 1),
        "ecc_errors_in": getter("MemoryErrorCounter", 1, 0, 2),
        "retired_pages": lambda: [
            [page["address"], page["timestamp"]] for page in get("RetiredPages_v2", 1)
        ],
        "repair_status": lambda: versioned("RepairStatus", 1, 0, 0),
        "utilization": lambda: pick(get("UtilizationRates"), "gpu memory"),
        "samples": lambda: get("Samples", 0, 0)[1][-1].sampleValue.uiVal,
        "domain_loads": domain_loads,
        "encoder_capacity": getter("EncoderCapacity", 1),
        "encoder_sessions": lambda: [
            pick(one, encoder_session) for one in get("EncoderSessions")
        ],
        "is_gpm_supported": lambda: nv.nvmlGpmQueryDeviceSupport(GPU).isSupportedDevice,
        "temperature": getter("Temperature", 0),
        "memory_temperature": lambda: needed(field(82) or None),
        "temperature_threshold": getter("TemperatureThreshold", 1),
        "thermal_sensors": thermal_sensors,
        "fan_speed": first_fan,
        "sm_clock": getter("ClockInfo", 1),
        "memory_clock": getter("ClockInfo", 2),
        "max_clock": getter("MaxClockInfo", 3),
        "max_boost_clock": getter("MaxCustomerBoostClock", 0),
        "clock_range": getter("MinMaxClockOfPState", 2, 0),
        "graphics_clock_offset": lambda: versioned("ClockOffsets", 1, 0, 0, 0, 0, 0)[
            2:
        ],
        "memory_clock_offset": lambda: versioned("ClockOffsets", 1, 2, 0, 0, 0, 0)[2:],
        "supported_graphics_clocks": lambda: get(
            "SupportedGraphicsClocks", get("SupportedMemoryClocks")[0]
        ),
        "pci": lambda: pci(get("PciInfo")),
        "pci_class": pci_class,
        "pcie_link": lambda: [get("CurrPcieLinkGeneration"), get("CurrPcieLinkWidth")],
        "max_pcie_link": lambda: [
            get("MaxPcieLinkGeneration"),
            get("MaxPcieLinkWidth"),
        ],
        "pcie_throughput": lambda: get("PcieThroughput", 1) * 1024,
        "nvlinks": nvlinks,
        "topology_level": getter("TopologyCommonAncestor", other),
        "devices_within": lambda: indices(nearest_gpus(50)),
        "is_on_board_with": lambda: nv.nvmlDeviceOnSameBoard(GPU, other),
        "p2p_status": getter("P2PStatus", other, 3),
        "is_c2c_enabled": lambda: get("C2cModeInfoV").isC2cEnabled,
        "cpu_affinity": lambda: bits(get("CpuAffinityWithinScope", 128, 0)),
        "memory_affinity": lambda: bits(get("MemoryAffinity", 128, 1)),
        "compute_processes": lambda: processes("Compute"),
        "graphics_processes": lambda: processes("Graphics"),
        "mps_processes": lambda: processes("MPSCompute"),
        "process_utilization": lambda: [
            [one.pid, *map(known, pick(one, "smUtil memUtil encUtil decUtil"))]
            for one in or_empty(getter("ProcessUtilization", 0))
            if one.timeStamp
        ],
        "is_mig_device": lambda: nv.nvmlDeviceIsMigDeviceHandle(GPU),
        "mig_attributes": lambda: get("Attributes").multiprocessorCount,
        "mig_parent": lambda: indices([get("DeviceHandleFromMigDeviceHandle")])[0],
        "instant_power": lambda: field(186),
        "slowdown_margin": lambda: field(194),
        "thermal_slowdown_time": lambda: field(
            nv.NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN
        ),
    }


def fan(index: int) -> Readings:
    return {
        "fan.speed": getter("FanSpeed_v2", index),
        "fan.rpm": lambda: versioned("FanSpeedRPM", 1, index, 0)[1],
        "fan.target_speed": getter("TargetFanSpeed", index),
        "fan.speed_range": getter("MinMaxFanSpeed"),
        "fan.policy": getter("FanControlPolicy_v2", index),
        "fan.cooler": lambda: versioned("CoolerInfo", 1, index, 0, 0)[1:],
    }


def nvlink(index: int) -> Readings:
    return {
        "nvlink.is_active": getter("NvLinkState", index),
        "nvlink.version": getter("NvLinkVersion", index),
        "nvlink.has_capability": getter("NvLinkCapability", index, 2),
        "nvlink.remote": getter("NvLinkRemoteDeviceType", index),
        "nvlink.remote_pci": lambda: pci(get("NvLinkRemotePciInfo", index)),
        "nvlink.errors": getter("NvLinkErrorCounter", index, 1),
        "nvlink.traffic": lambda: [field(138, index) * 1024, field(139, index) * 1024],
    }


def call(name: str, *arguments: Any) -> None:
    """For the calls that pynvml does not check, or leaves to its caller."""
    nv._nvmlCheckReturn(nv._nvmlGetFunctionPointer(name)(*arguments))


def filled(name: str, record: Any, *arguments: Any) -> Any:
    call(name, *arguments, ctypes.byref(record))
    return record


def unless(absent: Any, value: Any) -> Any:
    if plain(value) == absent:
        raise nv.NVMLError(NOT_SUPPORTED)
    return value


def account(record: Any) -> list[Any]:
    peak = record.maxMemoryUsage
    shares = map(known, pick(record, "gpuUtilization memoryUtilization"))
    time = None if record.isRunning else record.time
    return [*shares, None if peak == 2**64 - 1 else peak, record.startTime, time]


def capture_stats(record: Any) -> list[Any]:
    return pick(record, "sessionsCount averageFPS averageLatency")


def captures(sessions: Iterable[Any]) -> list[list[Any]]:
    names = (
        "sessionId pid vgpuInstance displayOrdinal sessionType sessionFlags hResolution"
        " vResolution hMaxResolution vMaxResolution averageFPS averageLatency"
    )
    return [pick(one, names) for one in sessions]


def bridges() -> list[list[int]]:
    record = get("BridgeChipInfo")
    chips = record.bridgeChipInfo[: record.bridgeCount]
    return [pick(chip, "type fwVersion") for chip in chips]


def power_preferences() -> list[Any]:
    record = nv.c_nvmlDevicePowerMizerModes_v1_t()
    filled("nvmlDeviceGetPowerMizerMode_v1", record, GPU)
    return [record.currentMode, bits([record.supportedPowerMizerModes])]


def fabric() -> list[Any]:
    record = filled("nvmlDeviceGetGpuFabricInfoV", nv.c_nvmlGpuFabricInfo_v3_t(), GPU)
    status = record.status if unless(0, record.state) == 3 else None
    cluster = list(bytes(record)[4:20])
    place = [cluster, record.cliqueId] if status == 0 else [None, None]
    health = [record.healthSummary or None, record.healthMask]
    return [record.state, status or None, *place, *health]


def mig_profile() -> list[Any]:
    record = get("GpuInstanceProfileInfo", 0)
    names = (
        "id name instanceCount sliceCount multiprocessorCount copyEngineCount"
        " decoderCount encoderCount jpegCount ofaCount isP2pSupported"
    )
    return [*pick(record, names), record.memorySizeMB << 20]


def mig_profile_ids() -> list[int]:
    found = []
    for kind in range(18):
        try:
            found.append(get("GpuInstanceProfileInfo", kind).id)
        except nv.NVMLError as error:
            if error.value not in (INVALID_ARGUMENT, NOT_SUPPORTED):
                raise
    return found or [get("GpuInstanceProfileInfo", 0).id]


def mig_placements(profile: int) -> list[list[int]]:
    places, count = (nv.c_nvmlGpuInstancePlacement_t * 64)(), ctypes.c_uint(64)
    get("GpuInstancePossiblePlacements", profile, places, ctypes.byref(count))
    return [[one.start, one.start + one.size] for one in places[: count.value]]


def certificates() -> list[list[int]]:
    record = get("ConfComputeGpuCertificate")
    return [
        record.certChain[: record.certChainSize],
        record.attestationCertChain[: record.attestationCertChainSize],
    ]


def attestation_sizes() -> list[int | None]:
    record = get("ConfComputeGpuAttestationReport", [7] * 32)
    has_cec = record.isCecAttestationReportPresent
    return [
        record.attestationReportSize,
        record.cecAttestationReportSize if has_cec else None,
    ]


def excluded_devices() -> list[list[Any]]:
    count = nv.nvmlGetExcludedDeviceCount()
    found = map(nv.nvmlGetExcludedDeviceInfoByIndex, range(count))
    return [[*pick(one, "uuid"), pci(one.pci)] for one in found]


def scheduler() -> list[Any]:
    record = get("VgpuSchedulerState")
    if record.schedulerPolicy == 1:
        return [1, None, None]
    if record.arrMode == 2:
        turns = pick(record.schedulerParams.vgpuSchedDataWithARR, "timeslice avgFactor")
    else:
        turns = [record.schedulerParams.vgpuSchedData.timeslice, 0]
    return [record.schedulerPolicy, *(number or None for number in turns)]


def scheduler_limits() -> list[Any]:
    record = get("VgpuSchedulerCapabilities")
    adaptive = [
        pick(record, f"min{name}ForARR max{name}ForARR")
        if record.isArrModeSupported
        else None
        for name in ("Frequency", "AvgFactor")
    ]
    policies = [policy for policy in record.supportedSchedulers if policy]
    return [policies, pick(record, "minTimeslice maxTimeslice"), *adaptive]


def scheduler_log() -> list[list[int]]:
    record = get("VgpuSchedulerLog")
    names = "swRunlistId timestamp timeRun targetTimeSlice timeRunTotal cumulativePreemptionTime"
    return [pick(run, names) for run in record.logEntries[: record.entriesCount]]


def platform() -> Readings:
    rates = [0, 2500, 5000, 8000, 16000, 32000, 64000]
    pid = (outcome(getter("AccountingPids")).get("value") or [1])[0]
    profile = (outcome(mig_profile).get("value") or [0])[0]
    return {
        "application_clock": getter("Clock", 2, 1),
        "default_application_clock": getter("Clock", 0, 2),
        "time_limited_by": lambda: get("ViolationStatus", 1).violationTime,
        "power_preferences": power_preferences,
        "max_pcie_megatransfers": lambda: unless(0, rates[get("PcieLinkMaxSpeed")]),
        "bridges": bridges,
        "is_restricted": getter("APIRestriction", 1),
        "is_gpm_streaming": lambda: nv.nvmlGpmQueryIfStreamingEnabled(GPU),
        "account": lambda: account(get("AccountingStats", pid)),
        "capture_stats": lambda: capture_stats(get("FBCStats")),
        "capture_sessions": lambda: captures(get("FBCSessions")),
        "fabric": fabric,
        "mig_profile": mig_profile,
        "mig_profiles": mig_profile_ids,
        "mig_placements": lambda: mig_placements(profile),
        "certificates": certificates,
        "attestation_report": attestation_sizes,
        "vgpu_capability": getter("VgpuCapabilities", 3),
        "vgpu_scheduler": scheduler,
        "vgpu_scheduler_limits": scheduler_limits,
        "vgpu_scheduler_log": scheduler_log,
        "nvlink_bandwidth_mode": lambda: nv.nvmlSystemGetNvlinkBwMode(),
        "excluded_devices": excluded_devices,
        "is_draining": lambda: nv.nvmlDeviceQueryDrainState(get("PciInfo")),
        "confidential_capabilities": lambda: pick(
            nv.nvmlSystemGetConfComputeCapabilities(), "cpuCaps gpusCaps"
        ),
        "confidential_settings": lambda: pick(
            filled(
                "nvmlSystemGetConfComputeSettings",
                nv.c_nvmlSystemConfComputeSettings_v1_t(),
            ),
            "ccFeature environment devToolsMode multiGpuMode",
        ),
        "is_confidential_ready": lambda: nv.nvmlSystemGetConfComputeGpusReadyState(),
        "has_vgpu_capability": lambda: nv.nvmlGetVgpuDriverCapabilities(1),
        "vgpu_versions": lambda: nv.nvmlGetVgpuVersion(),
        "units": lambda: list(range(nv.nvmlUnitGetCount())),
        "interface_cards": lambda: [
            pick(card, "hwbcId firmwareVersion")
            for card in nv.nvmlSystemGetHicVersion()
        ],
    }


def unit(index: int) -> Readings:
    def read(name: str, *arguments: Any) -> Any:
        handle = nv.nvmlUnitGetHandleByIndex(index)
        return getattr(nv, f"nvmlUnitGet{name}")(handle, *arguments)

    def fans() -> list[list[int]]:
        record = read("FanSpeedInfo")
        return [pick(one, "speed state") for one in record.fans[: record.count]]

    return {
        "unit.info": lambda: pick(read("UnitInfo"), "name id serial firmwareVersion"),
        "unit.devices": lambda: indices(read("Devices")),
        "unit.temperature": lambda: read("Temperature", 1),
        "unit.fans": fans,
        "unit.power_supply": lambda: pick(
            read("PsuInfo"), "state current voltage power"
        ),
        "unit.led": lambda: pick(read("LedState"), "color cause"),
    }


def vgpu_type(number: int) -> Readings:
    def read(name: str, *arguments: Any) -> Callable[[], Any]:
        return lambda: getattr(nv, f"nvmlVgpuTypeGet{name}")(number, *arguments)

    return {
        "type.name": read("Name"),
        "type.class": read("Class"),
        "type.licenses": read("License"),
        "type.pci_ids": read("DeviceID"),
        "type.memory": read("FramebufferSize"),
        "type.reserved_memory": read("FbReservation"),
        "type.gsp_heap": read("GspHeapSize"),
        "type.bar1_memory": lambda: read("BAR1Info")().bar1Size << 20,
        "type.display_count": read("NumDisplayHeads"),
        "type.max_resolution": read("Resolution"),
        "type.frame_rate_limit": read("FrameRateLimit"),
        "type.max_instances": lambda: nv.nvmlVgpuTypeGetMaxInstances(GPU, number),
        "type.max_instances_per_machine": read("MaxInstancesPerVm"),
        "type.mig_profile_id": lambda: needed(known(read("GpuInstanceProfileId")())),
        "type.has_capability": read("Capabilities", 1),
    }


def vgpu(number: int) -> Readings:
    def read(name: str, *arguments: Any) -> Callable[[], Any]:
        return lambda: getattr(nv, f"nvmlVgpuInstanceGet{name}")(number, *arguments)

    def pids() -> list[int]:
        """pynvml takes an empty list for a failure."""
        count, found = ctypes.c_uint(4096), (ctypes.c_uint * 4096)()
        call("nvmlVgpuInstanceGetAccountingPids", number, ctypes.byref(count), found)
        return list(found[: count.value])

    def metadata() -> list[Any]:
        """pynvml's record has no room for the data at its end."""
        buffer = ctypes.create_string_buffer(1 << 16)
        size = ctypes.c_uint(len(buffer))
        call("nvmlVgpuInstanceGetMetadata", number, buffer, ctypes.byref(size))
        record = nv.c_nvmlVgpuMetadata_t.from_buffer(buffer)
        guest = pick(record, "guestDriverVersion guestVgpuVersion")
        host = pick(record, "hostDriverVersion")
        length = type(record).opaqueData.offset + record.opaqueDataSize
        return [*(guest if record.guestInfoState else [None, None]), *host, length]

    def licence() -> list[Any]:
        record = read("LicenseInfo")()
        end = record.licenseExpiry
        at = {"date": pick(end, "year month day"), "time": pick(end, "hour min sec")}
        expiry = {2: {"at": at}, 4: "never"}.get(end.status)
        return [record.isLicensed, record.currentState or None, expiry]

    pid = (outcome(pids).get("value") or [1])[0]
    return {
        "vgpu.vgpu_type": read("Type"),
        "vgpu.uuid": read("UUID"),
        "vgpu.mdev_uuid": read("MdevUUID"),
        "vgpu.machine_id": lambda: read("VmID")()[0],
        "vgpu.guest_driver_version": lambda: unless(
            "Not Available", read("VmDriverVersion")()
        ),
        "vgpu.guest_pci_bus_id": lambda: unless("00000000:00:00.0", read("GpuPciId")()),
        "vgpu.used_memory": read("FbUsage"),
        "vgpu.is_ecc_enabled": read("EccMode"),
        "vgpu.frame_rate_limit": read("FrameRateLimit"),
        "vgpu.gpu_instance": lambda: needed(known(read("GpuInstanceId")())),
        "vgpu.placement": lambda: unless(0xFFFF, read("PlacementId")()),
        "vgpu.state_size": lambda: read("RuntimeStateSize")().size,
        "vgpu.metadata": metadata,
        "vgpu.license": licence,
        "vgpu.encoder_capacity": read("EncoderCapacity"),
        "vgpu.encoder_stats": read("EncoderStats"),
        "vgpu.encoder_sessions": lambda: [
            pick(one, "sessionId pid hResolution") for one in read("EncoderSessions")()
        ],
        "vgpu.capture_stats": lambda: capture_stats(read("FBCStats")()),
        "vgpu.capture_sessions": lambda: captures(read("FBCSessions")()),
        "vgpu.is_accounting": read("AccountingMode"),
        "vgpu.accounted_pids": pids,
        "vgpu.account": lambda: account(read("AccountingStats", pid)()),
    }


def plain(value: Any) -> Any:
    """With truth values as 0 and 1, which is how pynvml gives most of them."""
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, ctypes.c_uint):
        return value.value
    if isinstance(value, bytes):
        return value.decode()
    return int(value) if isinstance(value, bool) else value


def outcome(read: Callable[[], Any]) -> dict[str, Any]:
    try:
        return {"value": plain(read())}
    except nv.NVMLError as error:
        return {"code": error.value}
    except (AttributeError, TypeError) as error:
        return {"absent": str(error)}


def main() -> None:
    readings = system() | device() | platform()
    if fan_count := outcome(getter("NumFans")).get("value"):
        readings |= fan(fan_count - 1)
    if links := nvlinks():
        readings |= nvlink(links[-1])
    for name, read_one in (
        ("units", unit),
        ("supported_vgpu_types", vgpu_type),
        ("vgpus", vgpu),
    ):
        if found := outcome(readings[name]).get("value"):
            readings |= read_one(found[-1])
    lines = (
        f"{json.dumps(name)}: {json.dumps(outcome(read))}"
        for name, read in readings.items()
    )
    print("{\n  " + ",\n  ".join(lines) + "\n}")


if __name__ == "__main__":
    main()
