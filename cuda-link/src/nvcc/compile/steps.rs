//! Running a source's steps on this machine, each as soon as its inputs are there.

use super::unit::Unit;
use super::{assemble, device, host, module_id};
use crate::exec::lock;
use crate::nvcc::halt::Outcome;
use crate::nvcc::plan::{Step, Tool};
use crate::nvcc::session::Work;
use crate::nvcc::threads::side_by_side;

pub(super) fn run(unit: &Unit) -> Outcome<Work> {
    let all = side_by_side(unit.session, &unit.compiling_steps(), |step| one(step, unit))?;
    Ok(Work {
        cpu_time: all.iter().map(|work| work.cpu_time).sum(),
        kernels: all.iter().map(|work| work.kernels).sum(),
        logs: all.into_iter().flat_map(|work| work.logs).collect(),
        is_fleeting: unit.sources.embeds_files,
    })
}

fn one(step: &Step, unit: &Unit) -> Outcome<Work> {
    let work = match step.tool {
        Tool::Cudafe => unit.through_cache(step, || module_id::run_cudafe(step, unit)),
        Tool::Cicc => device::compile(step, unit),
        Tool::Ptxas => unit.through_cache(step, || assemble::run_ptxas(step, unit)),
        Tool::Fatbinary => host::pack(step, unit.session),
        _ => host::compile(step, unit),
    }?;
    lock(&unit.session.logs).extend(work.logs.first().map(|log| (step.index, log.clone())));
    Ok(work)
}
