//! One link for each architecture, and their results in one file.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use super::request::{Emit, Observer, Progress, Request};
use super::{Linked, Plan, front, key, pipeline};
use crate::error::append_log;
use crate::exec::{cores, lock, span};
use crate::format::{Parsed, float_note};
use crate::options::releases::first_release_with;
use crate::options::{Options, Stage};
use crate::tools::nvfatbin::{self, Entry, Image, PackJob};
use crate::tools::{Cached, Executor, Role, Runner, Tool};
use crate::{Cache, Error, InputKind, Result};

pub(super) fn link(request: Request, runner: &Runner) -> Result<Linked> {
    let _span = span!("fatbin");
    // The PTX and the cubin of one architecture share most of their steps.
    let mut runner = runner.clone();
    runner.cache.get_or_insert_with(Cache::in_memory);
    let executor = pipeline::start(request, &runner)?;
    pipeline::require_inputs(request)?;
    let packer = packer(request, &executor)?;
    let make = || Ok((pack(request, &packer, &executor)?, executor.watched()));
    let Cached { value, cost } =
        executor.cached_with_headers(|| key::parts(request, &executor), make)?;
    Ok(executor.finish(value, cost))
}

/// The plan of the first image.
pub(super) fn plan(request: Request, runner: &Runner) -> Result<Plan> {
    packer(request, &pipeline::start(request, runner)?)?;
    pipeline::plan(for_image(request, Image::of(request.arch), &image_options(request)), runner)
}

fn image_options(request: Request) -> Options {
    request.options.only(|row| row.stage != Stage::Fatbin)
}

fn for_image<'a>(
    request: Request<'a>,
    Image { arch, kind }: Image,
    options: &'a Options,
) -> Request<'a> {
    Request { arch, options, emit: Emit::Cubin, image: Some(kind), ..request }
}

fn packer(request: Request, executor: &Executor) -> Result<Tool> {
    let packer =
        executor.tool(Role::Packer).map_err(|error| error.prefixed("a fatbin needs nvFatbin"))?;
    let Some(release) = packer.found.release() else { return Ok(packer) };
    for Image { arch, .. } in request.images() {
        // It takes an architecture that it does not know, and then marks its image wrongly.
        if let Some(first) = first_release_with(arch).filter(|&first| release < first) {
            let message = format!("nvFatbin {release} does not know {arch}");
            let error = Error::unsupported(message);
            return Err(packer.blame(error.with_fix(format!("use nvFatbin {first} or later"))));
        }
    }
    Ok(packer)
}

fn pack(request: Request, packer: &Tool, executor: &Executor) -> Result<Linked> {
    let wanted = request.images();
    let links = link_all(request, &wanted, &front::parse(request.inputs, executor)?, executor)?;
    check_names(&links)?;
    let entry = |image: &Image| {
        let (_, linked) = links.iter().find(|(other, _)| other == image)?;
        let options = front::options_left(request, linked.plan.lto, false);
        let float = float_note::read(&linked.image).or(options.float());
        let options = nvfatbin::note_for(image.kind, &options.with_float(float));
        Some(Entry { image: *image, options, code: linked.image.clone() })
    };
    let entries = wanted.iter().filter_map(entry).collect();
    let job = PackJob { entries, compression: request.options.compression.unwrap_or_default() };
    let (bytes, _) = executor.run(&packer.file, job).map_err(|error| packer.blame(error))?;
    let mut all = links.into_iter().map(|(_, linked)| linked);
    let first = all.next().ok_or_else(|| Error::bad_output("no image was made"))?;
    Ok(Linked { image: bytes, ..all.fold(first, merge) })
}

/// Each architecture gets a cubin, even if none is wanted: only that shows its code to be sound.
fn link_all(
    request: Request,
    wanted: &[Image],
    parsed: &[Option<Parsed>],
    executor: &Executor,
) -> Result<Vec<(Image, Linked)>> {
    let (options, mut seen) = (&image_options(request), HashSet::new());
    let architectures =
        Vec::from_iter(wanted.iter().map(|image| image.arch).filter(|&arch| seen.insert(arch)));
    let observers = share(request.observer, architectures.len());
    let observed = Vec::from_iter(architectures.into_iter().zip(observers));
    // A caller who asks for fewer jobs than cores gets no more than that.
    let threads = if executor.jobs() == cores::count() { executor.jobs() } else { 1 };
    let links = cores::map(&observed, threads, |&(arch, ref observer)| {
        let link = |kind, observer| {
            let image = Image { arch, kind };
            let request = Request { observer, ..for_image(request, image, options) };
            let linked = pipeline::through_cache(request, Some(parsed), executor);
            Ok((image, linked.map_err(|error| error.prefixed(&format!("for {image}")))?.value))
        };
        let (quiet, others) =
            (Observer::default(), wanted.iter().filter(|image| image.arch == arch));
        let others = others
            .filter(|image| image.kind != InputKind::Cubin)
            .map(|image| link(image.kind, &quiet));
        std::iter::once(link(InputKind::Cubin, observer)).chain(others).collect::<Result<Vec<_>>>()
    })?;
    Ok(links.concat())
}

/// The caller loads an instance by one name, whichever image the driver takes.
fn check_names(links: &[(Image, Linked)]) -> Result<()> {
    let mut known = HashMap::new();
    for (image, linked) in links {
        for (expression, name) in &linked.facts.real_names {
            let (first_image, first) = *known.entry(expression).or_insert((image, name));
            if first != name {
                let message =
                    format!("{expression} is {first} for {first_image}, but {name} for {image}");
                return Err(Error::unsupported(message).with_fix(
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
            let sum = |count: fn(&Progress) -> usize| all.iter().map(count).sum();
            observer(Progress {
                done: sum(|part| part.done),
                total: sum(|part| part.total),
                kernels_done: sum(|part| part.kernels_done),
                kernels_total: sum(|part| part.kernels_total),
            });
        }) as _)
    };
    (0..count).map(|index| Observer(one(index))).collect()
}

/// What two images have to tell, each thing once.
fn merge(mut all: Linked, more: Linked) -> Linked {
    let known: HashSet<String> = all.kernels.iter().map(|kernel| kernel.name().into()).collect();
    all.kernels.extend(more.kernels.into_iter().filter(|kernel| !known.contains(kernel.name())));
    let Plan { warnings, adaptations, .. } = &mut all.plan;
    for (list, mut more) in [(warnings, more.plan.warnings), (adaptations, more.plan.adaptations)] {
        more.retain(|text| !list.contains(text));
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
