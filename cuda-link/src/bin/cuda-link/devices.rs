//! `cuda-link devices`.

use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args, output: &Output) -> cuda_link::Result<()> {
    output.note("error: `devices` is not built yet");
    output.fail();
    Ok(())
}
