//! LTO on all cores: several links each optimise a share of the kernels, and their PTX is joined.

use std::collections::HashSet;
use std::sync::Arc;

use super::backend::{Library, Ptxas};
use super::format::{self, Excerpt, ItemKind, Outline};
use super::request::{Backend, Emit, Feature, Recovery, Request, Settings, Tally, feature};
use super::select::{Graph, Group, Module, Selection, View, some_of};
use crate::engine::{Executor, cores, span};
use crate::error::append_log;
use crate::{Error, ErrorKind, Input, Result};

/// With less IR than this, finding its kernels costs more than sharing them out can save.
const WORTHWHILE_BYTES: usize = 4 << 10;

/// Each share reads all of the IR. The count can't follow the cores, or the result would.
const MOST_SHARES: usize = 48;

/// The least weight for which a link of its own pays.
const WORTH_A_SHARE: usize = 4 << 10;

/// How much more a token weighs in code with branches, whose loops may be unrolled.
const UNROLLING: usize = 8;

/// The optimised program, which is left to compile.
pub(super) struct Optimised {
    pub(super) ptx: Input,
    pub(super) log: String,
    pub(super) shares: usize,
    /// How far the link has come.
    pub(super) tally: Tally,
}

/// `None` where one plain link is as quick, or is the only way.
pub(super) fn optimise(
    request: Request,
    library: &Library,
    selection: &Selection,
    executor: &Executor,
) -> Result<Option<Optimised>> {
    let most = most_shares(request, library, selection);
    let is_all = request.settings.exact_kernels.is_empty();
    if most <= usize::from(is_all) || Ptxas::matching(library.release, executor).is_err() {
        return Ok(None);
    }
    let _span = span!("optimise");
    let listing = library.listing(request, selection, executor)?;
    let Some(listing) = listing.and_then(|it| outline(&it, executor)) else { return Ok(None) };
    let views = [View::Items(listing.clone())];
    let graph = Graph::new(&views);
    let mut groups = graph.kernel_groups();
    groups.retain(|group| graph.kernels(group).any(|name| request.settings.keeps_exactly(name)));
    let shares = deal(&graph, groups, most);
    // One link reports an undefined symbol best, and knows when to add the device runtime.
    if graph.is_open || shares.len() <= usize::from(is_all) {
        return Ok(None);
    }

    let shares = shares.iter().map(|share| Vec::from_iter(graph.kernels(share).map(String::from)));
    let shares = Vec::from_iter(shares);
    let tally = Tally::start(request.observer, shares.len(), shares.iter().map(Vec::len).sum());
    let inputs = &Vec::from_iter(selection.modules().map(Module::code));
    let unknown = || Error::new(ErrorKind::BadOutput, "the PTX of an LTO link can't be cut");
    let outputs = cores::map(&shares, executor.jobs(), |kernels| {
        let _span = span!("share", kernels = some_of(kernels.iter().cloned()));
        let (emit, kernels_used) = (Emit::Ptx, kernels.clone());
        let settings = &Settings { emit, kernels_used, ..request.settings.clone() };
        let output = library.optimise(Request { inputs, settings, ..request }, executor)?;
        tally.step(kernels.len());
        let ptx = outline(&Input::shared(String::new(), output.image), executor);
        Ok((ptx.ok_or_else(unknown)?, [output.error_log, output.info_log]))
    })?;

    let mut log = String::new();
    outputs.iter().flat_map(|(_, logs)| logs).for_each(|more| append_log(&mut log, more));
    let parts = outputs.iter().zip(&shares).map(|((ptx, _), kernels)| own_part(ptx, kernels));
    let parts = Vec::from_iter(parts.flatten());
    let rest = outputs.first().filter(|_| is_all).and_then(|(ptx, _)| variables(ptx, &parts));
    let ptx = format::join(&listing, &parts, rest.as_ref()).ok_or_else(unknown)?;
    let name = selection.modules().next().map_or("", |module| &module.name);
    Ok(Some(Optimised { ptx: Input::new(name, ptx), log, shares: shares.len(), tally }))
}

/// The options that are left for `ptxas`, once the IR is optimised.
pub(super) fn settings_left(settings: &Settings) -> Settings {
    let Settings { max_registers, opt_level, fast_compile, verbose, time, backend, image, .. } =
        *settings;
    Settings {
        ptxas_options: settings.ptxas_options.clone(),
        float: crate::FloatOptions { fma: settings.all_floats().fma, ..crate::FloatOptions::new() },
        driver_cache: settings.driver_cache,
        ..Settings {
            max_registers,
            opt_level,
            fast_compile,
            verbose,
            time,
            backend,
            image,
            ..Settings::default()
        }
    }
}

/// 0 if the link can't go through PTX and `ptxas`.
fn most_shares(request: Request, library: &Library, selection: &Selection) -> usize {
    let settings = request.settings;
    let is_plain = settings.emit == Emit::Cubin
        && !settings.gives_lto_ir()
        && (settings.split, settings.split_compile, settings.split_compile_extended)
            == (None, None, None)
        && !(settings.debug || settings.line_info || settings.stack_protector)
        && !(settings.trims() || settings.trims_variables())
        && !(settings.forbids_children || settings.names_a_file())
        && settings.raw_options.is_empty();
    let is_possible = selection.lto
        && selection.modules().all(|module| module.is_ir)
        && library.backend == Backend::NvJitLink
        && library.supports(Feature::TrimmingWithLto)
        && !Recovery::KeepWhole.is_in(request.recoveries);
    if !(is_plain && is_possible) {
        return 0;
    }
    let bytes: usize = selection.modules().map(|module| module.code().bytes().len()).sum();
    let may_pay = bytes >= WORTHWHILE_BYTES
        && (selection.has_opaque_code() || selection.kernels().nth(1).is_some())
        && feature::OPTIMISES_SIDE_BY_SIDE.contains(library.release);
    if may_pay { MOST_SHARES } else { 1 }
}

fn outline(ptx: &Input, executor: &Executor) -> Option<Arc<Outline>> {
    Outline::read(ptx, executor.threads_to_read(ptx.bytes().len())).map(Arc::new)
}

/// Gives each group, the heaviest first, to the share that is lightest so far.
fn deal(graph: &Graph, groups: Vec<Group>, most: usize) -> Vec<Group> {
    let weigh = |group: &Group| {
        let contents = graph.items(group).into_iter().map(|item| &item.content);
        contents.map(|it| it.tokens * if it.has_branches { UNROLLING } else { 1 }).sum::<usize>()
    };
    let weights = Vec::from_iter(groups.iter().map(weigh));
    let count = (weights.iter().sum::<usize>() / WORTH_A_SHARE).clamp(1, most).min(groups.len());
    let mut shares = vec![(0, Group::new()); count];
    for index in cores::largest_first(weights.iter().copied()) {
        if let Some((weight, share)) = shares.iter_mut().min_by_key(|(weight, _)| *weight) {
            *weight += weights[index];
            share.extend(&groups[index]);
        }
    }
    shares.into_iter().map(|(_, share)| share).collect()
}

/// nvJitLink also keeps each kernel that has one of these names within its own.
fn own_part(ptx: &Arc<Outline>, kernels: &[String]) -> Option<Excerpt> {
    let (views, kernels) =
        ([View::Items(ptx.clone())], HashSet::<_>::from_iter(kernels.iter().map(String::as_str)));
    let graph = Graph::new(&views);
    graph.excerpt(0, &graph.reach(&graph.kernel_nodes(&|name| kernels.contains(name))))
}

/// The variables that are in none of the `parts`, as only the host uses them. Every share has them.
fn variables(ptx: &Arc<Outline>, parts: &[Excerpt]) -> Option<Excerpt> {
    let taken: HashSet<&str> = parts.iter().flat_map(Excerpt::items).map(|it| it.name()).collect();
    let left = ptx.items.iter().enumerate().filter(|(_, item)| {
        matches!(item.kind, ItemKind::Global | ItemKind::Constant)
            && !item.is_unnamed()
            && !taken.contains(item.name())
    });
    let views = [View::Items(ptx.clone())];
    let graph = Graph::new(&views);
    graph.excerpt(0, &graph.reach(&Vec::from_iter(left.map(|(place, _)| place))))
}
