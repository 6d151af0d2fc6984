//! Compiling one source: each step runs as soon as its inputs are there, or comes from the cache.

mod assemble;
mod changes;
mod costs;
mod device;
mod host;
mod module_id;
mod pieces;
mod unit;

use std::time::{Duration, SystemTime};

use self::unit::Unit;
use super::halt::{Outcome, plain};
use super::identity::{Identity, digest, file_times};
use super::plan::{Rule, Step, Tool};
use super::report::Report;
use super::session::{Session, Work, working_folder};
use super::sources::{self, Watch, dependency_file, preprocessor_steps};
use super::threads::side_by_side;
use crate::CacheCounters;
use crate::cache::Key;
use crate::exec::file::Digest;
use crate::exec::{lock, note, span};

/// Leaves the unit's products in the scratch folder, and its logs in the session.
pub(super) fn source(
    steps: &[Step],
    rule: &Rule,
    session: &Session,
) -> Outcome<(CacheCounters, Report)> {
    let start = SystemTime::now();
    let _span = span!("compile", source = steps[0].operand);
    let identity = Identity::of(steps, &session.runner, session.visit);
    let uncached = identity.as_ref().err().map(|why| format!("nothing is cached, because {why}"));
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
    let (identity, compiled) = (identity.as_ref(), Default::default());
    let this = Unit { steps, session, identity, sources: &sources, compiled };
    this.finish_preprocessing(rule)?;
    std::thread::scope(|scope| {
        if let Some((key, contents)) = watch_key.zip(contents) {
            let watch = || Watch::new(steps, this.sources, contents, &session.runner);
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || match watch() {
                Ok(watch) => session.visit.keep_here(key, &watch),
                Err(why) => note!("the next hit will run the preprocessor", because = why),
            });
        }
        let (counts, kernels) = this.products(command, is_preprocessed)?;
        let causes = match uncached {
            Some(why) => vec![why],
            None if counts.hits > 0 => Vec::new(),
            None => changes::since_last_time(&this),
        };
        Ok((counts, costs::report(&this, start, kernels, causes)))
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

    /// Also gives the count of its kernels, over all targets.
    fn products(&self, command: Digest, is_preprocessed: bool) -> Outcome<(CacheCounters, u64)> {
        let (steps, sources) = (self.compiling_steps(), self.sources);
        let products = steps.iter().flat_map(|step| &step.products).map(|(file, _)| file.clone());
        let host = self.identity.map(|identity| identity.host);
        let files = sources.included.iter().map(|file| &file.path);
        let times = steps.iter().any(|step| step.knows_file_times()).then(|| file_times(files));
        let key = |texts: Digest| {
            self.key(&("unit", host, command, texts, sources.runtime_headers, times))
        };
        let without_lines =
            sources.without_lines.filter(|_| !steps.iter().any(|step| step.knows_its_lines()));
        let keys = (key(sources.digest), without_lines.and_then(key));
        let mut is_hit = true;
        let work = self.cached(keys, &Vec::from_iter(products), || {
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
        Ok((
            CacheCounters { hits: is_hit.into(), misses: (!is_hit).into(), time_saved },
            work.kernels,
        ))
    }

    fn step(&self, step: &Step) -> Outcome<Work> {
        let work = match step.tool {
            Tool::Cudafe => self.through_cache(step, || module_id::run_cudafe(step, self)),
            Tool::Cicc => device::compile(step, self),
            Tool::Ptxas => self.through_cache(step, || assemble::run_ptxas(step, self)),
            Tool::Fatbinary => host::pack(step, self.session),
            _ => host::compile(step, self),
        }?;
        lock(&self.session.logs).extend(work.logs.first().map(|log| (step.index, log.clone())));
        Ok(work)
    }
}
