//! `cuda-link cache`.

use cuda_link::flags::{self, StoreStatus};
use cuda_link::{Cache, CacheCounters, Result};
use indicatif::HumanBytes;
use serde_json::json;

use crate::output::{self, Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the cache's folder, size, layers and counters, and whether its store answers
    Info,
    /// Wait until every new result has reached the store that CUDA_LINK_STORE names
    Flush,
    /// Remove every cached result, and nothing else
    Clear,
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    let cache = Cache::user();
    if matches!(args.action, Action::Flush) {
        cache.flush()?;
        output.report(|| json!({ "unsent": 0 }), || "No result is left to send.".into());
        return Ok(());
    }
    let store = matches!(args.action, Action::Info).then(|| flags::store_status(&cache)).flatten();
    let removed = matches!(args.action, Action::Clear).then(|| cache.clear()).transpose()?;
    let usage = cache.usage()?;
    let CacheCounters { hits, misses, time_saved, .. } = cache.folder_counters();
    let json = json!({
        "path": cache.path().map(output::path),
        "bytes": usage.bytes,
        "entries": usage.entries,
        "removed": removed,
        "layers": Vec::from_iter(cache.layers().iter().map(|layer| output::path(layer))),
        "store": store,
        "hits": hits,
        "misses": misses,
        "seconds_saved": time_saved.as_secs_f64(),
    });
    output.report(
        || json,
        || {
            let (verb, usage) =
                removed.map_or(("holds", usage), |removed| ("was cleared of", removed));
            let (entries, bytes) = (usage.entries, HumanBytes(usage.bytes));
            let mut lines = vec![match cache.path() {
                Some(path) => format!("{} {verb} {entries} results, {bytes}", path.display()),
                None => "There is no cache folder: set CUDA_LINK_CACHE_DIR or HOME.".into(),
            }];
            if removed.is_none() && cache.path().is_some() {
                lines.push(format!(
                    "  hits: {hits}, misses: {misses}, time saved: {time_saved:.1?}"
                ));
            }
            let layers = cache.layers().iter();
            lines.extend(layers.map(|layer| format!("  read-only layer: {}", layer.display())));
            lines.extend(store.iter().map(describe));
            lines.join("\n")
        },
    );
    Ok(())
}

fn describe(StoreStatus { address, read_only, unsent, trouble }: &StoreStatus) -> String {
    let kind = if *read_only { "read-only store" } else { "store" };
    match trouble {
        Some(trouble) => format!("  {trouble}"),
        None if *unsent > 0 => {
            format!("  {kind}: {address} answers; {unsent} results are on their way")
        }
        None => format!("  {kind}: {address} answers"),
    }
}
