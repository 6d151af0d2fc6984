//! `cuda-link doctor`.

use std::time::Duration;

use cuda_link::doctor::Doctor;
use cuda_link::{Result, Worker};
use serde_json::json;

use crate::output::Output;
use crate::shared::{Optionally, seconds};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Count a check as hung after this long [default: 15]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    let doctor = Doctor::new().worker(&Worker::current_exe()?);
    let report = doctor.optionally(args.timeout, Doctor::timeout).run();
    output.report(|| json!(report), || report.to_string());
    if report.has_errors() {
        output.note("error: this machine's CUDA set-up has a fault; the report says which");
        output.fail();
    }
    Ok(())
}
