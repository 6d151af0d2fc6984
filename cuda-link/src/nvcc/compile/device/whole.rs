//! Taking the PTX of nvcc's own step, and keeping its kernels for the next edit.

use super::causes;
use super::copies::Share;
use super::kept::Shelf;
use super::keys::Keys;
use super::leads::Lead;
use super::listing::Listing;
use super::runs::{self, Run, Runs};
use super::source::Source;
use crate::exec::note;
use crate::format::merge;
use crate::nvcc::halt::{Halt, Outcome};
use crate::nvcc::plan::Words;
use crate::nvcc::session::Work;

/// Leaves the PTX as `cicc` wrote it. `why` is what keeps its kernels from being taken apart.
pub(super) fn as_it_is(runs: &Runs, run: &Run, why: &str) -> Outcome<Work> {
    let ptx = if runs.step.words.has(runs::PTX) { run.read(runs::PTX)? } else { Vec::new() };
    let work = runs.adopt(run, &ptx)?;
    causes::tell_whole(runs.step, runs.unit, &ptx, why);
    Ok(work)
}

/// Gives the PTX the form that it would have had from shares or from the cache.
pub(super) fn by_kernel(runs: &Runs, source: &Source, run: &Run) -> Outcome<Work> {
    runs.provide_stubs(run)?;
    let apart =
        Listing::of(run, source).and_then(|listing| taken_apart(runs, source, run, &listing));
    match apart {
        Err(Halt::Plain(why)) => {
            note!("the PTX stays as it is", because = why);
            Lead::leave(source, None);
            as_it_is(runs, run, &why)
        }
        outcome => outcome,
    }
}

fn taken_apart(runs: &Runs, source: &Source, run: &Run, listing: &Listing) -> Outcome<Work> {
    let (code, share) = (&listing.code, Share::new(run.read(runs::PTX)?, &run.ran, |_| true)?);
    let module = listing.check(&share.ptx)?;
    let ptx = merge(&[(&module, &|_| true)], &|name| code.position(name)).map_err(Halt::Plain)?;
    let Some(keys) = Keys::new(source, listing, Some(&share.ptx)) else {
        return Err(Halt::Stopped);
    };
    let work = runs.adopt(run, &ptx)?;

    let (shelf, ties) = (Shelf { source, listing, keys }, share.ties(&module, code));
    let groups = Vec::from_iter(code.groups(&ties).into_iter().map(|group| shelf.keys.of(group)));
    let all_bytes = share.bytes(|_| true).max(1);
    for keyed in &groups {
        let part = share.bytes(|name| keyed.group.kernels.contains(name)) as f64 / all_bytes as f64;
        shelf.keep(keyed, &module, &ties, run.ran.cpu_time.mul_f64(part));
    }
    shelf.keep_ties(&groups, &ties);
    Lead::leave(source, Some(listing.module_id.clone()));
    causes::tell_by_kernel(source, listing, &Vec::from_iter(&groups), &ptx);
    Ok(work)
}
