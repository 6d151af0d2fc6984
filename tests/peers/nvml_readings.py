"""Prints what pynvml reads from the first GPU, under the names of `gpu/system/readings.rs`.

Each reading is {"value": ...}, or {"code": ...} if NVML fails, or {"absent": ...} if this pynvml
can't make the call.
"""

import ctypes
import json
from collections.abc import Callable, Iterable
from typing import Any

import pynvml as nv  # type: ignore[import-not-found, import-untyped, unused-ignore]

NOT_SUPPORTED, NOT_FOUND = 3, 6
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
    readings = system() | device()
    if fan_count := outcome(getter("NumFans")).get("value"):
        readings |= fan(fan_count - 1)
    if links := nvlinks():
        readings |= nvlink(links[-1])
    lines = (
        f"{json.dumps(name)}: {json.dumps(outcome(read))}"
        for name, read in readings.items()
    )
    print("{\n  " + ",\n  ".join(lines) + "\n}")


if __name__ == "__main__":
    main()
