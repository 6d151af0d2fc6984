//! Adding up what one source cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::SystemTime;

use super::unit::{CompiledKernel, Unit};
use crate::exec::lock;
use crate::format::demangle;
use crate::nvcc::plan::Tool;
use crate::nvcc::report::{KernelCost, Report, StepCost};

/// How many kernels and causes a report names.
const MOST: usize = 5;

/// CUTLASS's names fill pages.
const LONGEST_NAME: usize = 160;

/// A name as C++ spells it, cut short.
pub(super) fn readable(name: &str) -> String {
    let name = demangle(name);
    name.char_indices()
        .nth(LONGEST_NAME)
        .map_or(name.clone(), |(end, _)| format!("{}...", &name[..end]))
}

/// `kernels` is the count of all that it has.
pub(super) fn report(unit: &Unit, start: SystemTime, kernels: u64, causes: Vec<String>) -> Report {
    let mut report = Report::since(start, unit.path(), causes);
    report.outputs = unit
        .steps
        .iter()
        .flat_map(|step| &step.products)
        .flat_map(|(_, place)| place.clone())
        .collect();
    let spent = lock(&unit.session.spent);
    for (step, (time, bytes)) in
        unit.steps.iter().filter_map(|step| Some((step, spent.get(&step.index)?)))
    {
        let (tool, cpu_seconds) = (step.tool.name(), time.as_secs_f64());
        match report.steps.iter_mut().find(|known| known.tool == tool) {
            Some(known) => {
                known.cpu_seconds += cpu_seconds;
                known.peak_bytes = known.peak_bytes.max(*bytes);
            }
            None => {
                report.steps.push(StepCost { tool: tool.into(), cpu_seconds, peak_bytes: *bytes })
            }
        }
    }
    let mut compiled = std::mem::take(&mut *lock(&unit.compiled));
    compiled.sort_by_key(|kernel| Reverse(kernel.bytes));
    report.compiled = compiled.len() as u64;
    report.reused = kernels.saturating_sub(report.compiled);
    report.causes.extend(counted_causes(&compiled));

    let is_device =
        |step: &&StepCost| [Tool::Cicc, Tool::Ptxas].map(Tool::name).contains(&&*step.tool);
    let steps = report.steps.iter().filter(is_device);
    let seconds: f64 = steps.clone().map(|step| step.cpu_seconds).sum();
    let peak_bytes = steps.map(|step| step.peak_bytes).max().unwrap_or(0);
    let all_bytes: usize = compiled.iter().map(|kernel| kernel.bytes).sum();
    let cost = |CompiledKernel { name, target, bytes, cause }| KernelCost {
        name: readable(&name),
        target,
        cpu_seconds: seconds * bytes as f64 / all_bytes.max(1) as f64,
        peak_bytes,
        cause,
    };
    report.kernels = compiled.into_iter().take(MOST).map(cost).collect();
    report
}

fn counted_causes(compiled: &[CompiledKernel]) -> Vec<String> {
    let mut counts = BTreeMap::<&String, usize>::new();
    compiled
        .iter()
        .flat_map(|kernel| &kernel.cause)
        .for_each(|cause| *counts.entry(cause).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let line =
        |(cause, count)| format!("{count} kernel{}: {cause}", if count == 1 { "" } else { "s" });
    counts.into_iter().take(MOST).map(line).collect()
}
