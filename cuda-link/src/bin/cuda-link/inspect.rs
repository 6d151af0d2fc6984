//! `cuda-link inspect`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use cuda_link::link::{ImageInfo, Inspection, Symbol};
use cuda_link::{Arch, Input, InputKind, Result};
use serde_json::json;

use crate::output::{Output, escaped};
use crate::shared::LimitFlags;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The input; its kind comes from its content
    file: PathBuf,
    /// Show which image this GPU would take, such as sm_90 [default: this machine's, if it has one]
    #[arg(long)]
    arch: Option<Arch>,
    #[command(flatten)]
    limits: LimitFlags,
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    let limits = args.limits.get();
    let inspection = Input::read_within(&args.file, &limits)?.inspect(&limits)?;
    let gpu = args.arch.or_else(|| is_loadable(&inspection).then(Arch::current)?.ok());
    let json = || {
        let mut json = json!(inspection);
        json["gpus"] = inspection
            .gpus()
            .into_iter()
            .filter(|&gpu| inspection.serves(gpu))
            .map(|gpu| json!(gpu))
            .collect();
        json["gpu"] =
            json!(gpu.map(|gpu| json!({ "arch": gpu, "served": inspection.serves(gpu), "images": inspection.images_for(gpu) })));
        json
    };
    output.report(json, || describe(&inspection, gpu));
    Ok(())
}

fn is_loadable(inspection: &Inspection) -> bool {
    inspection
        .images()
        .iter()
        .any(|image| matches!(image.kind(), InputKind::Cubin | InputKind::Ptx))
}

/// The GPUs that it serves, by whether the driver must compile PTX for them.
fn served(inspection: &Inspection) -> impl Iterator<Item = String> {
    const OF_THE_FUTURE: Arch = Arch::sm(10_000);
    let has_ptx =
        |gpu: &Arch| inspection.images_for(*gpu).iter().any(|image| image.kind() == InputKind::Ptx);
    let (whole, in_part): (Vec<_>, Vec<_>) =
        inspection.gpus().into_iter().partition(|&gpu| inspection.serves(gpu));
    let (through_ptx, at_once): (Vec<_>, Vec<_>) = whole.into_iter().partition(has_ptx);
    let later = if inspection.serves(OF_THE_FUTURE) { ", and later ones" } else { "" };
    let line = |(how, gpus, more): (&str, Vec<Arch>, &str)| {
        (!gpus.is_empty()).then(|| {
            format!("{how}: {}{more}", Vec::from_iter(gpus.iter().map(Arch::to_string)).join(", "))
        })
    };
    [("with a cubin", at_once, ""), ("with PTX", through_ptx, later), ("in part", in_part, "")]
        .into_iter()
        .filter_map(line)
}

fn taken(inspection: &Inspection, gpu: Arch) -> String {
    let images = inspection.images_for(gpu);
    let mut lacking = BTreeSet::from_iter(inspection.images().iter().map(ImageInfo::member));
    lacking.retain(|&member| !images.iter().any(|image| image.member() == member));
    let none = lacking.into_iter().map(|member| {
        let member = member.map(|member| format!("{member}: ")).unwrap_or_default();
        format!(
            "{member}nothing, and so gives \"no kernel image is available\"; build it for {gpu} too"
        )
    });
    list(&format!("{gpu} takes"), images.iter().copied().map(image).chain(none))
}

fn describe(inspection: &Inspection, gpu: Option<Arch>) -> String {
    let note = inspection.has_opaque_code().then(|| "the symbols of IR are not listed".into());
    [
        format!("kind: {}\n", inspection.kind()),
        list("members", inspection.members().iter().cloned()),
        list("images", inspection.images().iter().map(image)),
        list("serves", served(inspection)),
        gpu.map(|gpu| taken(inspection, gpu)).unwrap_or_default(),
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
