//! `cargo xtask nvml-coverage`.

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: &Args) -> anyhow::Result<()> {
    anyhow::bail!("`nvml-coverage` is not built yet")
}
