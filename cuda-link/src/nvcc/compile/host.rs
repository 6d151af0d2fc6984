//! The host's object. It is compiled around an empty fatbin, so it need not wait for the device
//! code, and the real fatbin is put in afterwards.

use std::fs;

use super::stamp::Stamp;
use super::unit::Unit;
use crate::exec::file::Digest;
use crate::exec::span;
use crate::format::cpp::digest_without_lines;
use crate::format::replace;
use crate::format::section;
use crate::nvcc::halt::{Halt, Outcome, plain};
use crate::nvcc::plan::{Step, Tool, Words};
use crate::nvcc::session::{Session, Work};

const EMBEDDED: &str = "--embedded-fatbin";

/// Where the fatbin goes that `step` would write as C.
fn fatbin_file(step: &Step) -> Option<String> {
    let embedded = step.words.value(EMBEDDED).map(|file| format!("{file}.bytes"));
    step.words.value("--create").map(String::from).or(embedded)
}

/// Runs `fatbinary`, which is quicker than the cache would be.
pub(super) fn pack(step: &Step, unit: &Unit) -> Outcome<Work> {
    let (session, stamp) = (unit.session, Stamp::of(unit, step)?);
    session.wait_for(step, &step.reads)?;
    let Some(file) = fatbin_file(step) else { return plain("fatbinary writes no fatbin") };
    let others = step
        .words
        .iter()
        .filter(|word| !word.starts_with(EMBEDDED) && !word.starts_with("--create"));
    let mut words = Vec::from_iter(others.cloned().chain([format!("--create={file}")]));
    for image in &step.reads {
        let copy = stamp.on_copy(image)?;
        for word in words.iter_mut().filter(|word| word.ends_with(image)) {
            *word = word.replace(image, &copy);
        }
    }
    let ran = session.run(step, &words)?;
    session.announce(&file).and(Ok(ran.into()))
}

pub(super) fn compile(step: &Step, unit: &Unit) -> Outcome<Work> {
    let (session, unknown) =
        (unit.session, || Halt::Plain("the host's steps have an unknown form".into()));
    let of = |tool| unit.steps.iter().find(|step| step.tool == tool).ok_or_else(unknown);
    let stub = of(Tool::Cudafe)?.words.value("--stub_file_name").ok_or_else(unknown)?;
    let stub = unit
        .steps
        .iter()
        .flat_map(|step| &step.writes)
        .find(|file| file.ends_with(&format!("/{stub}")));
    let (packing, object) = (of(Tool::Fatbinary)?, step.writes.first().ok_or_else(unknown)?);
    let inputs = [&step.operand, stub.ok_or_else(unknown)?].map(String::clone);
    let (frame, empty) = empty_fatbin(packing, step, session)?;
    let exactly = session.wait_for(step, &inputs)?;
    let ignores_lines = !step.knows_its_lines() && unit.sources.without_lines.is_some();
    let without_lines = |file| {
        let text = ignores_lines.then(|| fs::read(file))?.ok()?;
        digest_without_lines(&session.folders.hide_in_markers(&text))
    };
    let without_lines: Option<Vec<_>> = inputs.iter().map(without_lines).collect();

    let _span = span!("step", tool = step.words[0], input = step.operand);
    let (hollow, host) = (format!("{object}.hollow"), unit.identity.map(|identity| identity.host));
    let key = |inputs: Vec<Digest>| {
        unit.key(&(
            "host",
            host,
            session.describe(step),
            inputs,
            &frame,
            unit.sources.runtime_headers,
        ))
    };
    // Its warnings quote the source's own lines, comments and all.
    let keys = (key([exactly, vec![unit.sources.digest]].concat()), without_lines.and_then(key));
    let work = unit.cached(&session.visit, keys, std::slice::from_ref(&hollow), || {
        let mut words = step.words.clone();
        words.set("-o", &hollow);
        words.push(format!("-fdebug-prefix-map={}=/tmp", session.scratch));
        let ran = session.run(step, &words)?;
        // Sanitizers note the names of the files, and heed no map.
        let steady = "/".repeat(session.scratch.len());
        fs::write(
            &hollow,
            replace(&fs::read(&hollow)?, session.scratch.as_bytes(), steady.as_bytes()),
        )?;
        Ok(Work { is_fleeting: unit.sources.embeds_files, ..ran.into() })
    })?;

    let fatbin = fatbin_file(packing).ok_or_else(unknown)?;
    session.wait_for(step, std::slice::from_ref(&fatbin))?;
    let mut fatbin = fs::read(fatbin)?;
    fatbin.resize(fatbin.len().next_multiple_of(8), 0);
    let hollow = Stamp::of(unit, step)?.on(fs::read(hollow)?);
    let whole = section::replace(&hollow, &empty, &fatbin);
    let whole = whole.ok_or_else(|| {
        Halt::Plain("the host's object has no section for the fatbin alone".into())
    })?;
    session.provide(object, &whole).and(Ok(work))
}

/// Has `fatbinary` write the C that the stubs include, with no image. Gives that, and the fatbin.
fn empty_fatbin(packing: &Step, host: &Step, session: &Session) -> Outcome<(Vec<u8>, Vec<u8>)> {
    let Some(frame) = packing.words.value(EMBEDDED) else { return plain("no fatbin is embedded") };
    let empty = format!("{frame}.empty");
    let others = packing
        .words
        .iter()
        .filter(|word| !word.starts_with("--image") && !word.starts_with("--create"));
    let words = Vec::from_iter(others.cloned().chain([format!("--create={empty}")]));
    // It takes a millisecond, and so needs no seat.
    let output = session.runner.command(&words).stdin(std::process::Stdio::null()).output()?;
    if session.is_unwanted(host) {
        return Err(Halt::Stopped);
    } else if !output.status.success() {
        return plain("fatbinary makes no empty fatbin");
    }
    Ok((replace(&fs::read(frame)?, session.scratch.as_bytes(), b""), fs::read(empty)?))
}
