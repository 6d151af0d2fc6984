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
    ($to:ident, $from:expr; $($($name:literal)? $method:ident($($argument:expr),*) $(|$reading:ident| $shape:expr)?,)*) => {$(
        let answer = $from.$method($($argument),*)$(.map(|$reading| json!($shape)))?;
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
        cuda_version() |version| version.major() * 1000 + version.minor() * 10,
        devices_near_cpu(0) |devices| indices(devices),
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
            "fan.speed_range" speed_range() |range| ends(range),
            "fan.policy" policy() |policy| policy.raw(),
            "fan.cooler" cooler() |cooler| (cooler.signal.raw(), cooler.targets.raw()),
        }
    }
    if let Some(link) = gpu.nvlinks().unwrap_or_default().last() {
        read! { all, link;
            "nvlink.is_active" is_active(),
            "nvlink.version" version() |version| version.raw(),
            "nvlink.has_capability" has_capability(NvLinkCapability::P2P_ATOMICS),
            "nvlink.remote" remote() |remote| remote.raw(),
            "nvlink.remote_pci" remote_pci() |pci| address(pci),
            "nvlink.errors" errors(NvLinkError::RECOVERY),
            "nvlink.traffic" traffic() |traffic| (traffic.sent, traffic.received),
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
        brand() |brand| brand.raw(),
        architecture() |architecture| architecture.raw(),
        compute_capability() |capability| (capability.major(), capability.minor()),
        virtualization() |mode| mode.raw(),
        compute_mode() |mode| mode.raw(),
        supported_events() |events| events.raw(),
        inforom_flush() |flush| (
            flush.time.duration_since(UNIX_EPOCH).unwrap().as_micros(), flush.duration.as_micros(),
        ),

        memory_bus_bits(), is_retirement_pending(),
        memory() |memory| (memory.used, memory.free),
        "memory_size" memory() |memory| (memory.total, memory.reserved),
        bar1_memory() |memory| (memory.total, memory.used, memory.free),
        addressing_mode() |mode| mode.raw(),
        ecc_mode() |mode| (mode.current, mode.pending),
        ecc_errors(EccError::CORRECTED, EccPeriod::AGGREGATE),
        ecc_errors_in(MemoryLocation::DRAM, EccError::UNCORRECTED, EccPeriod::VOLATILE),
        retired_pages(RetirementCause::DOUBLE_BIT_ERROR) |pages| each(pages, |page| {
            json!([page.address, page.timestamp])
        }),
        remapped_rows() |rows| (rows.corrected, rows.uncorrected, rows.is_pending, rows.has_failed),
        repair_status() |status| (status.is_channel_pending, status.is_tpc_pending),

        max_mig_device_count(), is_mig_device(), gpu_instance(), compute_instance(),
        mig_mode() |mode| (mode.current, mode.pending),
        mig_parent() |parent| parent.index().ok(),
        mig_attributes() |attributes| attributes.multiprocessor_count,
    }
}

fn load_and_heat(all: &mut Readings, gpu: &Device) {
    read! { all, gpu;
        is_gpm_supported(), encoder_capacity(VideoCodec::HEVC),
        utilization() |load| (load.gpu, load.memory),
        "encoder_utilization" engine_utilization(Engine::Encoder) |engine| busy(engine),
        "decoder_utilization" engine_utilization(Engine::Decoder) |engine| busy(engine),
        "jpeg_utilization" engine_utilization(Engine::Jpeg) |engine| busy(engine),
        "optical_flow_utilization" engine_utilization(Engine::OpticalFlow) |engine| busy(engine),
        samples(SampleKind::POWER_MILLIWATTS, UNIX_EPOCH)
            |samples| samples.last().map(|last| last.value),
        domain_loads() |loads| each(loads, |load| {
            json!([load.domain.raw(), load.busy, load.raise_above, load.lower_below])
        }),
        encoder_stats() |stats| (
            stats.session_count, stats.frames_per_second, stats.latency.as_micros(),
        ),
        encoder_sessions() |sessions| each(sessions, |session| {
            json!([
                session.id, session.pid, session.codec.raw(), session.width, session.height,
                session.frames_per_second, session.latency.as_micros(),
            ])
        }),
        "compute_processes" processes(ProcessKind::Compute) |processes| pids(processes),
        "graphics_processes" processes(ProcessKind::Graphics) |processes| pids(processes),
        "mps_processes" processes(ProcessKind::Mps) |processes| pids(processes),
        process_utilization(UNIX_EPOCH) |loads| each(loads, |load| {
            json!([load.pid, load.gpu, load.memory, load.encoder, load.decoder])
        }),

        power(), power_limit(), enforced_power_limit(), default_power_limit(), energy(),
        power_limit_range() |range| ends(range),
        power_source() |source| source.raw(),
        temperature(), memory_temperature(), temperature_margin(), fan_speed(),
        temperature_threshold(TemperatureThreshold::SLOWDOWN),
        thermal_sensors() |sensors| each(sensors, |sensor| {
            json!([
                sensor.target.raw().cast_signed(), sensor.controller.raw().cast_signed(),
                sensor.temperature, sensor.min, sensor.max,
            ])
        }),
        fans() |fans| fans.len(),
    }
}

fn clocks_and_buses(all: &mut Readings, gpu: &Device) {
    let memory = gpu.supported_memory_clocks().ok().and_then(|clocks| clocks.first().copied());
    let other = &gpu.session().device(DeviceIndex(1)).unwrap_or_else(|_| gpu.clone());
    read! { all, gpu;
        "sm_clock" clock(Clock::SM), "memory_clock" clock(Clock::MEMORY),
        max_clock(Clock::VIDEO), max_boost_clock(Clock::GRAPHICS), supported_memory_clocks(),
        supported_graphics_clocks(memory.unwrap_or(Megahertz(0))),
        clock_range(Clock::MEMORY, PerformanceState::P0) |range| ends(range),
        "graphics_clock_offset" clock_offset(Clock::GRAPHICS, PerformanceState::P0)
            |offset| offsets(offset),
        "memory_clock_offset" clock_offset(Clock::MEMORY, PerformanceState::P0)
            |offset| offsets(offset),
        auto_boost() |boost| (boost.is_enabled, boost.is_enabled_by_default),
        performance_state() |state| state.raw(),
        supported_performance_states() |states| each(states, |state| json!(state.raw())),
        clock_event_reasons() |reasons| reasons.raw(),
        supported_clock_event_reasons() |reasons| reasons.raw(),

        supported_pcie_generation(), pcie_throughput(PcieDirection::RECEIVED), pcie_replays(),
        pci() |pci| address(pci),
        "pci_class" pci() |pci| (pci.base_class, pci.sub_class),
        bus_kind() |kind| kind.raw(),
        pcie_link() |link| (link.generation, link.width),
        max_pcie_link() |link| (link.generation, link.width),
        nvlinks() |links| each(links, |link| json!(link.index())),
        is_on_board_with(other), is_c2c_enabled(),
        topology_level(other) |level| level.raw(),
        devices_within(TopologyLevel::SYSTEM) |devices| indices(devices),
        p2p_status(other, P2pCapability::ATOMICS) |status| status.raw(),
        cpu_affinity(AffinityScope::NUMA_NODE), memory_affinity(AffinityScope::SOCKET),
    }
}

fn account(account: ProcessAccount) -> Json {
    let start = account.start.duration_since(UNIX_EPOCH).unwrap().as_micros();
    json!([
        account.gpu,
        account.memory,
        account.peak_memory,
        start,
        account.duration.map(|time| time.as_millis()),
    ])
}

fn capture_stats(stats: CaptureStats) -> Json {
    json!([stats.session_count, stats.frames_per_second, stats.latency.as_micros()])
}

fn capture(session: CaptureSession) -> Json {
    let ((width, height), most) = (session.resolution.unwrap_or_default(), session.max_resolution);
    let (vgpu, kind, flags) = (session.vgpu.unwrap_or(0), session.kind.raw(), session.flags.raw());
    let (rate, latency) = (session.frames_per_second, session.latency.as_micros());
    json!([
        session.id,
        session.pid,
        vgpu,
        session.display,
        kind,
        flags,
        width,
        height,
        most.0,
        most.1,
        rate,
        latency
    ])
}

fn first_or_1(pids: Result<Vec<u32>>) -> u32 {
    pids.unwrap_or_default().first().copied().unwrap_or(1)
}

fn modes_and_accounts(all: &mut Readings, gpu: &Device) {
    let profile = gpu.mig_profile(MigProfileKind::SLICES_1).map_or(0, |profile| profile.id);
    read! { all, gpu;
        application_clock(Clock::MEMORY), default_application_clock(Clock::GRAPHICS),
        performance_modes(), is_power_managed(), is_on_multi_gpu_board(), pcie_megatransfers(),
        max_pcie_megatransfers(), interrupt(), is_restricted(RestrictedApi::AUTO_BOOST),
        is_gpm_streaming(), is_accounting(), max_account_count(), accounted_pids(),
        time_limited_by(ClockLimit::THERMAL) |time| time.as_nanos(),
        power_preferences() |preferences| (
            preferences.current.raw(),
            each(preferences.supported, |preference| json!(preference.raw())),
        ),
        gsp_mode() |mode| (mode.is_enabled, mode.is_enabled_by_default),
        bridges() |bridges| each(bridges, |bridge| {
            json!([bridge.kind.raw(), bridge.firmware_version.unwrap_or(0)])
        }),
        driver_model() |model| (model.current.raw(), model.pending.raw()),
        operation_mode() |mode| (mode.current.raw(), mode.pending.raw()),
        account(first_or_1(gpu.accounted_pids())) |process| account(process),
        capture_stats() |stats| capture_stats(stats),
        capture_sessions() |sessions| each(sessions, capture),
        mig_profile(MigProfileKind::SLICES_1) |profile| (
            profile.id, profile.name, profile.instance_count, profile.slice_count,
            profile.multiprocessor_count, profile.copy_engine_count, profile.decoder_count,
            profile.encoder_count, profile.jpeg_count, profile.optical_flow_count,
            profile.supports_p2p, profile.memory,
        ),
        mig_profiles() |profiles| each(profiles, |profile| json!(profile.id)),
        mig_placements(profile) |placements| each(placements, |slices| {
            json!([slices.start, slices.end])
        }),
    }
}

fn platform(all: &mut Readings, gpu: &Device) {
    let session = gpu.session();
    read! { all, gpu;
        fabric() |fabric| (
            fabric.state.raw(), fabric.failure, fabric.cluster_uuid, fabric.clique,
            fabric.health.map(|health| health.raw()), fabric.health_mask,
        ),
        certificates() |chains| (chains.device, chains.attestation),
        // Each signature is new.
        attestation_report([7; 32]) |report| (report.gpu.len(), report.cec.map(|cec| cec.len())),
    }
    let is_draining = gpu.pci().and_then(|pci| session.is_draining(&pci.bus_id));
    all.insert("is_draining", is_draining.map(|is_draining| plain(json!(is_draining))));
    read! { all, session;
        nvlink_bandwidth_mode(), is_confidential_ready(),
        excluded_devices() |devices| each(devices, |device| {
            json!([device.uuid, address(device.pci)])
        }),
        confidential_capabilities() |capabilities| (
            capabilities.cpu.raw(), capabilities.gpus.raw(),
        ),
        confidential_settings() |settings| (
            settings.mode.raw(), settings.environment.raw(), settings.allows_developer_tools,
            settings.multi_gpu.map(|mode| mode.raw()),
        ),
        units() |units| each(units, |unit| json!(unit.index())),
        interface_cards() |cards| each(cards, |card| json!([card.id, card.firmware_version])),
    }
    if let Some(unit) = session.units().unwrap_or_default().last() {
        read! { all, unit;
            "unit.info" info() |info| [info.name, info.id, info.serial, info.firmware_version],
            "unit.devices" devices() |devices| indices(devices),
            "unit.temperature" temperature(UnitSensor::Exhaust),
            "unit.fans" fans() |fans| each(fans, |fan| json!([fan.speed, fan.has_failed])),
            "unit.power_supply" power_supply() |supply| (
                supply.state, supply.amperes, supply.volts,
                supply.power.map(|power| power.0 / 1000),
            ),
            "unit.led" led() |led| (led.color.raw(), led.cause.unwrap_or_default()),
        }
    }
}

fn vgpus(all: &mut Readings, gpu: &Device) {
    read! { all, gpu.session();
        has_vgpu_capability(VgpuDriverCapability::WARM_UPDATE),
        vgpu_versions() |versions| [ends(versions.supported), ends(versions.current)],
    }
    read! { all, gpu;
        vgpu_capability(VgpuHostCapability::READ_MB_PER_SECOND),
        vgpu_host_mode() |mode| mode.raw(),
        supported_vgpu_types() |kinds| each(kinds, |kind| json!(kind.id())),
        creatable_vgpu_types() |kinds| each(kinds, |kind| json!(kind.id())),
        vgpus() |vgpus| each(vgpus, |vgpu| json!(vgpu.id())),
        vgpu_scheduler() |scheduler| (
            scheduler.policy.raw(), scheduler.timeslice.map(|time| time.as_nanos()),
            scheduler.averaging_factor,
        ),
        vgpu_scheduler_limits() |limits| (
            each(limits.policies, |policy| json!(policy.raw())),
            [limits.timeslice.start().as_nanos(), limits.timeslice.end().as_nanos()],
            limits.frequency.map(ends), limits.averaging_factor.map(ends),
        ),
        vgpu_scheduler_log() |log| each(log, |entry| {
            let times = [entry.end, entry.duration, entry.target, entry.total, entry.total_preemption];
            let times = times.map(|time| time.as_nanos());
            each([entry.runlist.into()].into_iter().chain(times), |number| json!(number))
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
            "vgpu.vgpu_type" vgpu_type() |kind| kind.id(),
            "vgpu.metadata" metadata() |metadata| (
                metadata.guest_driver_version, metadata.guest_vgpu_version,
                metadata.host_driver_version, metadata.bytes.len(),
            ),
            "vgpu.license" license() |license| (
                license.is_licensed, license.state.map(|state| state.raw()), license.expiry,
            ),
            "vgpu.encoder_stats" encoder_stats() |stats| (
                stats.session_count, stats.frames_per_second, stats.latency.as_micros(),
            ),
            "vgpu.encoder_sessions" encoder_sessions() |sessions| each(sessions, |session| {
                json!([session.id, session.pid, session.width])
            }),
            "vgpu.capture_stats" capture_stats() |stats| capture_stats(stats),
            "vgpu.capture_sessions" capture_sessions() |sessions| each(sessions, capture),
            "vgpu.account" account(first_or_1(vgpu.accounted_pids())) |process| account(process),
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
