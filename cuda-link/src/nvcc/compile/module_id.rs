//! The name that makes a source's private symbols unique in a program.
//!
//! The front end makes it from the source's path and the first symbol that it exports. If there is
//! none, it ends the name with its own process id, and no two objects are alike.

use std::cell::Cell;
use std::fs;

use super::unit::Unit;
use crate::bulk;
use crate::exec::file::Digest;
use crate::format::replace;
use crate::nvcc::halt::{Outcome, plain};
use crate::nvcc::plan::{Step, Words};
use crate::nvcc::session::{Work, want};

pub(super) const GENERATE: &str = "--gen_module_id_file";

/// The id with `seed` in place of what `process` drew, or else the id as it is.
pub(super) fn steady(id: &str, process: u32, seed: Digest) -> String {
    let start = id.strip_suffix(&format!("_{process}")).and_then(|rest| rest.rsplit_once('_'));
    let start = start.filter(|(_, hash)| hash.len() == 8 && u32::from_str_radix(hash, 16).is_ok());
    let seed = blake3::Hash::from_bytes(seed).to_hex();
    start.map_or(id.into(), |(start, _)| format!("{start}_{}_0", &seed[..8]))
}

pub(super) fn run_cudafe(step: &Step, unit: &Unit) -> Outcome<Work> {
    let (session, process) = (unit.session, Cell::new(0));
    let is_unwanted = |id: Option<u32>| {
        process.set(id.unwrap_or(0));
        session.is_unwanted(step)
    };
    let ran = session.runner.run(&step.words, want(step), &is_unwanted)?;
    let ran = session.check(step, session.spend(step, ran))?;
    let Some((id_file, true)) = step.module_id_file() else { return Ok(ran.into()) };
    let Some(code_file) = step.words.value("--gen_c_file_name") else {
        return plain("cudafe++ writes no C++");
    };
    let drawn = fs::read_to_string(id_file)?;
    let id = steady(&drawn, process.get(), unit.seed());
    if id == drawn {
        return Ok(ran.into());
    }
    fs::write(id_file, &id)?;
    let code = fs::read(code_file)?;
    // A mangled name has the id's length in it too.
    if bulk::find_iter(&code, &drawn)
        .all(|at| code[..at].ends_with(b" _GLOBAL__N_") || code[..at].ends_with(b":_GLOBAL__N_"))
    {
        fs::write(code_file, replace(&code, drawn.as_bytes(), id.as_bytes()))?;
        return Ok(ran.into());
    }
    let words = Vec::from_iter(step.words.iter().filter(|word| *word != GENERATE).cloned());
    session.run(step, &words).map(Work::from)
}

#[test]
fn only_an_id_that_ends_in_the_process_is_changed() {
    let ids = ["_25f5_4_n_cu_da2f0be5_77", "_25f5_4_n_cu_da2f0be5_78", "_25f5_4_n_cu_g_77"];
    assert_eq!(ids.map(|id| steady(id, 77, [17; 32])), ["_25f5_4_n_cu_11111111_0", ids[1], ids[2]]);
}
