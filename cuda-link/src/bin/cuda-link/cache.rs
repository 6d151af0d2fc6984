//! `cuda-link cache`.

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
    /// Show the cache's folder, size, layers and counters
    Info,
    /// Remove every cached result, and nothing else
    Clear,
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    let cache = Cache::user();
    let removed = matches!(args.action, Action::Clear).then(|| cache.clear()).transpose()?;
    let usage = cache.usage()?;
    let CacheCounters { hits, misses, time_saved, .. } = cache.folder_counters();
    let json = json!({
        "path": cache.path().map(output::path),
        "bytes": usage.bytes,
        "entries": usage.entries,
        "removed": removed,
        "layers": Vec::from_iter(cache.layers().iter().map(|layer| output::path(layer))),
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
            lines.join("\n")
        },
    );
    Ok(())
}
