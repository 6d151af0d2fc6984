//! Compiling one source: each step runs as soon as its inputs are there, or comes from the cache.

mod assemble;
mod device;
mod host;
mod module_id;
mod unit;

use std::time::Duration;

use self::unit::Unit;
use super::halt::{Outcome, plain};
use super::identity::{Identity, digest};
use super::plan::{Rule, Step, Tool};
use super::session::{Session, Work, working_folder};
use super::sources::{self, Watch, dependency_file, preprocessor_steps};
use super::threads::side_by_side;
use crate::CacheCounters;
use crate::cache::Key;
use crate::exec::file::Digest;
use crate::exec::{lock, note, span};

/// Leaves the unit's products in the scratch folder, and its logs in the session.
pub(super) fn source(steps: &[Step], rule: &Rule, session: &Session) -> Outcome<CacheCounters> {
    let _span = span!("compile", source = steps[0].operand);
    let identity = Identity::of(steps, &session.runner, session.visit);
    let identity = identity.inspect_err(|why| note!("not cached", because = why)).ok();
    let command = digest(&Vec::from_iter(steps.iter().map(|step| session.describe(step))));
    let tools = identity.as_ref().map(|identity| (identity.nvidia, identity.host));
    let watch_key =
        tools.map(|tools| Key::new(&digest(&("watch", tools, command, working_folder()))));
    let known = watch_key.and_then(|key| session.visit.read_here::<Watch>(key)?.unchanged());
    let (sources, contents) = match known {
        Some(sources) => (sources, None),
        None => sources::preprocess(steps, session)
            .map(|(sources, contents)| (sources, Some(contents)))?,
    };
    let is_preprocessed = contents.is_some();
    let this = Unit { steps, session, identity: identity.as_ref(), sources: &sources };
    this.finish_preprocessing(rule)?;
    std::thread::scope(|scope| {
        if let Some((key, contents)) = watch_key.zip(contents) {
            let watch = || Watch::new(steps, this.sources, contents, &session.runner);
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || match watch() {
                Ok(watch) => session.visit.keep_here(key, &watch),
                Err(why) => note!("the next hit will run the preprocessor", because = why),
            });
        }
        this.products(command, is_preprocessed)
    })
}

impl Unit<'_> {
    fn finish_preprocessing(&self, rule: &Rule) -> Outcome<()> {
        let indexes = preprocessor_steps(self.steps).map(|step| step.index);
        lock(&self.session.logs).extend(indexes.zip(self.sources.logs.iter().cloned()));
        for step in self.steps.iter().filter(|step| step.tool == Tool::Dependencies) {
            let text = dependency_file(rule, &self.sources.included);
            self.session.provide(&step.writes[0], text.as_bytes())?;
        }
        Ok(())
    }

    fn compiling_steps(&self) -> Vec<&Step> {
        let compiles = |step: &&Step| {
            !matches!(step.tool, Tool::Preprocessor | Tool::Dependencies | Tool::Removal)
        };
        self.steps.iter().filter(compiles).collect()
    }

    fn products(&self, command: Digest, is_preprocessed: bool) -> Outcome<CacheCounters> {
        let (steps, sources) = (self.compiling_steps(), self.sources);
        let products = steps.iter().flat_map(|step| &step.products).map(|(file, _)| file.clone());
        let host = self.identity.map(|identity| identity.host);
        let key = ("unit", host, command, sources.digest, sources.runtime_headers);
        let mut is_hit = true;
        let work = self.cached(&key, &Vec::from_iter(products), || {
            is_hit = false;
            if !is_preprocessed
                && sources::preprocess(self.steps, self.session)?.0.digest != sources.digest
            {
                return plain("a file changed meanwhile");
            }
            let all = side_by_side(self.session, &steps, |step| self.step(step))?;
            Ok(Work {
                cpu_time: all.iter().map(|work| work.cpu_time).sum(),
                kernels: all.iter().map(|work| work.kernels).sum(),
                logs: all.into_iter().flat_map(|work| work.logs).collect(),
                is_fleeting: sources.embeds_files,
            })
        })?;
        lock(&self.session.logs).extend(steps.iter().map(|step| step.index).zip(work.logs));
        let time_saved = if is_hit { work.cpu_time } else { Duration::ZERO };
        Ok(CacheCounters { hits: is_hit.into(), misses: (!is_hit).into(), time_saved })
    }

    fn step(&self, step: &Step) -> Outcome<Work> {
        let work = match step.tool {
            Tool::Cudafe => self.through_cache(step, || module_id::run_cudafe(step, self)),
            Tool::Cicc => self.through_cache(step, || device::compile(step, self)),
            Tool::Ptxas => self.through_cache(step, || assemble::run_ptxas(step, self.session)),
            Tool::Fatbinary => host::pack(step, self.session),
            _ => host::compile(step, self),
        }?;
        lock(&self.session.logs).extend(work.logs.first().map(|log| (step.index, log.clone())));
        Ok(work)
    }

    fn through_cache(&self, step: &Step, make: impl FnOnce() -> Outcome<Work>) -> Outcome<Work> {
        let inputs = self.session.wait_for(step, &step.reads)?;
        let seed = step.module_id_file().is_some_and(|(_, writes)| writes).then(|| self.seed());
        let _span = span!("step", tool = step.words[0], input = step.operand);
        self.cached(&("step", self.session.describe(step), inputs, seed), &step.writes, make)
    }
}
