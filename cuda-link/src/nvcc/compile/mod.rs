//! Compiling one source: its products come from the cache, from a node, or from its steps here.

mod assemble;
mod changes;
mod costs;
mod device;
mod elsewhere;
mod host;
mod module_id;
mod pieces;
mod stamp;
mod steps;
mod unit;

use std::time::{Duration, SystemTime};

pub(super) use self::elsewhere::{Request, for_request};
use self::unit::Unit;
use super::halt::{Outcome, plain};
use super::identity::{Identity, digest};
use super::plan::{Rule, Step, Tool};
use super::report::Report;
use super::session::{Session, working_folder};
use super::sources::{self, Watch, dependency_file, preprocessor_steps};
use crate::CacheCounters;
use crate::cache::Key;
use crate::exec::{lock, note, span};

/// Leaves the unit's products in the scratch folder, and its logs in the session.
pub(super) fn source(
    steps: &[Step],
    rule: &Rule,
    session: &Session,
) -> Outcome<(CacheCounters, Report)> {
    let start = SystemTime::now();
    let _span = span!("compile", source = steps[0].operand);
    let identity = Identity::of(steps, &session.runner, &session.visit, &session.folders);
    let uncached = identity.as_ref().err().map(|why| format!("nothing is cached, because {why}"));
    let identity = identity.inspect_err(|why| note!("not cached", because = why)).ok();
    let places = (session.describe_all(steps), session.folders.all(), working_folder());
    let watch_key = identity.as_ref().map(|it| Key::new(&digest(&("watch", it.tools(), places))));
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
        let (counts, kernels) = this.provide_products(is_preprocessed)?;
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

    /// Also gives the count of its kernels, over all targets.
    fn provide_products(&self, is_preprocessed: bool) -> Outcome<(CacheCounters, u64)> {
        let (steps, sources, keys) = (self.compiling_steps(), self.sources, self.keys());
        let mut is_hit = true;
        let work = self.cached(&self.session.visit, keys, &self.products(), || {
            is_hit = false;
            if !is_preprocessed
                && sources::preprocess(self.steps, self.session)?.0.digest != sources.digest
            {
                return plain("a file changed meanwhile");
            }
            self.run_anywhere(keys.0)
        })?;
        lock(&self.session.logs).extend(steps.iter().map(|step| step.index).zip(work.logs));
        let time_saved = if is_hit { work.cpu_time } else { Duration::ZERO };
        Ok((
            CacheCounters { hits: is_hit.into(), misses: (!is_hit).into(), time_saved },
            work.kernels,
        ))
    }
}
