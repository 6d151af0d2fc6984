//! The host's compiler and archiver, as the `cc` crate chooses them.

use std::ffi::OsString;

use super::cargo::Cargo;
use super::flags::Flags;
use crate::{Error, ErrorKind, Result};

const ADD_FLAGS: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

pub(super) struct Host {
    pub(super) build: cc::Build,
    compiler: cc::Tool,
    /// There is none if the user's flags for nvcc name one.
    program: Option<OsString>,
}

pub(super) fn error(cause: cc::Error) -> Error {
    Error::new(ErrorKind::Io, format!("the host's tools failed: {cause}"))
        .with_fix("install a C++ compiler and an archiver, or set CXX and AR")
}

impl Host {
    pub(super) fn new(cargo: &Cargo) -> Result<Self> {
        cargo.watch_variables(
            &[&ADD_FLAGS[..], &["NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"]].concat(),
        );
        let mut build = cc::Build::new();
        // With `-g` every line's number would count, and a new comment would cost a compile.
        build.cpp(true).debug(false).warnings(false).cargo_warnings(false);
        let compiler = build.try_get_compiler().map_err(error)?;
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let names_one = |flags: OsString| {
            Flags::read(flags.to_string_lossy().split_whitespace()).names_host_compiler
        };
        let program = variable("NVCC_CCBIN").unwrap_or_else(|| compiler.path().into());
        let program =
            (!ADD_FLAGS.into_iter().filter_map(variable).any(names_one)).then_some(program);
        Ok(Self { build, compiler, program })
    }

    /// What nvcc must be told of it. Cargo's level of optimisation counts for host code alone, so
    /// that other results are the same for every profile.
    pub(super) fn arguments(&self, flags: &Flags, makes_host_code: bool) -> Vec<OsString> {
        let program = self.program.iter().filter(|_| !flags.names_host_compiler);
        let mut arguments =
            Vec::from_iter(program.flat_map(|program| ["-ccbin".into(), program.clone()]));
        let optimises = makes_host_code && !flags.optimises_host_code;
        for flag in self.compiler.args().iter().map(|flag| flag.to_string_lossy()) {
            if !matches!(&*flag, "-w" | "-W0") && (optimises || !flag.starts_with("-O")) {
                // To nvcc a comma ends a flag.
                arguments.push(format!("-Xcompiler={}", flag.replace(',', "\\,")).into());
            }
        }
        arguments
    }

    /// What the compiler needs to be set, as MSVC does.
    #[cfg(not(target_os = "linux"))]
    pub(super) fn variables(&self) -> Vec<(OsString, OsString)> {
        let command = self.compiler.to_command();
        command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect()
    }
}
