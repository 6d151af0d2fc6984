//! Having a cluster's node run a source's steps, and being that node.
//!
//! The node works out the source's key for itself, so it compiles only with our tools and headers.
//! Whatever goes wrong there, the steps then run here, and only those messages are shown.

use std::ffi::OsString;
use std::fs;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::steps;
use super::unit::{CompiledKernel, Unit};
use crate::cache::{Key, Stored};
use crate::exec::file::Digest;
use crate::exec::{lock, note, span};
use crate::nvcc::entries::unpack_all;
use crate::nvcc::halt::{Halt, Outcome, plain};
use crate::nvcc::identity::{Identity, digest};
use crate::nvcc::plan::Step;
use crate::nvcc::remote::Launcher;
use crate::nvcc::session::{Session, Work};
use crate::nvcc::sources;
use crate::nvcc::tally::Tally;
use crate::{Cache, bulk};

/// A launch and a second run of the preprocessor take about a second.
const WORTH_SENDING: Duration = Duration::from_secs(3);

/// A source that is new to this machine stays here if, with its headers, it has less code.
const WORTH_SENDING_BYTES: u64 = 64 << 10;

/// How long a node waits for the store, since its job's end stops the sender.
const LAST_RESULTS: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) folder: OsString,
    pub(crate) nvcc: OsString,
    pub(crate) arguments: Vec<OsString>,
    /// The place of the source's first step.
    pub(crate) first_step: usize,
    tools: (Digest, Digest),
    key: Key,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Made {
    /// The products, packed.
    files: Vec<Bytes>,
    work: Work,
    tally: Tally,
    spent: Vec<(usize, (Duration, u64))>,
    compiled: Vec<CompiledKernel>,
}

/// The CPU time of a source's last compile, with that of the kernels that it reused.
#[derive(Clone, Serialize, Deserialize)]
struct Cost(Duration);

impl Stored for Cost {}

impl Unit<'_> {
    /// Runs the steps on a node if there is a launcher and they are worth it, and otherwise here.
    pub(super) fn run_anywhere(&self, key: Option<Key>) -> Outcome<Work> {
        let (session, visit) = (self.session, &self.session.visit);
        let Some((launcher, key)) = session.command.launcher.as_ref().zip(key) else {
            return steps::run(self);
        };
        let cost = Key::new(&digest(&("cost", self.path())));
        let is_large = match visit.read_here(cost) {
            Some(Cost(time)) => time >= WORTH_SENDING,
            None => self.sources.own_bytes >= WORTH_SENDING_BYTES,
        };
        let sent = (is_large && !self.sources.embeds_files).then(|| self.send(launcher, key));
        let work = match sent {
            Some(Ok(work)) => work,
            Some(Err(Halt::Plain(why))) => {
                note!("compiling here", because = why);
                // A fault in the source ends it here, and is no fault of the cluster's.
                let work = steps::run(self)?;
                visit.warn(format!("a compile ran here and not under CUDA_LINK_REMOTE: {why}"));
                work
            }
            Some(Err(halt)) => return Err(halt),
            None => steps::run(self)?,
        };
        visit.keep_here(cost, &Cost(work.cpu_time));
        Ok(work)
    }

    fn send(&self, launcher: &Launcher, key: Key) -> Outcome<Work> {
        let (session, _span) = (self.session, span!("remote", source = self.steps[0].operand));
        let request = Request {
            folder: std::env::current_dir()?.into(),
            nvcc: session.command.nvcc.into(),
            arguments: session.command.arguments.into(),
            first_step: self.steps[0].index,
            tools: self.identity.map(Identity::tools).unwrap_or_default(),
            key,
        };
        let is_unwanted = || session.is_unwanted(&self.steps[0]);
        let reply = launcher.ask(&request, session.runner.scratch, &is_unwanted);
        if is_unwanted() {
            return Err(Halt::Stopped);
        }
        let reply: Result<Made, String> = reply.or_else(|cause| plain(cause.to_string()))?;
        let Made { files, work, tally, spent, compiled } = reply.or_else(plain)?;
        let products = self.products();
        let Some(contents) = unpack_all(&files, &products) else {
            return plain("a node made other files");
        };
        products
            .iter()
            .zip(contents)
            .try_for_each(|(file, bytes)| session.provide(file, &bytes))?;
        lock(&session.tally).add(Tally { remote: 1, ..tally });
        spent.into_iter().for_each(|(step, cost)| session.add_cost(step, cost));
        lock(&self.compiled).extend(compiled);
        Ok(work)
    }
}

/// The node's part. Its steps and kernels go through the cache, as they would have here.
pub(crate) fn for_request(steps: &[Step], session: &Session, request: &Request) -> Outcome<Made> {
    let identity =
        Identity::of(steps, &session.runner, &session.visit, &session.folders).or_else(plain)?;
    if identity.nvidia != request.tools.0 {
        return plain("a node has other programs of NVIDIA's, or other variables for them");
    } else if identity.host != request.tools.1 {
        return plain("a node has another host compiler, or other flags or variables for it");
    }
    let (sources, _) = sources::preprocess(steps, session)?;
    let (identity, compiled) = (Some(&identity), Default::default());
    let unit = Unit { steps, session, identity, sources: &sources, compiled };
    if unit.keys().0 != Some(request.key) {
        return plain("a node sees other sources or headers");
    }
    let work = steps::run(&unit).map_err(|halt| match halt {
        Halt::Stopped => Halt::Plain("a step failed on a node".into()),
        halt => halt,
    })?;
    let pack = |file| match bulk::pack(&fs::read(file)?).filter(|_| unit.may_keep()) {
        Some(packed) => Ok(packed.into()),
        None => plain("a node's tools changed meanwhile, or its result is too large"),
    };
    let files = unit.products().iter().map(pack).collect::<Outcome<_>>()?;
    // From a folder that both have, the machine that asked sends the kernels to the store.
    if !session.visit.is_claimed(request.key) {
        Cache::user().last_words(LAST_RESULTS);
    }
    let (tally, spent) = (*lock(&session.tally), lock(&session.spent).drain().collect());
    let compiled = std::mem::take(&mut *lock(&unit.compiled));
    Ok(Made { files, work, tally, spent, compiled })
}
