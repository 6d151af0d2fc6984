//! `cuda-link inspect`.

use std::path::PathBuf;

use cuda_link::link::{ImageInfo, Inspection, Symbol};
use cuda_link::{Input, Result};
use serde_json::json;

use crate::output::{Output, escaped};
use crate::shared::LimitFlags;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The input; its kind comes from its content
    file: PathBuf,
    #[command(flatten)]
    limits: LimitFlags,
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    let limits = args.limits.get();
    let inspection = Input::read_within(&args.file, &limits)?.inspect(&limits)?;
    output.report(|| json!(inspection), || describe(&inspection));
    Ok(())
}

fn describe(inspection: &Inspection) -> String {
    let note = inspection.has_opaque_code().then(|| "the symbols of IR are not listed".into());
    [
        format!("kind: {}\n", inspection.kind()),
        list("members", inspection.members().iter().cloned()),
        list("images", inspection.images().iter().map(image)),
        list("kernels", inspection.kernels().iter().cloned()),
        list("symbols", inspection.symbols().iter().map(symbol)),
        list("note", note.into_iter()),
    ]
    .concat()
}

/// A heading and its lines, or nothing if there are none.
fn list(heading: &str, lines: impl Iterator<Item = String>) -> String {
    let lines: String = lines.map(|line| format!("  {}\n", escaped(&line))).collect();
    if lines.is_empty() { lines } else { format!("{heading}:\n{lines}") }
}

fn image(image: &ImageInfo) -> String {
    let parts = [
        image.member().map(|member| format!("{member}: ")),
        image.is_linked().then(|| "linked ".to_owned()),
        Some(image.kind().to_string()),
        image.ptx_version().or(image.tile_ir_version()).map(|version| format!(" {version}")),
        image.arch().map(|arch| format!(" for {arch}")),
        image.needs_cuda().map(|release| format!(", needs CUDA {release} or later")),
    ];
    parts.into_iter().flatten().collect()
}

fn symbol(symbol: &Symbol) -> String {
    let [linkage, kind] = [format!("{:?}", symbol.linkage()), format!("{:?}", symbol.kind())];
    format!("{:9}  {:8}  {}", linkage.to_lowercase(), kind.to_lowercase(), symbol.demangled())
}
