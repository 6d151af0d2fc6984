//! LTO on all cores: several links each optimise a share of the kernels, and their PTX is joined.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::plan::{Division, Optimised, Work, is_stopped, note_fallback};
use super::request::{Emit, Request, Tally};
use super::select::{Graph, Group, View, some_of};
use crate::error::append_log;
use crate::exec::{cores, span};
use crate::format::{self, Excerpt, Item, ItemKind, Linkage, Outline};
use crate::options::{Backend, Feature, Options, Route};
use crate::tools::Executor;
use crate::tools::nvjitlink::OPTIMISES_SIDE_BY_SIDE;
use crate::tools::nvrtc::SourceFacts;
use crate::tools::ptxas::Ptxas;
use crate::{Error, Input, Result};

/// With less IR than this, finding its kernels costs more than sharing them out can save.
const WORTHWHILE_BYTES: usize = 4 << 10;

/// Each share reads all of the IR. The count can't follow the cores, or the result would.
const MOST_SHARES: usize = 48;

/// The least weight for which a link of its own pays.
const WORTH_A_SHARE: usize = 4 << 10;

/// How much more a token weighs in code with branches, whose loops may be unrolled.
const UNROLLING: usize = 8;

/// Leaves the work as it is where one plain link is as quick, or is the only way.
pub(super) fn in_shares(request: Request, work: Work, executor: &Executor) -> Result<Work> {
    let counts = fewest_shares(request, &work)..=most_shares(request, &work);
    if counts.is_empty() || Ptxas::matching(work.route.library.release, executor).is_err() {
        return Ok(work);
    }
    let _span = span!("optimise");
    match share_out(request, &work, counts, executor) {
        Ok(optimised) => Ok(Work { optimised, ..work }),
        Err(error) if is_stopped(&error) => Err(error),
        // One link tells the true error, with its own lines.
        Err(error) => {
            note_fallback("don't divide by kernel", &error, executor);
            Ok(work)
        }
    }
}

fn share_out(
    request: Request,
    work: &Work,
    counts: RangeInclusive<usize>,
    executor: &Executor,
) -> Result<Option<Optimised>> {
    let listing = work.listing(request, executor)?;
    let Some(listing) = listing.and_then(|ptx| outline(&ptx, executor)) else { return Ok(None) };
    let views = [View::Items(listing.clone())];
    let (graph, is_all) = (Graph::new(&views), request.exact_kernels.is_empty());
    let mut groups = graph.kernel_groups();
    groups.retain(|group| graph.kernels(group).any(|name| request.wants_kernel(name)));
    let shares = deal(&graph, groups, *counts.end());
    // One link reports an undefined symbol best.
    if graph.is_open || shares.len() < *counts.start() {
        return Ok(None);
    }

    let shares = shares.iter().map(|share| Vec::from_iter(graph.kernels(share).map(String::from)));
    let shares = Vec::from_iter(shares);
    let tally = Tally::start(request.observer, shares.len(), shares.iter().map(Vec::len).sum());
    let selection = &work.modules.selection;
    let (lto_ir, options) = (selection.lto_ir(), selection.with_own_floats(&work.modules.options));
    let unknown = || Error::bad_output("the PTX of an LTO link can't be cut");
    let outputs = cores::map(&shares, executor.jobs(), |kernels| {
        let _span = span!("share", kernels = some_of(kernels.iter().cloned()));
        let options = Options { kernel_used: kernels.clone(), ..options.clone() };
        let output = work.route.library.optimise(request.arch, &options, &lto_ir, executor)?;
        tally.step(kernels.len());
        let ptx = outline(&Input::shared(String::new(), output.image), executor);
        Ok((ptx.ok_or_else(unknown)?, [output.error_log, output.info_log]))
    })?;

    let mut log = String::new();
    outputs.iter().flat_map(|(_, logs)| logs).for_each(|more| append_log(&mut log, more));
    let parts = outputs.iter().zip(&shares).map(|((ptx, _), kernels)| own_part(ptx, kernels));
    let parts = Vec::from_iter(parts.flatten());
    let rest = outputs
        .first()
        .filter(|_| is_all)
        .and_then(|(ptx, _)| variables(ptx, &parts, &work.modules.front.cpp.facts));
    let ptx = format::join(&listing, &parts, rest.as_ref()).ok_or_else(unknown)?;
    let ptx = Input::new(selection.modules().next().map_or("", |module| &module.name), ptx);
    let (selection, options, pieces) = match work.ir_image(request) {
        Some(_) => Default::default(),
        None => work.plan_optimised(request, &ptx, executor)?,
    };
    Ok(Some(Optimised { ptx, log, shares: shares.len(), tally, selection, options, pieces }))
}

/// One share is worth it only if it leaves something out: kernels, or the constants of CCCL.
fn fewest_shares(request: Request, work: &Work) -> usize {
    let mut headers = work.modules.front.cpp.facts.included_files.iter();
    let has_cccl = headers.any(|header| header.ancestors().any(|it| it.ends_with("cuda/std")));
    if has_cccl || !request.exact_kernels.is_empty() { 1 } else { 2 }
}

/// 0 if the link can't go through PTX and `ptxas`.
fn most_shares(request: Request, work: &Work) -> usize {
    let (selection, options, library) =
        (&work.modules.selection, &work.modules.options, &work.route.library);
    let is_possible = selection.lto
        && selection.modules().all(|module| module.is_ir)
        && request.emit == Emit::Cubin
        && !request.gives_lto_ir()
        && options.against(Route::Shares).is_none()
        && !options.names_a_file()
        && work.setbacks.division == Division::ByKernel
        && library.backend == Backend::NvJitLink
        && library.supports(Feature::TrimmingWithLto);
    if !is_possible {
        return 0;
    }
    let bytes: usize = selection.modules().map(|module| module.code().bytes().len()).sum();
    let has_work_for_many = bytes >= WORTHWHILE_BYTES
        && (selection.has_opaque_code() || selection.kernels().nth(1).is_some())
        && OPTIMISES_SIDE_BY_SIDE.contains(library.release);
    if has_work_for_many { MOST_SHARES } else { 1 }
}

fn outline(ptx: &Input, executor: &Executor) -> Option<Arc<Outline>> {
    Outline::read(ptx, executor.threads_to_read(ptx.bytes().len())).map(Arc::new)
}

/// Gives each group, the heaviest first, to the share that is lightest so far.
fn deal(graph: &Graph, groups: Vec<Group>, most: usize) -> Vec<Group> {
    let weigh = |group: &Group| {
        let contents = graph.items(group).into_iter().map(|item| &item.content);
        contents
            .map(|content| content.tokens * if content.has_branches { UNROLLING } else { 1 })
            .sum::<usize>()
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
fn variables(ptx: &Arc<Outline>, parts: &[Excerpt], facts: &SourceFacts) -> Option<Excerpt> {
    let taken: HashSet<&str> =
        parts.iter().flat_map(Excerpt::items).map(|item| item.name()).collect();
    let is_asked_for = |name: &str| facts.real_names.iter().any(|(_, real)| real == name);
    let left = ptx.items.iter().enumerate().filter(|(_, item)| {
        matches!(item.kind, ItemKind::Global | ItemKind::Constant)
            && !item.is_unnamed()
            && (!is_of_a_library(item) || is_asked_for(item.name()))
            && !taken.contains(item.name())
    });
    let views = [View::Items(ptx.clone())];
    let graph = Graph::new(&views);
    graph.excerpt(0, &graph.reach(&Vec::from_iter(left.map(|(place, _)| place))))
}

/// NVRTC makes a variable of each `static constexpr` member, where nvcc makes none. CCCL has hundreds.
fn is_of_a_library(variable: &Item) -> bool {
    // A part of a mangled name follows its length. A static variable has one more at its start.
    const NAMESPACES: [&str; 8] =
        ["4cuda3std", "4cuda3ptx", "4cuda3__4", "3cub", "6thrust", "4cute", "7cutlass", "St"];
    let nested = variable.name().strip_prefix("_ZN").or(variable.name().strip_prefix("_Z"));
    let nested = nested.unwrap_or_default();
    let first = nested.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let length = nested[..nested.len() - first.len()].parse().unwrap_or(0);
    let name = first.get(length..).filter(|_| first.starts_with("_INTERNAL_")).unwrap_or(nested);
    variable.linkage != Linkage::Strong
        && (NAMESPACES.iter().any(|it| name.starts_with(it)) || first.starts_with("__cccl_"))
}
