//! `cuda-link cache`.

use cuda_link::{Cache, Result};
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
    /// Show the cache's folder and size
    Info,
    /// Remove every cached result, and nothing else
    Clear,
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    let cache = Cache::user();
    let removed = matches!(args.action, Action::Clear).then(|| cache.clear()).transpose()?;
    let usage = cache.usage()?;
    let json = || {
        let path = cache.path().map(output::path);
        json!({ "path": path, "bytes": usage.bytes, "entries": usage.entries, "removed": removed })
    };
    output.report(json, || {
        let Some(path) = cache.path() else {
            return "There is no cache folder: set CUDA_LINK_CACHE_DIR or HOME.".into();
        };
        let (verb, usage) = removed.map_or(("holds", usage), |removed| ("was cleared of", removed));
        format!("{} {verb} {} results, {}", path.display(), usage.entries, HumanBytes(usage.bytes))
    });
    Ok(())
}
