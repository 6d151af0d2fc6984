//! `cuda-link completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use cuda_link::Result;
use serde_json::json;

use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell to write them for
    shell: Shell,
}

pub(crate) fn run(Args { shell }: Args, output: &Output) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::Cli::command(), "cuda-link", &mut script);
    // For bash it spells the hyphen of our name in two ways, and so would complete no flag.
    let script = String::from_utf8_lossy(&script).replace("cuda__subcmd__link", "cuda__link");
    match output.is_json() {
        true => output.json(|| json!({ "script": script })),
        false => output.line(script.trim_end()),
    }
    Ok(())
}
