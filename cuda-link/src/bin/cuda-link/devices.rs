//! `cuda-link devices`.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use cuda_link::doctor::{Doctor, Finding, FindingId};
use cuda_link::system::{
    DeviceIndex, DeviceSnapshot, Memory, MigSnapshot, Monitor, Pause, ProcessSnapshot, Session,
    Snapshot,
};
use cuda_link::{Error, Result};
use serde_json::json;

use crate::output::{self, Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Show them again and again, until interrupted. With --json, write one value a line
    #[arg(long)]
    watch: bool,
    /// The time between views
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = interval, requires = "watch")]
    interval: Duration,
    /// Stop after this many views
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), requires = "watch")]
    count: Option<u64>,
    /// Read every view, even if that wakes a laptop's GPU or keeps it awake
    #[arg(long, requires = "watch")]
    wake: bool,
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let interval = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    interval.filter(|interval| !interval.is_zero()).ok_or("expected a number of seconds above 0")
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    if let Err(error) = show(&args, output) {
        explain(&error, output);
    }
    Ok(())
}

fn show(args: &Args, output: &Output) -> Result<()> {
    if args.watch && !args.wake {
        let mut monitor = ManuallyDrop::new(Monitor::new());
        return watch(args, output, || monitor.snapshot());
    }
    // The process ends next, which frees it all sooner than a shutdown would.
    let session = ManuallyDrop::new(Session::open()?);
    if args.watch {
        return watch(args, output, || session.snapshot());
    }
    let snapshot = session.snapshot()?;
    output.report(|| json!(snapshot), || text(&snapshot));
    Ok(())
}

fn watch(args: &Args, output: &Output, mut read: impl FnMut() -> Result<Snapshot>) -> Result<()> {
    // On a terminal each view replaces the last; in a file or pipe a blank line follows it.
    let (before, after) =
        if io::stdout().is_terminal() { ("\x1b[H\x1b[J", "") } else { ("", "\n") };
    for view in 1.. {
        let start = Instant::now();
        let snapshot = read()?;
        output.line(&match output.is_json() {
            true => json!(snapshot).to_string(),
            false => format!("{before}{}{after}", text(&snapshot).trim_end()),
        });
        if output.is_closed() || args.count == Some(view) {
            break;
        }
        std::thread::sleep(args.interval.saturating_sub(start.elapsed()));
    }
    Ok(())
}

/// Reports a failure as every command does, with the doctor's causes after it.
fn explain(error: &Error, output: &Output) {
    // With no worker it only reads files, and so can neither hang nor wake a GPU.
    let report = Doctor::new().run();
    let findings = Vec::from_iter(report.findings().iter().filter(can_stop_nvml));
    output.lines(&format!("error: {error}"));
    for finding in &findings {
        let (id, cause, fix) = (finding.id(), finding.message(), finding.fix());
        output.lines(&format!("cause [{id}]: {cause}\n  fix: {fix}"));
    }
    output.fail();
    let mut fields = output::error_fields(error);
    fields["findings"] = json!(findings);
    output.json(|| json!({ "error": fields }));
}

fn can_stop_nvml(finding: &&Finding) -> bool {
    use FindingId::*;
    match finding.id() {
        NoGpu | StaticProgram | DeviceAbsent | DeviceDenied => true,
        DriverMissing | DriverNotOnPath | EmptyDriverFile => true,
        RebootNeeded | ModuleNotLoaded | OtherKernelDriver => true,
        NvmlMissing | NvmlStub | NvmlMismatch => true,
        BadChoice => finding.message().contains("CUDA_DYN_NVML"),
        _ => false,
    }
}

fn text(snapshot: &Snapshot) -> String {
    let (driver, cuda) = (cell(&snapshot.driver_version), cell(&snapshot.cuda_version));
    let (mut devices, mut migs, mut processes) = (Vec::new(), Vec::new(), Vec::new());
    let mut notes = String::new();
    for entry in &snapshot.devices {
        let index = entry.index;
        let device = match &entry.metrics {
            Ok(device) => device,
            Err(error) => {
                let state = match entry.pause {
                    None => "(unavailable)",
                    Some(Pause::Asleep) => "(asleep)",
                    Some(Pause::Idle) => "(idle)",
                    Some(_) => "(not read)",
                };
                devices.push(vec![index.to_string(), state.into()]);
                notes += &format!("GPU {index}: {error}\n");
                continue;
            }
        };
        devices.push(device_row(index, device));
        notes += &unknowns(&format!("GPU {index}"), &device_reasons(device));
        for part in device.mig_devices.iter().flatten() {
            let (id, memory) = (mig_id(part), memory_cell(&part.memory));
            let reasons = [
                ("name", part.name.as_ref().err()),
                ("memory", part.memory.as_ref().err()),
                ("processes", part.processes.as_ref().err()),
            ];
            notes += &unknowns(&format!("GPU {index}, MIG {id}"), &reasons);
            migs.push(vec![index.to_string(), id, cell(&part.name), memory]);
        }
        processes.extend(process_rows(index, device));
    }
    if snapshot.devices.iter().any(|gpu| gpu.pause.is_some()) {
        notes += "Add --wake to read every view, which keeps the GPUs awake.\n";
    }
    let headings =
        ["GPU", "Name", "Arch", "Memory", "Load", "Temp", "Fan", "Power", "Clock", "State"];
    let is_listed = snapshot.devices.iter().flat_map(|gpu| &gpu.metrics).any(|gpu| {
        gpu.processes.is_ok() || gpu.mig_devices.iter().flatten().any(|mig| mig.processes.is_ok())
    });
    let no_processes = if is_listed { "No processes were found.\n" } else { "" };
    let parts = [
        format!("Driver {driver}, CUDA {cuda}\n"),
        table(&headings, devices).unwrap_or("There are no GPUs.\n".into()),
        table(&["GPU", "MIG", "Name", "Memory"], migs).unwrap_or_default(),
        table(&["GPU", "PID", "Kind", "Memory", "Process"], processes)
            .unwrap_or(no_processes.into()),
        notes,
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn device_row(index: DeviceIndex, device: &DeviceSnapshot) -> Vec<String> {
    vec![
        index.to_string(),
        cell(&device.name),
        cell(&device.compute_capability),
        memory_cell(&device.memory),
        cell(&device.utilization.as_ref().map(|load| load.gpu)),
        cell(&device.temperature),
        cell(&device.fan_speed),
        format!("{} / {}", cell(&device.power), cell(&device.enforced_power_limit)),
        cell(&device.sm_clock),
        cell(&device.performance_state).to_uppercase(),
    ]
}

/// Names a MIG device by its GPU instance and its compute instance.
fn mig_id(part: &MigSnapshot) -> String {
    format!("{}/{}", cell(&part.gpu_instance), cell(&part.compute_instance))
}

fn memory_cell(memory: &Result<Memory>) -> String {
    cell(&memory.as_ref().map(|memory| format!("{} / {}", memory.used, memory.total)))
}

/// Lists each process once: under its MIG device if that knows it, and else under the GPU.
fn process_rows(index: DeviceIndex, device: &DeviceSnapshot) -> Vec<Vec<String>> {
    let row = |place: String, process: &ProcessSnapshot| {
        let kinds = process.kinds.iter().map(|kind| format!("{kind:?}").to_lowercase());
        let kinds = Vec::from_iter(kinds).join("+");
        vec![place, process.pid.to_string(), kinds, cell(&process.memory), cell(&process.name)]
    };
    let (mut rows, mut listed) = (Vec::new(), Vec::new());
    for part in device.mig_devices.iter().flatten() {
        for process in part.processes.iter().flatten() {
            rows.push(row(format!("{index} ({})", mig_id(part)), process));
            listed.push((process.pid, part.gpu_instance.as_ref().ok()));
        }
    }
    for process in device.processes.iter().flatten() {
        if !listed.contains(&(process.pid, process.gpu_instance.as_ref())) {
            rows.push(row(index.to_string(), process));
        }
    }
    rows
}

fn device_reasons(device: &DeviceSnapshot) -> Vec<(&str, Option<&Error>)> {
    vec![
        ("name", device.name.as_ref().err()),
        ("arch", device.compute_capability.as_ref().err()),
        ("memory", device.memory.as_ref().err()),
        ("load", device.utilization.as_ref().err()),
        ("temperature", device.temperature.as_ref().err()),
        ("fan", device.fan_speed.as_ref().err()),
        ("power", device.power.as_ref().err()),
        ("power limit", device.enforced_power_limit.as_ref().err()),
        ("clock", device.sm_clock.as_ref().err()),
        ("state", device.performance_state.as_ref().err()),
        ("processes", device.processes.as_ref().err()),
        ("MIG devices", device.mig_devices.as_ref().err()),
    ]
}

/// Tells why each dash in a row is there. Columns with the same reason share a line.
fn unknowns(row: &str, columns: &[(&str, Option<&Error>)]) -> String {
    let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
    for &(column, error) in columns {
        // The details, such as the function's name, are left to --json.
        let Some(error) = error else { continue };
        let reason = error.message().split(['(', ':']).next().unwrap_or_default().trim_end();
        match groups.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, columns)) => columns.push(column),
            None => groups.push((reason, vec![column])),
        }
    }
    let line = |(why, columns): (_, Vec<_>)| format!("{row}: {}: {why}\n", columns.join(", "));
    groups.into_iter().map(line).collect()
}

fn cell<E>(metric: &Result<impl Display, E>) -> String {
    metric.as_ref().map_or("-".into(), |value| output::escaped(&value.to_string()))
}

/// There is no table without rows.
fn table(headings: &[&str], mut rows: Vec<Vec<String>>) -> Option<String> {
    rows.insert(0, headings.iter().map(|&heading| heading.into()).collect());
    let width = |column| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell: &String| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..headings.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    (rows.len() > 1).then(|| rows.iter().map(line).collect())
}
