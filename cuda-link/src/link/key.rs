//! All that could shape a whole link, for the cache.

use cuda_dyn::FoundVia;

use super::request::{Emit, Request};
use super::{front, tile};
use crate::exec::cores;
use crate::options::Backend;
use crate::tools::culink::surely_loads;
use crate::tools::{Executor, KeyParts, Role, nvvm, tileiras};
use crate::{Input, InputKind, Version};

/// The tools that run only in some links. Which ones do is not known before parsing.
fn backends(request: Request) -> &'static [Role] {
    match request.options.backend {
        _ if tile::is_for(request) => tileiras::TOOLS,
        Some(Backend::Driver) => &[],
        _ => &[Role::Linker, Role::Ptxas],
    }
}

/// The tools that every link with these inputs and this output runs.
fn makers(request: Request) -> Vec<Role> {
    let packer = (request.emit == Emit::Fatbin).then_some(Role::Packer);
    front::tools(request).into_iter().chain(packer).collect()
}

/// Every file that could shape the result.
pub(super) fn roles(request: Request) -> Vec<Role> {
    [&makers(request), &[Role::Driver, Role::DeviceRuntime][..], backends(request)].concat()
}

/// `None` if it can't be cached, as when an option names a file.
pub(super) fn parts(request: Request, executor: &Executor) -> Option<KeyParts> {
    let Request { arch, options, emit, image, exact_kernels, libraries, .. } = request;
    let inputs = &[request.inputs, libraries].concat();
    if options.names_a_file() {
        return None;
    }
    let threads = executor.threads_to_read(inputs.iter().map(Input::unhashed_bytes).sum());
    let keys = cores::map(inputs, threads, |input| Ok(input.key()));
    let all = (
        "link",
        arch,
        options,
        emit,
        image,
        exact_kernels,
        libraries.len(),
        &executor.runner.limits,
        keys.ok()?,
    );
    let mut parts = KeyParts::new(&all, executor.identify(&makers(request)).ok()?)?.naming(inputs);
    parts.sources =
        inputs.iter().filter(|input| input.kind() == InputKind::CudaCpp).cloned().collect();
    parts.optional_tools =
        executor.identify(&[backends(request), &[Role::DeviceRuntime]].concat()).ok()?;
    // These compile the parts of libraries that a link turns out to use.
    parts.rare_tools = nvvm::flow::TOOLS;
    if let Ok(driver) = executor.tool(Role::Driver) {
        // So a cache that was filled with no driver, as in an image's build, serves where there is one.
        let has_no_say = |major| request.is_to_ship() || surely_loads(&driver, major);
        match newest_major(request, executor).is_some_and(has_no_say) {
            true => parts.unkeyed_tool = Some(driver.file),
            false => parts.optional_tools.push(driver.file),
        }
    }
    if request.has(InputKind::CudaCpp) {
        front::add_headers(request, &mut parts, executor).ok()?;
    }
    Some(parts)
}

/// The newest major among the tools that may make the cubin. A `ptxas` beside nvJitLink is not asked, which is slow.
fn newest_major(request: Request, executor: &Executor) -> Option<u32> {
    let tools = backends(request).iter().filter_map(|&role| executor.tool(role).ok());
    let apart = tools.filter(|tool| *tool.found.found_via() != FoundVia::SameInstall);
    apart.map(|tool| tool.found.release().map_or(u32::MAX, Version::major)).max()
}
