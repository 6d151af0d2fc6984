//! Running a source's steps on this machine, each as soon as its inputs are there.

use std::fs;

use super::stamp::Stamp;
use super::unit::Unit;
use super::{assemble, device, host, module_id};
use crate::exec::lock;
use crate::nvcc::halt::Outcome;
use crate::nvcc::plan::{Step, Tool};
use crate::nvcc::session::Work;
use crate::nvcc::threads::side_by_side;

pub(super) fn run(unit: &Unit) -> Outcome<Work> {
    let steps = unit.compiling_steps();
    let all = side_by_side(unit.session, &steps, |step| one(step, unit))?;
    let stamp = Stamp::of(unit, &unit.steps[0])?;
    // The object and the fatbin have their stamps already.
    let of_device = steps.iter().filter(|step| matches!(step.tool, Tool::Cicc | Tool::Ptxas));
    for (file, _) in of_device.flat_map(|step| &step.products) {
        fs::rename(stamp.on_copy(file)?, file)?;
    }
    let work = Work {
        cpu_time: all.iter().map(|work| work.cpu_time).sum(),
        kernels: all.iter().map(|work| work.kernels).sum(),
        logs: all.into_iter().flat_map(|work| work.logs).collect(),
        is_fleeting: unit.sources.embeds_files,
    };
    Ok(work.with_logs(|log| stamp.on(log.into())))
}

fn one(step: &Step, unit: &Unit) -> Outcome<Work> {
    let work = match step.tool {
        Tool::Cudafe => unit.through_cache(step, || module_id::run_cudafe(step, unit)),
        Tool::Cicc => device::compile(step, unit),
        Tool::Ptxas => unit.through_cache(step, || assemble::run_ptxas(step, unit)),
        Tool::Fatbinary => host::pack(step, unit),
        _ => host::compile(step, unit),
    }?;
    lock(&unit.session.logs).extend(work.logs.first().map(|log| (step.index, log.clone())));
    Ok(work)
}
