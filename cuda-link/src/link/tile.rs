//! Tile IR, which `tileiras` turns into a finished cubin. None of a link's other stages has a part.

use super::request::{Request, Tally};
use super::{Compilation, Linked, Plan, PlannedModule};
use crate::format::{self, tile_ir};
use crate::options::{Backend, Route};
use crate::tools::culink::surely_loads;
use crate::tools::{Executor, Role, tileiras};
use crate::{Error, ErrorKind, Input, InputKind, Result};

fn module<'a>(request: Request<'a>) -> Option<&'a Input> {
    request.inputs.iter().find(|input| input.kind() == InputKind::TileIr)
}

pub(super) fn is_for(request: Request) -> bool {
    module(request).is_some() || request.options.backend == Some(Backend::TileIras)
}

/// Refuses other inputs beside Tile IR, and the options that `tileiras` lacks.
pub(super) fn check(request: Request) -> Result<()> {
    let Request { inputs, libraries, options, .. } = request;
    let Some(module) = module(request) else {
        let error = || Error::invalid("tileiras takes only Tile IR");
        return if is_for(request) && !inputs.is_empty() { Err(error()) } else { Ok(()) };
    };
    let refuse = |message: String, fix| {
        Err(Error::unsupported(message).with_input(module.name()).with_fix(fix))
    };
    if let Some(other) = inputs.iter().chain(libraries).find(|&input| !std::ptr::eq(input, module))
    {
        let message = format!("Tile IR can't be linked with other code, such as {}", other.name());
        return refuse(message, "make a cubin of each on its own, and load them both");
    }
    let other_backend =
        options.backend.filter(|&backend| backend != Backend::TileIras).map(|_| "backend");
    let mut needs = request.needs(options.lto == Some(true)).map(|(name, _)| name);
    let needed = needs.find(|&name| name != "driver_cache");
    if let Some(name) = other_backend.or(options.against(Route::Tile)).or(needed) {
        let message = format!("the option {name} can't take effect on Tile IR");
        return refuse(message, "set only opt_level, debug and line_info");
    }
    let mut images = request.images().into_iter();
    match images.find(|image| image.kind != InputKind::Cubin) {
        Some(image) => {
            refuse(format!("Tile IR gives only cubins, not {image}"), "name only sm_ architectures")
        }
        None => Ok(()),
    }
}

pub(super) fn refuse_on_demand(request: Request) -> Result<()> {
    let error = Error::unsupported("Tile IR can't be compiled kernel by kernel");
    if is_for(request) { Err(error.with_fix("link all of it")) } else { Ok(()) }
}

pub(super) fn plan(request: Request, executor: &Executor) -> Result<Plan> {
    let needed = module(request).map(|module| {
        tile_ir::version(module.bytes()).map_err(|error| error.with_input(module.name()))
    });
    let needed = needed.transpose()?;
    let install = |release| executor.how_to_install(&cuda_dyn::catalog::TILEIRAS, release);
    let tool = executor.tool(Role::TileAssembler).map_err(|error| match error.kind() {
        ErrorKind::MissingLibrary => {
            error.prefixed("Tile IR needs tileiras").with_fix(install(needed))
        }
        _ => error,
    })?;
    let silent = || Error::new(ErrorKind::MissingLibrary, "tileiras does not tell its release");
    let release = tool.found.release().ok_or_else(|| tool.blame(silent()))?.without_patch();
    if let Some((needed, module)) = needed.filter(|&needed| needed > release).zip(module(request)) {
        let message = format!("it is Tile IR {needed}, but this tileiras reads up to {release}");
        let fix = format!("{}, or export it as bytecode version {release}", install(Some(needed)));
        let error = Error::new(ErrorKind::InputTooNew, message).with_input(module.name());
        return Err(tool.blame(error.with_fix(fix)));
    }
    // Without them it says only that it failed.
    let helper = |role| {
        executor
            .tool(role)
            .map_err(|error| tool.blame(error.prefixed("tileiras needs libNVVM and ptxas")))
    };
    helper(Role::TileNvvm)?;
    let mut plan = Plan::new(Backend::TileIras, tool.file.path.clone(), release);
    (plan.reason, plan.ptxas) =
        ("the input is Tile IR".into(), Some(helper(Role::TilePtxas)?.file.path));
    let compilation = Compilation::WholeProgram;
    plan.modules.extend(
        module(request).map(|module| PlannedModule { name: module.name().into(), compilation }),
    );
    let driver = executor.tool(Role::Driver).ok().filter(|_| !request.is_to_ship());
    if let Some(driver) = driver.filter(|driver| !surely_loads(driver, release.major()))
        && let Some(version) = driver.found.file().and_then(|file| file.driver_version())
    {
        plan.warnings.push(format!(
            "the installed driver, {version}, can't load cubins from CUDA {release} (fix: update it)"
        ));
    }
    Ok(plan)
}

pub(super) fn compile(request: Request, executor: &Executor) -> Result<Linked> {
    let plan = plan(request, executor)?;
    let none = || Error::invalid("there is no input to link");
    let module = module(request).ok_or_else(none)?;
    let tally = Tally::start(request.observer, 0, 0);
    let blame = |error: Error| {
        error.with_input(module.name()).with_library(&plan.library, Some(plan.release))
    };
    let (image, info_log) =
        tileiras::assemble(&plan.library, request.arch, request.options, module, executor)
            .map_err(blame)?;
    tally.finish();
    let (kernels, (error_log, facts)) = (format::kernels(&image)?, Default::default());
    Ok(Linked { image: image.into(), kernels, info_log, error_log, plan, facts, is_cached: false })
}
