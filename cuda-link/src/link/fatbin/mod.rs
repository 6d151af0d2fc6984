//! One link for each architecture, and their results in one file.

mod pack;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use self::pack::{Entry, PackJob};
use super::format::{InputKind, Parsed};
use super::request::{Image, Observer, Progress, Request, Settings, feature, flags};
use super::{Linked, Plan, flow, front, recipe};
use crate::engine::float_note;
use crate::engine::{Answer, Cached, Executor, Role, Runner, Tool, answer, cores, lock, span};
use crate::error::append_log;
use crate::{Cache, Error, ErrorKind, Result};

pub(crate) const JOBS: &[Answer] = &[answer::<PackJob>];

pub(super) fn link(request: Request, runner: &Runner) -> Result<Linked> {
    let _span = span!("fatbin");
    // The PTX and the cubin of one architecture share most of their steps.
    let mut runner = runner.clone();
    runner.cache.get_or_insert_with(Cache::in_memory);
    let executor = flow::start(request, &runner)?;
    flow::require_inputs(request)?;
    let packer = packer(request, &executor)?;
    let make = || Ok((make(request, &packer, &executor)?, executor.watched()));
    let Cached { value, cost } =
        executor.cached_with_headers(|| recipe::of(request, &executor), make)?;
    Ok(executor.finish(value, cost))
}

/// That of the first image.
pub(super) fn plan(request: Request, runner: &Runner) -> Result<Plan> {
    packer(request, &flow::start(request, runner)?)?;
    let image = Image::of(request.arch);
    let settings = &request.settings.for_image(image.kind);
    flow::plan(Request { arch: image.arch, settings, ..request }, runner)
}

fn packer(request: Request, executor: &Executor) -> Result<Tool> {
    let packer =
        executor.tool(Role::Packer).map_err(|it| it.prefixed("a fatbin needs nvFatbin"))?;
    let Some(release) = packer.found.release() else { return Ok(packer) };
    for Image { arch, .. } in request.settings.images(request.arch) {
        // It takes an architecture that it does not know, and then marks its image wrongly.
        if let Some(first) = feature::first_release_with(arch).filter(|&first| release < first) {
            let message = format!("nvFatbin {release} does not know {arch}");
            let error = Error::new(ErrorKind::NotSupported, message);
            return Err(packer.blame(error.with_fix(format!("use nvFatbin {first} or later"))));
        }
    }
    Ok(packer)
}

fn make(request: Request, packer: &Tool, executor: &Executor) -> Result<Linked> {
    let wanted = request.settings.images(request.arch);
    let made = link_all(request, &wanted, &front::parse(request.inputs, executor)?, executor)?;
    check_names(&made)?;
    let entry = |image: &Image| {
        let (_, linked) = made.iter().find(|(it, _)| it == image)?;
        let mut settings = front::settings_left(request, linked.plan.lto);
        settings.own_float = float_note::read(&linked.image);
        let options = flags::for_later(image.kind, &settings).join(" ");
        Some(Entry { image: *image, options, code: linked.image.clone() })
    };
    let entries = wanted.iter().filter_map(entry).collect();
    let job = PackJob { entries, compression: request.settings.compression.unwrap_or_default() };
    let (bytes, _) = executor.run(&packer.file, job).map_err(|error| packer.blame(error))?;
    let mut all = made.into_iter().map(|(_, linked)| linked);
    let first = all.next().ok_or_else(|| Error::new(ErrorKind::BadOutput, "no image was made"))?;
    Ok(Linked { image: Arc::new(bytes), ..all.fold(first, merge) })
}

/// Each architecture gets a cubin, even if none is wanted: only that shows its code to be sound.
fn link_all(
    request: Request,
    wanted: &[Image],
    parsed: &[Option<Parsed>],
    executor: &Executor,
) -> Result<Vec<(Image, Linked)>> {
    let mut seen = HashSet::new();
    let architectures =
        Vec::from_iter(wanted.iter().map(|it| it.arch).filter(|it| seen.insert(*it)));
    let observers = share(request.observer, architectures.len());
    let turns = Vec::from_iter(architectures.into_iter().zip(observers));
    // A caller who asks for fewer jobs than cores gets no more than that.
    let threads = if executor.jobs() == cores::count() { executor.jobs() } else { 1 };
    let made = cores::map(&turns, threads, |&(arch, ref observer)| {
        let link = |kind, observer| {
            let settings: &Settings = &request.settings.for_image(kind);
            let request = Request { arch, settings, observer, ..request };
            let linked = flow::through_cache(request, Some(parsed), executor);
            let image = Image { arch, kind };
            Ok((image, linked.map_err(|error| error.prefixed(&format!("for {image}")))?.value))
        };
        let (quiet, others) = (Observer::default(), wanted.iter().filter(|it| it.arch == arch));
        let others =
            others.filter(|it| it.kind != InputKind::Cubin).map(|it| link(it.kind, &quiet));
        std::iter::once(link(InputKind::Cubin, observer)).chain(others).collect::<Result<Vec<_>>>()
    })?;
    Ok(made.concat())
}

/// The caller loads an instance by one name, whichever image the driver takes.
fn check_names(made: &[(Image, Linked)]) -> Result<()> {
    let mut known = HashMap::new();
    for (image, linked) in made {
        for (expression, name) in &linked.facts.real_names {
            let (first_image, first) = *known.entry(expression).or_insert((image, name));
            if first != name {
                let message =
                    format!("{expression} is {first} for {first_image}, but {name} for {image}");
                return Err(Error::new(ErrorKind::NotSupported, message).with_fix(
                    "give it arguments that don't depend on the architecture; before CUDA 12.9, \
                     also take it out of an unnamed namespace",
                ));
            }
        }
    }
    Ok(())
}

/// Observers whose reports add up to those of `observer`.
fn share(observer: &Observer, count: usize) -> Vec<Observer> {
    let waiting = Progress { done: 0, total: 1, kernels_done: 0, kernels_total: 0 };
    let all = Arc::new(Mutex::new(vec![waiting; count]));
    let one = |index: usize| {
        let (all, observer) = (all.clone(), observer.0.clone()?);
        Some(Arc::new(move |progress| {
            let mut all = lock(&all);
            all[index] = progress;
            let sum = |part: fn(&Progress) -> usize| all.iter().map(part).sum();
            observer(Progress {
                done: sum(|it| it.done),
                total: sum(|it| it.total),
                kernels_done: sum(|it| it.kernels_done),
                kernels_total: sum(|it| it.kernels_total),
            });
        }) as _)
    };
    (0..count).map(|index| Observer(one(index))).collect()
}

/// What two images have to tell, each thing once.
fn merge(mut all: Linked, more: Linked) -> Linked {
    let known: HashSet<String> = all.kernels.iter().map(|it| it.name().into()).collect();
    all.kernels.extend(more.kernels.into_iter().filter(|it| !known.contains(it.name())));
    let Plan { warnings, adaptations, .. } = &mut all.plan;
    for (list, mut more) in [(warnings, more.plan.warnings), (adaptations, more.plan.adaptations)] {
        more.retain(|it| !list.contains(it));
        list.extend(more);
    }
    for (log, more) in [(&mut all.info_log, more.info_log), (&mut all.error_log, more.error_log)] {
        if !log.contains(&more) {
            append_log(log, &more);
        }
    }
    all.facts.add(&more.facts);
    all
}
