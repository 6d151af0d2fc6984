//! A team's store, and a cluster.

mod checkouts;
mod launchers;
mod slurm;
mod troubles;

use std::process::{Command, Output};

use crate::project::{Project, succeed, text};

type Variables = Vec<(&'static str, String)>;

fn store(address: impl Into<String>) -> Variables {
    vec![("CUDA_LINK_STORE", address.into())]
}

/// One of the command's own subcommands.
fn command(project: &Project, line: &str, variables: &Variables) -> Command {
    let mut command = project.command(tests::executable());
    command.args(line.split(' ')).envs(variables.clone());
    command.env("CUDA_DYN_ROOT", project.root_of_cuda());
    command
}

fn flush(project: &Project, variables: &Variables) {
    succeed(&mut command(project, "cache flush", variables));
}

/// The warnings that are ours and not nvcc's.
fn warnings(output: &Output) -> Vec<String> {
    let log = text(&output.stderr);
    log.lines()
        .filter_map(|line| line.strip_prefix("cuda-link: warning: "))
        .map(Into::into)
        .collect()
}

/// A source that compiles quickly, and yet is large enough for a node.
fn large(kernel: &str) -> String {
    let padding =
        String::from_iter((0..3000).map(|number| format!("struct Unused{number} {{ int a; }};\n")));
    format!("{padding}__global__ void {kernel}(int* p) {{ int unused; *p = 1; }}\n")
}
