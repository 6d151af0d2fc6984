//! `cuda-link devices`.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use cuda_link::Result;
use cuda_link::system::{DeviceSnapshot, ProcessKind, Session, Snapshot};
use serde_json::json;

use crate::output::Output;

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
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let interval = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    interval.filter(|interval| !interval.is_zero()).ok_or("expected a number of seconds above 0")
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    // The process ends next, which frees it all sooner than a shutdown would.
    let session = ManuallyDrop::new(Session::open()?);
    if !args.watch {
        let snapshot = session.snapshot()?;
        output.report(|| json!(snapshot), || text(&snapshot));
        return Ok(());
    }
    // On a terminal each view replaces the last; in a file or pipe a blank line follows it.
    let (before, after) =
        if io::stdout().is_terminal() { ("\x1b[H\x1b[J", "") } else { ("", "\n") };
    for view in 1.. {
        let start = Instant::now();
        let snapshot = session.snapshot()?;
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

fn text(snapshot: &Snapshot) -> String {
    let (driver, cuda) = (cell(&snapshot.driver_version), cell(&snapshot.cuda_version));
    let (mut devices, mut processes, mut notes) = (Vec::new(), Vec::new(), String::new());
    for entry in &snapshot.devices {
        let index = entry.index;
        let device = match &entry.metrics {
            Ok(device) => device,
            Err(error) => {
                devices.push(vec![index.to_string(), "(unavailable)".into()]);
                notes += &format!("GPU {index}: {error}\n");
                continue;
            }
        };
        devices.push([vec![index.to_string()], device_row(device)].concat());
        notes += &unknowns(device).map(|line| format!("GPU {index}: {line}\n")).collect::<String>();
        for process in device.processes.iter().flatten() {
            let kinds: Vec<_> = process.kinds.iter().map(|&kind| kind_name(kind)).collect();
            let (pid, memory) = (process.pid.to_string(), cell(&process.memory));
            processes.push(vec![
                index.to_string(),
                pid,
                kinds.join("+"),
                memory,
                cell(&process.name),
            ]);
        }
    }
    let headings =
        ["GPU", "Name", "Arch", "Memory", "Load", "Temp", "Fan", "Power", "Clock", "State"];
    let is_listed =
        snapshot.devices.iter().flat_map(|gpu| &gpu.metrics).any(|gpu| gpu.processes.is_ok());
    let parts = [
        format!("Driver {driver}, CUDA {cuda}\n"),
        if devices.is_empty() { "There are no GPUs.\n".into() } else { table(&headings, devices) },
        match (processes.is_empty(), is_listed) {
            (false, _) => table(&["GPU", "PID", "Kind", "Memory", "Process"], processes),
            (true, true) => "No processes were found.\n".into(),
            (true, false) => String::new(),
        },
        notes,
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn device_row(device: &DeviceSnapshot) -> Vec<String> {
    vec![
        cell(&device.name),
        cell(&device.compute_capability),
        cell(&device.memory.as_ref().map(|memory| format!("{} / {}", memory.used, memory.total))),
        cell(&device.utilization.as_ref().map(|load| load.gpu)),
        cell(&device.temperature),
        cell(&device.fan_speed),
        format!("{} / {}", cell(&device.power), cell(&device.enforced_power_limit)),
        cell(&device.sm_clock),
        cell(&device.performance_state).to_uppercase(),
    ]
}

/// Why each dash in a device's row is there, with those of one reason on one line.
fn unknowns(device: &DeviceSnapshot) -> impl Iterator<Item = String> {
    let columns = [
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
    ];
    let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
    for (column, error) in columns {
        // The details, such as the function's name, are left to --json.
        let Some(reason) = error.and_then(|error| error.message().split(['(', ':']).next()) else {
            continue;
        };
        match groups.iter_mut().find(|(known, _)| *known == reason.trim_end()) {
            Some((_, columns)) => columns.push(column),
            None => groups.push((reason.trim_end(), vec![column])),
        }
    }
    groups.into_iter().map(|(reason, columns)| format!("{}: {reason}", columns.join(", ")))
}

fn kind_name(kind: ProcessKind) -> String {
    format!("{kind:?}").to_lowercase()
}

fn cell<E>(metric: &Result<impl Display, E>) -> String {
    metric.as_ref().map_or("-".into(), |value| crate::output::escaped(&value.to_string()))
}

fn table(headings: &[&str], mut rows: Vec<Vec<String>>) -> String {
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
    rows.iter().map(line).collect()
}
