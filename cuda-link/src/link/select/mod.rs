//! For one architecture: which images and members join the link, and whether the symbols resolve.

#![forbid(unsafe_code)]

#[cfg(any(test, fuzzing))]
pub(super) mod cut_check;
mod floats;
mod graph;
mod images;
mod module;
mod narrow;
mod provided;
mod readers;
mod resolve;
mod selection;
mod signatures;
mod spelling;
#[cfg(test)]
mod tests;
mod variables;

pub(crate) use self::floats::FloatClash;
pub(crate) use self::graph::{Graph, Group, View};
pub(crate) use self::module::Module;
pub(crate) use self::provided::{is_from_device_runtime, is_system_call};
pub(crate) use self::resolve::duplicate;
pub(crate) use self::selection::Selection;
pub(crate) use self::signatures::wrong_calls;
pub(crate) use self::spelling::{some_of, spell, steady_name};
pub(crate) use self::variables::{Sharers, Variable};
use super::request::{Emit, Request};
use crate::exec::span;
use crate::format::{InputKind, Parsed, parse};
use crate::tools::{Executor, Role};
use crate::{Error, ErrorKind, Input, Limits, Result, Version};

/// The modules that the request needs. `wants_runtime` says that opaque code calls the device runtime.
pub(crate) fn modules(
    request: Request,
    inputs: Vec<Parsed>,
    wants_runtime: bool,
    executor: &Executor,
) -> Result<Selection> {
    let _span = span!("select");
    all_modules(request, inputs, wants_runtime, executor)?.narrowed(request, executor)
}

/// The modules of `inputs`, and of the device runtime if they need it.
fn all_modules(
    request @ Request { arch, emit, .. }: Request,
    mut inputs: Vec<Parsed>,
    wants_runtime: bool,
    executor: &Executor,
) -> Result<Selection> {
    if inputs.is_empty() {
        // A plan can be made before any input is added.
        return Ok(Selection { lto: request.prefers_lto(), ..Selection::default() });
    }
    let selection = Selection::new(&inputs, arch)?.with_lto_decided(request)?;
    let is_one_ptx = matches!(&inputs[..], [only] if only.input.kind() == InputKind::Ptx);
    if emit == Emit::Relocatable && !is_one_ptx {
        let message = "a relocatable cubin comes from exactly one PTX or NVVM IR module, \
                       because nvJitLink's own incremental link can write wrong code";
        return Err(Error::unsupported(message)
            .with_fix("compile each module on its own; other kinds can be linked as they are"));
    }

    let calls = selection.device_runtime_calls();
    if !wants_runtime && (calls.is_empty() || emit != Emit::Cubin) {
        return Ok(selection);
    }
    let library = match executor.tool(Role::DeviceRuntime) {
        // Opaque code may define those functions.
        Err(_) if !wants_runtime && selection.has_opaque_code() => return Ok(selection),
        found => found.map_err(|error| lacks_device_runtime(error, executor))?,
    };
    executor.note_use(&library.file);
    inputs.push(parse(&Input::read(&library.file.path)?, &Limits::default())?);
    let with_runtime = Selection::new(&inputs, arch)?.with_lto_decided(request)?;
    let is_needed = wants_runtime || with_runtime.device_runtime_calls() != calls;
    Ok(if is_needed { Selection { has_device_runtime: true, ..with_runtime } } else { selection })
}

fn lacks_device_runtime(error: Error, executor: &Executor) -> Error {
    /// The first release whose wheel has it. An older linker can't read that copy.
    const IN_WHEELS: Version = Version::new(12, 9);
    let error = error.prefixed(
        "an input launches kernels from the device or syncs a grid, which needs libcudadevrt",
    );
    let release = executor.tool(Role::Linker).ok().and_then(|linker| linker.found.release());
    let is_missing = error.kind() == ErrorKind::MissingLibrary;
    let Some(release) = release.filter(|&release| is_missing && release < IN_WHEELS) else {
        return error;
    };
    let how = executor.how_to_install(&cuda_dyn::catalog::CUDADEVRT, Some(IN_WHEELS));
    error.with_fix(format!(
        "the wheels before {IN_WHEELS} lack it, so {how}; or set CUDA_DYN_CUDADEVRT to the file \
         from a CUDA {release} toolkit"
    ))
}
