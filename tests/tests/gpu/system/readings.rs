//! Every getter's answer for the first GPU, in the form that `peers/nvml_readings.py` prints.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::UNIX_EPOCH;

use cuda_link::Result;
use cuda_link::system::*;
use serde::Serialize;
use serde_json::{Value as Json, json};

pub(crate) type Readings = BTreeMap<&'static str, Result<Json>>;

/// Adds each getter's answer under the method's name, or under the name before it.
macro_rules! read {
    ($to:ident, $from:expr; $($($name:literal)? $method:ident($($argument:expr),*) $(|$it:ident| $shape:expr)?,)*) => {$(
        let answer = $from.$method($($argument),*)$(.map(|$it| json!($shape)))?;
        $to.insert([$($name,)? stringify!($method)][0], answer.map(|value| plain(json!(value))));
    )*};
}

/// With truth values as 0 and 1.
fn plain(value: Json) -> Json {
    match value {
        Json::Bool(is) => json!(u8::from(is)),
        Json::Array(items) => items.into_iter().map(plain).collect(),
        other => other,
    }
}

fn each<T>(items: impl IntoIterator<Item = T>, shape: impl FnMut(T) -> Json) -> Json {
    items.into_iter().map(shape).collect()
}

fn ends<T: Serialize>(range: RangeInclusive<T>) -> Json {
    json!(range.into_inner())
}

fn indices(devices: Vec<Device>) -> Json {
    each(devices, |device| json!(device.index().ok()))
}

fn address(pci: Pci) -> Json {
    let ids = u32::from(pci.device_id) << 16 | u32::from(pci.vendor_id);
    json!([pci.bus_id, pci.domain, pci.bus, pci.device, ids, pci.subsystem_id])
}

fn pids(processes: Vec<Process>) -> Json {
    each(processes, |process| json!([process.pid, process.memory]))
}

fn busy(engine: EngineUtilization) -> Json {
    json!([engine.busy, engine.period.as_micros()])
}

fn offsets(offset: ClockOffset) -> Json {
    json!([offset.megahertz, offset.min_megahertz, offset.max_megahertz])
}

pub(crate) fn read(gpu: &Device) -> Readings {
    let mut all = Readings::new();
    let session = gpu.session();
    read! { all, session;
        driver_version(), driver_branch(), nvml_version(), device_count(), process_name(1),
        cuda_version() |it| it.major() * 1000 + it.minor() * 10,
        devices_near_cpu(0) |it| indices(it),
    }
    identity_and_memory(&mut all, gpu);
    load_and_heat(&mut all, gpu);
    clocks_and_buses(&mut all, gpu);
    modes_and_accounts(&mut all, gpu);
    platform(&mut all, gpu);
    vgpus(&mut all, gpu);
    for (name, id) in [
        ("instant_power", FieldId::POWER_INSTANT_MILLIWATTS),
        ("slowdown_margin", FieldId::SLOWDOWN_MARGIN_CELSIUS),
        ("thermal_slowdown_time", FieldId::SOFTWARE_THERMAL_NANOSECONDS),
    ] {
        let field = gpu.fields(&[id.into()]).and_then(|mut fields| fields.remove(0));
        all.insert(name, field.map(|field| json!(field.value)));
    }
    if let Some(fan) = gpu.fans().unwrap_or_default().last() {
        read! { all, fan;
            "fan.speed" speed(), "fan.rpm" rpm(), "fan.target_speed" target_speed(),
            "fan.speed_range" speed_range() |it| ends(it),
            "fan.policy" policy() |it| it.raw(),
            "fan.cooler" cooler() |it| (it.signal.raw(), it.targets.raw()),
        }
    }
    if let Some(link) = gpu.nvlinks().unwrap_or_default().last() {
        read! { all, link;
            "nvlink.is_active" is_active(),
            "nvlink.version" version() |it| it.raw(),
            "nvlink.has_capability" has_capability(NvLinkCapability::P2P_ATOMICS),
            "nvlink.remote" remote() |it| it.raw(),
            "nvlink.remote_pci" remote_pci() |it| address(it),
            "nvlink.errors" errors(NvLinkError::RECOVERY),
            "nvlink.traffic" traffic() |it| (it.sent, it.received),
        }
    }
    all
}

fn identity_and_memory(all: &mut Readings, gpu: &Device) {
    read! { all, gpu;
        index(), name(), core_count(), uuid(), serial(), part_number(), board_id(), minor_number(),
        module_id(), numa_node(), vbios_version(), gsp_firmware_version(), is_display_connected(),
        is_display_active(), inforom_version(InforomObject::ECC), inforom_image_version(),
        inforom_checksum(), validate_inforom(), is_persistent(),
        brand() |it| it.raw(),
        architecture() |it| it.raw(),
        compute_capability() |it| (it.major(), it.minor()),
        virtualization() |it| it.raw(),
        compute_mode() |it| it.raw(),
        supported_events() |it| it.raw(),
        inforom_flush() |it| (it.time.duration_since(UNIX_EPOCH).unwrap().as_micros(), it.duration.as_micros()),

        memory_bus_bits(), is_retirement_pending(),
        memory() |it| (it.used, it.free),
        "memory_size" memory() |it| (it.total, it.reserved),
        bar1_memory() |it| (it.total, it.used, it.free),
        addressing_mode() |it| it.raw(),
        ecc_mode() |it| (it.current, it.pending),
        ecc_errors(EccError::CORRECTED, EccPeriod::AGGREGATE),
        ecc_errors_in(MemoryLocation::DRAM, EccError::UNCORRECTED, EccPeriod::VOLATILE),
        retired_pages(RetirementCause::DOUBLE_BIT_ERROR) |it| each(it, |it| json!([it.address, it.timestamp])),
        remapped_rows() |it| (it.corrected, it.uncorrected, it.is_pending, it.has_failed),
        repair_status() |it| (it.is_channel_pending, it.is_tpc_pending),

        max_mig_device_count(), is_mig_device(), gpu_instance(), compute_instance(),
        mig_mode() |it| (it.current, it.pending),
        mig_parent() |it| it.index().ok(),
        mig_attributes() |it| it.multiprocessor_count,
    }
}

fn load_and_heat(all: &mut Readings, gpu: &Device) {
    read! { all, gpu;
        is_gpm_supported(), encoder_capacity(VideoCodec::HEVC),
        utilization() |it| (it.gpu, it.memory),
        "encoder_utilization" engine_utilization(Engine::Encoder) |it| busy(it),
        "decoder_utilization" engine_utilization(Engine::Decoder) |it| busy(it),
        "jpeg_utilization" engine_utilization(Engine::Jpeg) |it| busy(it),
        "optical_flow_utilization" engine_utilization(Engine::OpticalFlow) |it| busy(it),
        samples(SampleKind::POWER_MILLIWATTS, UNIX_EPOCH) |it| it.last().map(|last| last.value),
        domain_loads() |it| each(it, |it| json!([it.domain.raw(), it.busy, it.raise_above, it.lower_below])),
        encoder_stats() |it| (it.session_count, it.frames_per_second, it.latency.as_micros()),
        encoder_sessions() |it| each(it, |it| {
            json!([it.id, it.pid, it.codec.raw(), it.width, it.height, it.frames_per_second, it.latency.as_micros()])
        }),
        "compute_processes" processes(ProcessKind::Compute) |it| pids(it),
        "graphics_processes" processes(ProcessKind::Graphics) |it| pids(it),
        "mps_processes" processes(ProcessKind::Mps) |it| pids(it),
        process_utilization(UNIX_EPOCH) |it| each(it, |it| json!([it.pid, it.gpu, it.memory, it.encoder, it.decoder])),

        power(), power_limit(), enforced_power_limit(), default_power_limit(), energy(),
        power_limit_range() |it| ends(it),
        power_source() |it| it.raw(),
        temperature(), memory_temperature(), temperature_margin(), fan_speed(),
        temperature_threshold(TemperatureThreshold::SLOWDOWN),
        thermal_sensors() |it| each(it, |it| {
            json!([it.target.raw().cast_signed(), it.controller.raw().cast_signed(), it.temperature, it.min, it.max])
        }),
        fans() |it| it.len(),
    }
}

fn clocks_and_buses(all: &mut Readings, gpu: &Device) {
    let memory = gpu.supported_memory_clocks().ok().and_then(|clocks| clocks.first().copied());
    let other = &gpu.session().device(DeviceIndex(1)).unwrap_or_else(|_| gpu.clone());
    read! { all, gpu;
        "sm_clock" clock(Clock::SM), "memory_clock" clock(Clock::MEMORY),
        max_clock(Clock::VIDEO), max_boost_clock(Clock::GRAPHICS), supported_memory_clocks(),
        supported_graphics_clocks(memory.unwrap_or(Megahertz(0))),
        clock_range(Clock::MEMORY, PerformanceState::P0) |it| ends(it),
        "graphics_clock_offset" clock_offset(Clock::GRAPHICS, PerformanceState::P0) |it| offsets(it),
        "memory_clock_offset" clock_offset(Clock::MEMORY, PerformanceState::P0) |it| offsets(it),
        auto_boost() |it| (it.is_enabled, it.is_enabled_by_default),
        performance_state() |it| it.raw(),
        supported_performance_states() |it| each(it, |it| json!(it.raw())),
        clock_event_reasons() |it| it.raw(),
        supported_clock_event_reasons() |it| it.raw(),

        supported_pcie_generation(), pcie_throughput(PcieDirection::RECEIVED), pcie_replays(),
        pci() |it| address(it),
        "pci_class" pci() |it| (it.base_class, it.sub_class),
        bus_kind() |it| it.raw(),
        pcie_link() |it| (it.generation, it.width),
        max_pcie_link() |it| (it.generation, it.width),
        nvlinks() |it| each(it, |it| json!(it.index())),
        is_on_board_with(other), is_c2c_enabled(),
        topology_level(other) |it| it.raw(),
        devices_within(TopologyLevel::SYSTEM) |it| indices(it),
        p2p_status(other, P2pCapability::ATOMICS) |it| it.raw(),
        cpu_affinity(AffinityScope::NUMA_NODE), memory_affinity(AffinityScope::SOCKET),
    }
}

fn account(it: ProcessAccount) -> Json {
    let start = it.start.duration_since(UNIX_EPOCH).unwrap().as_micros();
    json!([it.gpu, it.memory, it.peak_memory, start, it.duration.map(|it| it.as_millis())])
}

fn capture_stats(it: CaptureStats) -> Json {
    json!([it.session_count, it.frames_per_second, it.latency.as_micros()])
}

fn capture(it: CaptureSession) -> Json {
    let ((width, height), most) = (it.resolution.unwrap_or_default(), it.max_resolution);
    let (vgpu, kind, flags) = (it.vgpu.unwrap_or(0), it.kind.raw(), it.flags.raw());
    let (rate, latency) = (it.frames_per_second, it.latency.as_micros());
    json!([
        it.id, it.pid, vgpu, it.display, kind, flags, width, height, most.0, most.1, rate, latency
    ])
}

fn first_or_1(pids: Result<Vec<u32>>) -> u32 {
    pids.unwrap_or_default().first().copied().unwrap_or(1)
}

fn modes_and_accounts(all: &mut Readings, gpu: &Device) {
    let profile = gpu.mig_profile(MigProfileKind::SLICES_1).map_or(0, |it| it.id);
    read! { all, gpu;
        application_clock(Clock::MEMORY), default_application_clock(Clock::GRAPHICS),
        performance_modes(), is_power_managed(), is_on_multi_gpu_board(), pcie_megatransfers(),
        max_pcie_megatransfers(), interrupt(), is_restricted(RestrictedApi::AUTO_BOOST),
        is_gpm_streaming(), is_accounting(), max_account_count(), accounted_pids(),
        time_limited_by(ClockLimit::THERMAL) |it| it.as_nanos(),
        power_preferences() |it| (it.current.raw(), each(it.supported, |it| json!(it.raw()))),
        gsp_mode() |it| (it.is_enabled, it.is_enabled_by_default),
        bridges() |it| each(it, |it| json!([it.kind.raw(), it.firmware_version.unwrap_or(0)])),
        driver_model() |it| (it.current.raw(), it.pending.raw()),
        operation_mode() |it| (it.current.raw(), it.pending.raw()),
        account(first_or_1(gpu.accounted_pids())) |it| account(it),
        capture_stats() |it| capture_stats(it),
        capture_sessions() |it| each(it, capture),
        mig_profile(MigProfileKind::SLICES_1) |it| (
            it.id, it.name, it.instance_count, it.slice_count, it.multiprocessor_count,
            it.copy_engine_count, it.decoder_count, it.encoder_count, it.jpeg_count,
            it.optical_flow_count, it.supports_p2p, it.memory,
        ),
        mig_profiles() |it| each(it, |it| json!(it.id)),
        mig_placements(profile) |it| each(it, |it| json!([it.start, it.end])),
    }
}

fn platform(all: &mut Readings, gpu: &Device) {
    let session = gpu.session();
    read! { all, gpu;
        fabric() |it| (it.state.raw(), it.failure, it.cluster_uuid, it.clique, it.health.map(|it| it.raw()), it.health_mask),
        certificates() |it| (it.device, it.attestation),
        // Each signature is new.
        attestation_report([7; 32]) |it| (it.gpu.len(), it.cec.map(|it| it.len())),
    }
    let is_draining = gpu.pci().and_then(|pci| session.is_draining(&pci.bus_id));
    all.insert("is_draining", is_draining.map(|it| plain(json!(it))));
    read! { all, session;
        nvlink_bandwidth_mode(), is_confidential_ready(),
        excluded_devices() |it| each(it, |it| json!([it.uuid, address(it.pci)])),
        confidential_capabilities() |it| (it.cpu.raw(), it.gpus.raw()),
        confidential_settings() |it| (it.mode.raw(), it.environment.raw(), it.allows_developer_tools, it.multi_gpu.map(|it| it.raw())),
        units() |it| each(it, |it| json!(it.index())),
        interface_cards() |it| each(it, |it| json!([it.id, it.firmware_version])),
    }
    if let Some(unit) = session.units().unwrap_or_default().last() {
        read! { all, unit;
            "unit.info" info() |it| [it.name, it.id, it.serial, it.firmware_version],
            "unit.devices" devices() |it| indices(it),
            "unit.temperature" temperature(UnitSensor::Exhaust),
            "unit.fans" fans() |it| each(it, |it| json!([it.speed, it.has_failed])),
            "unit.power_supply" power_supply() |it| (it.state, it.amperes, it.volts, it.power.map(|it| it.0 / 1000)),
            "unit.led" led() |it| (it.color.raw(), it.cause.unwrap_or_default()),
        }
    }
}

fn vgpus(all: &mut Readings, gpu: &Device) {
    read! { all, gpu.session();
        has_vgpu_capability(VgpuDriverCapability::WARM_UPDATE),
        vgpu_versions() |it| [ends(it.supported), ends(it.current)],
    }
    read! { all, gpu;
        vgpu_capability(VgpuHostCapability::READ_MB_PER_SECOND),
        vgpu_host_mode() |it| it.raw(),
        supported_vgpu_types() |it| each(it, |it| json!(it.id())),
        creatable_vgpu_types() |it| each(it, |it| json!(it.id())),
        vgpus() |it| each(it, |it| json!(it.id())),
        vgpu_scheduler() |it| (it.policy.raw(), it.timeslice.map(|it| it.as_nanos()), it.averaging_factor),
        vgpu_scheduler_limits() |it| (
            each(it.policies, |it| json!(it.raw())),
            [it.timeslice.start().as_nanos(), it.timeslice.end().as_nanos()],
            it.frequency.map(ends), it.averaging_factor.map(ends),
        ),
        vgpu_scheduler_log() |it| each(it, |it| {
            let times = [it.end, it.duration, it.target, it.total, it.total_preemption];
            each([it.runlist.into()].into_iter().chain(times.map(|it| it.as_nanos())), |it| json!(it))
        }),
    }
    if let Some(kind) = gpu.supported_vgpu_types().unwrap_or_default().last() {
        read! { all, kind;
            "type.name" name(), "type.class" class(), "type.licenses" licenses(),
            "type.pci_ids" pci_ids(), "type.memory" memory(), "type.gsp_heap" gsp_heap(),
            "type.reserved_memory" reserved_memory(), "type.bar1_memory" bar1_memory(),
            "type.display_count" display_count(), "type.max_resolution" max_resolution(0),
            "type.frame_rate_limit" frame_rate_limit(), "type.max_instances" max_instances(),
            "type.max_instances_per_machine" max_instances_per_machine(),
            "type.mig_profile_id" mig_profile_id(),
            "type.has_capability" has_capability(VgpuCapability::GPUDIRECT),
        }
    }
    if let Some(vgpu) = gpu.vgpus().unwrap_or_default().last() {
        read! { all, vgpu;
            "vgpu.uuid" uuid(), "vgpu.mdev_uuid" mdev_uuid(), "vgpu.machine_id" machine_id(),
            "vgpu.guest_driver_version" guest_driver_version(),
            "vgpu.guest_pci_bus_id" guest_pci_bus_id(), "vgpu.used_memory" used_memory(),
            "vgpu.is_ecc_enabled" is_ecc_enabled(), "vgpu.frame_rate_limit" frame_rate_limit(),
            "vgpu.gpu_instance" gpu_instance(), "vgpu.placement" placement(),
            "vgpu.state_size" state_size(), "vgpu.encoder_capacity" encoder_capacity(),
            "vgpu.is_accounting" is_accounting(), "vgpu.accounted_pids" accounted_pids(),
            "vgpu.vgpu_type" vgpu_type() |it| it.id(),
            "vgpu.metadata" metadata() |it| (it.guest_driver_version, it.guest_vgpu_version, it.host_driver_version, it.bytes.len()),
            "vgpu.license" license() |it| (it.is_licensed, it.state.map(|it| it.raw()), it.expiry),
            "vgpu.encoder_stats" encoder_stats() |it| (it.session_count, it.frames_per_second, it.latency.as_micros()),
            "vgpu.encoder_sessions" encoder_sessions() |it| each(it, |it| json!([it.id, it.pid, it.width])),
            "vgpu.capture_stats" capture_stats() |it| capture_stats(it),
            "vgpu.capture_sessions" capture_sessions() |it| each(it, capture),
            "vgpu.account" account(first_or_1(vgpu.accounted_pids())) |it| account(it),
        }
    }
}

/// A reading as the peer prints it. What has no code here has the one that NVML would give it.
pub(crate) fn outcome(reading: &Result<Json>) -> Json {
    match reading {
        Ok(value) => json!({ "value": value }),
        Err(error) => {
            let is_missing = error.kind() == cuda_link::ErrorKind::MissingFunction;
            json!({ "code": error.code().unwrap_or(if is_missing { 13 } else { 3 }) })
        }
    }
}
