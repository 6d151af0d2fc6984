//! NVML on a real GPU. Nothing here changes a setting.

mod readings;

use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use cuda_link::ErrorKind;
use cuda_link::system::*;
use serde_json::Value as Json;

const MIB: f64 = 1048576.0;

/// How far the peer's reading may lie outside ours from before and after it. All else is exact.
const MARGINS: [(&str, f64); 17] = [
    ("memory", 64.0 * MIB),
    ("bar1_memory", 64.0 * MIB),
    ("utilization", 10.0),
    ("domain_loads", 10.0),
    ("process_utilization", 10.0),
    ("power", 10_000.0),
    ("instant_power", 10_000.0),
    ("samples", 10_000.0),
    ("temperature", 2.0),
    ("temperature_margin", 2.0),
    ("memory_temperature", 2.0),
    ("thermal_sensors", 2.0),
    ("sm_clock", 100.0),
    ("fan_speed", 5.0),
    ("fan.speed", 5.0),
    ("fan.rpm", 200.0),
    ("pcie_throughput", 16.0 * MIB),
];

fn first_gpu() -> Option<Device> {
    tests::has_gpu().then(|| Session::open().unwrap().device(DeviceIndex(0)).unwrap())
}

fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn is_between(before: &Json, peer: &Json, after: &Json, margin: f64) -> bool {
    match (before, peer, after) {
        (Json::Number(_), Json::Number(_), Json::Number(_)) => {
            let [before, peer, after] =
                [before, peer, after].map(|number| number.as_f64().unwrap());
            (before.min(after) - margin..=before.max(after) + margin).contains(&peer)
        }
        (Json::Array(a), Json::Array(b), Json::Array(c))
            if a.len() == b.len() && b.len() == c.len() =>
        {
            a.iter().zip(b).zip(c).all(|((a, b), c)| is_between(a, b, c, margin))
        }
        _ => peer == before || peer == after,
    }
}

#[test]
fn every_getter_agrees_with_pynvml() {
    let Some(gpu) = first_gpu() else { return };
    let script = tests::folder().join("peers/nvml_readings.py");
    let mut unsettled: BTreeSet<_> = readings::read(&gpu).into_keys().collect();
    let mut report = String::new();
    // Other tests use the GPU meanwhile, so what moves gets several chances.
    for _ in 0..5 {
        let before = readings::read(&gpu);
        let peer: Json =
            serde_json::from_str(&stdout(Command::new("python3").arg(&script))).unwrap();
        let after = readings::read(&gpu);
        assert_eq!(peer.as_object().unwrap().len(), before.len(), "both read the same things");
        report.clear();
        unsettled.retain(|&name| {
            let ([before, after], peer) =
                ([&before, &after].map(|taken| readings::outcome(&taken[name])), &peer[name]);
            if let Some(reason) = peer.get("absent") {
                tests::skip(&format!("this pynvml can't read {name}: {reason}"));
                return false;
            }
            let margin =
                MARGINS.iter().find(|(moving, _)| *moving == name).map_or(0.0, |entry| entry.1);
            let agrees = peer["code"] == before["code"]
                && is_between(&before["value"], &peer["value"], &after["value"], margin);
            let line = format!("{name}: {before}, pynvml {peer}\n");
            if agrees {
                print!("{line}")
            } else {
                report += &line
            }
            !agrees
        });
        if unsettled.is_empty() {
            return;
        }
    }
    panic!("{report}");
}

#[test]
fn the_command_agrees_with_nvidia_smi() {
    if !tests::has_gpu() {
        return;
    }
    let fields = "name,uuid,pci.bus_id,driver_version,memory.total,memory.reserved,enforced.power.limit,temperature.gpu";
    let query = ["--id=0", "--format=csv,noheader,nounits", &format!("--query-gpu={fields}")];
    let line = stdout(Command::new("nvidia-smi").args(query));
    let theirs: Vec<_> = line.trim().split(", ").collect();
    let ours: Json =
        serde_json::from_str(&stdout(tests::command().args(["devices", "--json"]))).unwrap();
    let gpu = &ours["devices"][0];
    assert_eq!(
        [&gpu["name"], &gpu["uuid"], &gpu["pci_bus_id"], &ours["driver_version"]],
        theirs[..4]
    );
    let numbers = [
        (&gpu["memory"]["total"], MIB, 1.0),
        (&gpu["memory"]["reserved"], MIB, 1.0),
        (&gpu["enforced_power_limit"], 1000.0, 0.01),
        (&gpu["temperature"], 1.0, 3.0),
    ];
    for ((ours, unit, margin), theirs) in numbers.into_iter().zip(&theirs[4..]) {
        match theirs.parse::<f64>() {
            Ok(theirs) => assert!(
                (ours.as_f64().unwrap() / unit - theirs).abs() <= margin,
                "{ours}, {theirs}"
            ),
            Err(_) => assert!(ours.is_null(), "{ours}, {theirs}"),
        }
    }
    assert!(stdout(tests::command().arg("devices")).contains(theirs[0]));
}

#[test]
fn every_lookup_finds_the_same_gpu() {
    let Some(gpu) = first_gpu() else { return };
    let session = Session::open().unwrap();
    assert_eq!(session.device_by_uuid(&gpu.uuid().unwrap()).unwrap(), gpu);
    assert_eq!(session.device_by_pci_bus_id(&gpu.pci().unwrap().bus_id).unwrap(), gpu);
    if let Ok(serial) = gpu.serial() {
        assert_eq!(session.device_by_serial(&serial).unwrap(), gpu);
    }
    let first = session.device_by_cuda_ordinal(CudaOrdinal(0)).unwrap();
    assert_eq!(first.cuda_ordinal().unwrap(), CudaOrdinal(0));
    for absent in [session.device(DeviceIndex(999)), session.device_by_uuid("GPU-nonsense")] {
        assert_eq!(absent.unwrap_err().kind(), ErrorKind::NotFound);
    }
    if gpu.mig_mode().is_ok_and(|mode| !mode.current) {
        assert_eq!(gpu.mig_devices().unwrap(), []);
    }
}

#[test]
fn work_on_the_gpu_shows_in_processes_and_counters() {
    let Some(context) = tests::gpu() else { return };
    let gpu = Session::open().unwrap().device_by_cuda_ordinal(CudaOrdinal(0)).unwrap();
    let stream = context.default_stream();
    let mut gibibyte = stream.alloc_zeros::<u8>(1 << 30).unwrap();
    assert!(gpu.memory().unwrap().used >= Bytes(1 << 30));
    let processes = gpu.snapshot().unwrap().processes.unwrap();
    println!("process {}: {processes:?}", std::process::id());
    if let Some(own) = processes.iter().find(|process| process.pid == std::process::id()) {
        assert_eq!(own.name, gpu.session().process_name(own.pid), "it does use the GPU");
    }
    // A sandbox can hide every process.
    assert!(
        processes.is_empty()
            || processes
                .iter()
                .any(|process| process.memory.clone().is_ok_and(|bytes| bytes.0 >= 1 << 30))
    );

    let before = match gpu.gpm_sample() {
        Ok(sample) => sample,
        Err(reason) => return tests::skip(&format!("no GPM here: {reason}")),
    };
    (0..1500).for_each(|_| stream.memset_zeros(&mut gibibyte).unwrap());
    stream.synchronize().unwrap();
    let metrics = [GpmMetric::GRAPHICS_PERCENT, GpmMetric::DRAM_PERCENT, GpmMetric::TENSOR_PERCENT];
    let values = gpu.gpm_sample().unwrap().metrics_since(&before, &metrics).unwrap();
    println!("{metrics:?}: {values:?}");
    assert!((10.0..=100.0).contains(values[1].as_ref().unwrap()), "filling memory keeps it busy");
    assert!((0.0..1.0).contains(values[2].as_ref().unwrap()), "and leaves the tensor cores idle");
    let unknown = before.metrics_since(&before, &[GpmMetric::from_raw(99_999)]);
    assert!(unknown.and_then(|mut values| values.remove(0)).is_err());
}

#[test]
fn a_wait_for_events_ends_at_its_limit() {
    let Some(gpu) = first_gpu() else { return };
    let mut events = gpu.session().event_set().unwrap();
    events
        .register(&gpu, gpu.supported_events().unwrap() & EventKinds::DOUBLE_BIT_ECC_ERROR)
        .unwrap();
    assert_eq!(events.wait(Duration::from_millis(50)).unwrap(), None);
    let registered = gpu.session().system_event_set().and_then(|mut events| {
        events.register(SystemEventKinds::BIND | SystemEventKinds::UNBIND).map(|()| events)
    });
    match registered {
        Ok(mut events) => assert_eq!(events.wait(Duration::from_millis(50)).unwrap(), None),
        Err(reason) => tests::skip(&format!("no system events here: {reason}")),
    }
}

/// `from_raw` is safe because NVML checks what it is given.
#[test]
fn getters_refuse_numbers_that_mean_nothing() {
    let Some(gpu) = first_gpu() else { return };
    const N: u32 = 99_999;
    let mut answers = vec![
        gpu.clock(Clock::from_raw(N)).map(drop),
        gpu.max_clock(Clock::from_raw(N)).map(drop),
        gpu.max_boost_clock(Clock::from_raw(N)).map(drop),
        gpu.clock_range(Clock::SM, PerformanceState::from_raw(N)).map(drop),
        gpu.clock_offset(Clock::from_raw(N), PerformanceState::from_raw(N)).map(drop),
        gpu.temperature_threshold(TemperatureThreshold::from_raw(N)).map(drop),
        gpu.inforom_version(InforomObject::from_raw(N)).map(drop),
        gpu.ecc_errors(EccError::from_raw(N), EccPeriod::from_raw(N)).map(drop),
        gpu.ecc_errors_in(MemoryLocation::from_raw(N), EccError::CORRECTED, EccPeriod::VOLATILE)
            .map(drop),
        gpu.retired_pages(RetirementCause::from_raw(N)).map(drop),
        gpu.samples(SampleKind::from_raw(N), UNIX_EPOCH).map(drop),
        gpu.pcie_throughput(PcieDirection::from_raw(N)).map(drop),
        gpu.application_clock(Clock::from_raw(N)).map(drop),
        gpu.time_limited_by(ClockLimit::from_raw(N)).map(drop),
        gpu.is_restricted(RestrictedApi::from_raw(N)).map(drop),
        gpu.mig_profile(MigProfileKind::from_raw(N)).map(drop),
        gpu.mig_placements(N).map(drop),
        gpu.vgpu_capability(VgpuHostCapability::from_raw(N)).map(drop),
        gpu.session().has_vgpu_capability(VgpuDriverCapability::from_raw(N)).map(drop),
        gpu.fields(&[FieldId::from_raw(N).into()]).and_then(|mut all| all.remove(0)).map(drop),
    ];
    if let Some(link) = gpu.nvlinks().unwrap().first() {
        answers.push(link.errors(NvLinkError::from_raw(N)).map(drop));
    }
    assert!(answers.iter().all(Result::is_err), "{answers:#?}");
}

#[test]
fn nvml_can_be_started_and_unloaded_again_and_again() {
    if !tests::has_gpu() || !tests::in_own_process(|_| {}) {
        return;
    }
    for _ in 0..5 {
        let gpu = first_gpu().unwrap();
        assert!(std::thread::spawn(move || gpu.snapshot()).join().unwrap().unwrap().name.is_ok());
        // Time for any thread that NVML left behind to run into the gap.
        std::thread::sleep(Duration::from_millis(100));
    }
    if let Ok(files) = std::fs::read_dir("/proc/self/fd") {
        let open = files.filter_map(|file| std::fs::read_link(file.ok()?.path()).ok());
        let held: Vec<_> =
            open.filter(|path| path.to_string_lossy().starts_with("/dev/nvidia")).collect();
        assert!(held.is_empty(), "these would keep the driver from being reloaded: {held:?}");
    }
}

#[test]
fn a_monitor_reads_a_gpu_that_is_awake() {
    let Some(gpu) = first_gpu() else { return };
    let first = Monitor::new().snapshot().unwrap().devices.remove(0);
    assert_eq!((first.pause, first.metrics.unwrap().uuid), (None, gpu.uuid()));
}
