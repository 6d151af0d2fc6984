//! All that could shape a whole link, for the cache.

use cuda_dyn::FoundVia;

use super::plan::surely_loads;
use super::request::{Backend, Emit, Request};
use super::{front, tile};
use crate::engine::{Executor, Recipe, Role, Wire, cores};
use crate::{Input, Version};

/// The tools that run only in some links. Which ones do is not known before parsing.
fn backends(request: Request) -> &'static [Role] {
    match request.settings.backend {
        _ if tile::is_for(request) => tile::TOOLS,
        Some(Backend::Driver) => &[],
        _ => &[Role::Linker, Role::Ptxas],
    }
}

/// Those that every link with these inputs and this output runs.
fn makers(request: Request) -> Vec<Role> {
    let packer = (request.settings.emit == Emit::Fatbin).then_some(Role::Packer);
    front::tools(request.inputs).into_iter().chain(packer).collect()
}

/// Every file that could shape the result.
pub(super) fn roles(request: Request) -> Vec<Role> {
    [&makers(request), &[Role::Driver, Role::DeviceRuntime][..], backends(request)].concat()
}

/// `None` if it can't be cached, as when an option names a file.
pub(super) fn of(request: Request, executor: &Executor) -> Option<Recipe> {
    let Request { arch, settings, libraries, .. } = request;
    let inputs = &[request.inputs, libraries].concat();
    if settings.names_a_file() {
        return None;
    }
    let threads = executor.threads_to_read(inputs.iter().map(Input::unhashed_bytes).sum());
    let keys = cores::map(inputs, threads, |input| Ok(input.key()));
    let options =
        format!("link {arch} {settings:?} {} {:?}", libraries.len(), executor.runner.limits);
    let mut recipe = Recipe {
        request: (options, keys).encode(),
        names: inputs.iter().map(|input| input.name().into()).collect(),
        tools: executor.identify(&makers(request)).ok()?,
        standby: executor.identify(&[backends(request), &[Role::DeviceRuntime]].concat()).ok()?,
        on_call: front::LIBRARY_TOOLS,
        ..Recipe::default()
    };
    if let Ok(driver) = executor.tool(Role::Driver) {
        // So a cache that was filled with no driver, as in an image's build, serves where there is one.
        let has_no_say = |major| settings.is_to_ship() || surely_loads(&driver, major);
        match newest_major(request, executor).is_some_and(has_no_say) {
            true => recipe.spare = Some(driver.file),
            false => recipe.standby.push(driver.file),
        }
    }
    front::add_to_recipe(request, &mut recipe, executor).ok().map(|()| recipe)
}

/// Of the tools that may make the cubin. A `ptxas` beside nvJitLink is not asked, which is slow.
fn newest_major(request: Request, executor: &Executor) -> Option<u32> {
    let tools = backends(request).iter().filter_map(|&role| executor.tool(role).ok());
    let apart = tools.filter(|tool| *tool.found.found_via() != FoundVia::SameInstall);
    apart.map(|tool| tool.found.release().map_or(u32::MAX, Version::major)).max()
}
