//! A build script for the tests, which calls the methods that its arguments name. Each is as in
//! `flags=-O3 -g` or `targets_for=a.cu 90a`, and the first is the sources.

use cuda_link::build::Build;

fn main() -> cuda_link::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let mut build = Build::new(arguments.next().expect("sources"));
    for argument in arguments {
        let (method, value) = argument.split_once('=').unwrap_or((&argument, ""));
        let (files, rest) = value.split_once(' ').unwrap_or_default();
        build = match method {
            "source" => build.source(value),
            "exclude" => build.exclude(value),
            "library" => build.library(value),
            "ptx" => build.ptx(),
            "flags" => build.flags(value.split(' ')),
            "flags_for" => build.flags_for(files, rest.split(' ')),
            "targets" => build.targets(value),
            "targets_for" => build.targets_for(files, rest),
            "without_kernels" => build.without_kernels(value),
            "choose" => {
                let choice = build.choose()?;
                println!("{:?} with {}", choice.targets(), choice.release());
                return Ok(());
            }
            _ => panic!("{method} is no method"),
        };
    }
    build.run()
}
